"""Files and data frames to cell grids. A file's first bytes give its format, whatever its name."""

from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from kappa_tune.errors import InputError
from kappa_tune.settings.read_options import FormatOptions
from kappa_tune.tabular.formats.grid import CellGrid
from kappa_tune.tabular.formats.limits import Limit
from kappa_tune.tabular.formats.text import decode_text, parse_text_grid

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "Path | pd.DataFrame | CellGrid"

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET_SIGNATURE = b"PAR1"


def read_grids(source: Source, options: FormatOptions) -> dict[str, CellGrid]:
    """Return the grids by sheet name, which is empty for a format without sheets.

    Each format's library is imported only for that format.
    """
    if isinstance(source, CellGrid):
        return {"": source}
    if not isinstance(source, Path):
        from kappa_tune.tabular.formats.frames import convert_frame

        return {"": convert_frame(source, "the data frame")}
    content = _read_bytes(source)
    if content.startswith(_WORKBOOK_SIGNATURES):
        from kappa_tune.tabular.formats.workbook import read_sheet_grids

        return read_sheet_grids(source, options.sheet)
    if content.startswith(_PARQUET_SIGNATURE):
        from kappa_tune.tabular.formats.frames import read_parquet_grid

        return {"": read_parquet_grid(source)}
    text = decode_text(content, str(source), options.encoding) if content else ""
    return {"": parse_text_grid(text, str(source))}


def _read_bytes(path: Path) -> bytes:
    if path.is_dir():
        raise InputError(
            f"{path} is a directory. Pass a table of specimens, and the directory as `curves`."
        )
    try:
        Limit.BYTES.enforce_count(size := path.stat().st_size, path)
        with path.open("rb") as file:
            content = file.read(size or Limit.BYTES.max_count + 1)  # a pipe has no size
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    Limit.BYTES.enforce_count(len(content), path)
    return content
