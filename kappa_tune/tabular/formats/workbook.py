"""A workbook's sheets to grids.

Calamine allocates the whole rectangle that a sheet's cells span before it can report its size,
and aborts the process if that fails. One distant cell in a tiny file can cost 3 GB. So it runs in
a child process, which is stopped at a limit on memory or time.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from kappa_tune.errors import InputError
from kappa_tune.formatting import quote_text, suggest_name
from kappa_tune.tabular.formats.cells import UNCOMPUTED_FORMULA
from kappa_tune.tabular.formats.grid import CellGrid
from kappa_tune.tabular.formats.limits import Limit, enforce_shape

MAX_MEMORY_BYTES = 1_000_000_000
TIMEOUT_S = 60


def read_sheet_grids(path: Path, sheet: str | None) -> dict[str, CellGrid]:
    """Return the grid of `sheet` or, if that is None, of every visible sheet."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        Limit.UNPACKED_BYTES.enforce_count(
            sum(member.file_size for member in archive.infolist()), path
        )
    response = _run_child_process(path, sheet)
    if "error" in response:
        raise InputError(
            f"{path} cannot be read as a workbook ({response['error']}). Remove any password, and "
            "any stray cell far from the table, or save the table as CSV."
        )
    if sheet and not response["sheets"]:
        raise InputError(
            f"{path} has no sheet {quote_text(sheet)}. {suggest_name(sheet, response['names'])}",
            parameter="sheet",
        )
    return {
        name: _build_grid(f"{path}, sheet {quote_text(name)}", sheet)
        for name, sheet in response["sheets"].items()
    }


def _build_grid(source: str, sheet: dict[str, Any]) -> CellGrid:
    height, width = sheet["shape"]
    enforce_shape(height, width, f"{source}, counted up to its farthest cell,")
    grid = CellGrid.from_rows(source, sheet["rows"])
    cells = grid.cells
    for row, column in sheet.get("percent_cells", ()):
        if row < height and column < width and isinstance(cells[row, column], float):
            # As in the sheet's CSV export. A fourth decimal rules out a thousands separator.
            percentage = f"{100 * cells[row, column]:.12g}%"
            cells[row, column] = re.sub(r"(\.\d{3})%", r"\g<1>0%", percentage)
    for row, column in sheet.get("uncomputed_cells", ()):
        if row < height and column < width:
            cells[row, column] = UNCOMPUTED_FORMULA
    is_hidden = np.zeros(width, dtype=bool)
    for first, last in sheet.get("hidden_column_ranges", ()):
        is_hidden[first : last + 1] = True
    return replace(
        grid,
        merged_ranges=tuple((*start, *end) for start, end in sheet["merged_ranges"]),
        hidden_rows=frozenset(sheet.get("hidden_rows", ())),
        hidden_columns=frozenset(np.flatnonzero(is_hidden).tolist()),
    )


def _run_child_process(path: Path, sheet: str | None) -> Any:
    script = Path(__file__).with_name("workbook_child.py")
    command = [
        sys.executable,
        "-P",
        str(script),
        str(path),
        sheet or "",
        str(Limit.CELLS.max_count),
    ]
    deadline = time.monotonic() + TIMEOUT_S
    with tempfile.TemporaryFile() as output:
        with psutil.Popen(command, stdout=output, stderr=subprocess.DEVNULL) as child:
            try:
                while child.poll() is None and time.monotonic() < deadline:
                    if child.memory_info().rss > MAX_MEMORY_BYTES:
                        break
                    time.sleep(0.01)
            except psutil.NoSuchProcess:
                child.wait()
            finally:
                if not (has_finished := child.poll() == 0):
                    with suppress(psutil.NoSuchProcess):
                        child.kill()
        if not has_finished:
            raise InputError(
                f"{path} is past the limit of {MAX_MEMORY_BYTES / 1e9:g} GB of memory or "
                f"{TIMEOUT_S} s to unpack. Look for a stray cell far from the table, choose one "
                "sheet with `sheet`, or save the table as CSV."
            )
        Limit.UNPACKED_BYTES.enforce_count(output.tell(), path)
        output.seek(0)
        return json.load(output)
