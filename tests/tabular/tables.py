"""A tiny made-up study, and assertions on it."""

from collections.abc import Sequence
from pathlib import Path

import openpyxl

from kappa_tune.tabular import ReadResult

CLEAN = """\
specimen,mo,temperature_K,conductivity_W_mK
A,7.5,300,10.5
A,7.5,400,12.5
B,10,300,9.5
B,10,400,11.5
"""
POINTS = [("A", 300, 10.5), ("A", 400, 12.5), ("B", 300, 9.5), ("B", 400, 11.5)]
ROWS = [
    ["specimen", "mo", "T (K)", "k (W/mK)"],
    *([name, {"A": 7.5, "B": 10}[name], t, k] for name, t, k in POINTS),
]


def list_points(result: ReadResult) -> list[tuple[str, float, float]]:
    actual = result.specimens.points
    names = [result.specimens.names[i] for i in actual.specimen_indices]
    return list(zip(names, actual.temperature_K.tolist(), actual.target.tolist(), strict=True))


def assert_clean(result: ReadResult) -> None:
    assert result.specimens.names == ("A", "B")
    assert result.specimens.values.tolist() == [[7.5], [10]]
    assert list_points(result) == POINTS


def add_column(header: str, *cells: object) -> str:
    lines = zip(CLEAN.splitlines(), (header, *cells), strict=True)
    return "".join(f"{line},{cell}\n" for line, cell in lines)


def build_table(**columns: Sequence[object]) -> str:
    """Return specimens S0, S1, ... with the input mo, two points each, and a value per column."""
    lines = [",".join(["specimen,mo", *columns, "T (K),k (W/mK)"])]
    for i, cells in enumerate(zip(*columns.values(), strict=True)):
        prefix = ",".join([f"S{i}", str(100 + i), *map(str, cells)])
        lines += [f"{prefix},300,{10 + i}", f"{prefix},400,{12 + i}"]
    return "\n".join(lines) + "\n"


def list_input_names(result: ReadResult) -> list[str]:
    return [input_.name for input_ in result.specimens.inputs]


def join_notices(result: ReadResult) -> str:
    return "\n".join(result.notices)


def save_workbook(path: Path, sheets: dict[str, list[list[object]]]) -> Path:
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path
