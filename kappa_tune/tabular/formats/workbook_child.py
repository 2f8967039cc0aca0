"""The script that `workbook` runs: PATH SHEET MAX_CELLS to JSON. It imports no kappa_tune.

Calamine reads the values and the merged ranges. It does not report number formats, hidden cells or
formulas, so those come from the XML of an .xlsx file (ECMA-376 Part 1, 18.3 and 18.8).
"""

import json
import re
import sys
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

_BUILTIN_PERCENT_FORMATS = {"9", "10"}
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')


def unpack_sheets(path: Path, sheet_name: str, max_cells: int) -> dict[str, object]:
    with path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    sheets: dict[str, dict[str, Any]] = {}
    for metadata in workbook.sheets_metadata:
        is_requested = metadata.name.strip().casefold() == sheet_name.strip().casefold()
        is_visible = metadata.visible == SheetVisibleEnum.Visible
        if metadata.typ == SheetTypeEnum.WorkSheet and (is_requested if sheet_name else is_visible):
            try:
                sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=True)
                merged_ranges = sheet.merged_cell_ranges
            except MergedCellsNotSupported:
                sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
                merged_ranges = []
            height, width = (last + 1 for last in sheet.end or (-1, -1))
            rows = sheet.to_python(skip_empty_area=False) if height * width <= max_cells else []
            sheets[metadata.name] = {
                "shape": (height, width),
                "rows": [list(map(_convert_cell, row)) for row in rows],
                "merged_ranges": merged_ranges,
            }
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if "xl/workbook.xml" in archive.namelist():
                _scan_sheets(archive, sheets)
    return {"names": workbook.sheet_names, "sheets": sheets}


def _convert_cell(value: object) -> str | float:
    return float(value) if type(value) in (int, float) else str(value).strip()  # type: ignore[arg-type]


def _scan_sheets(archive: zipfile.ZipFile, sheets: dict[str, dict[str, Any]]) -> None:
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {element.get("Id"): element.get("Target", "") for element in relationships}
    percent_styles = _find_percent_styles(archive)
    for element in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        if sheet := sheets.get(element.get("name", "")):
            target = next(targets[value] for key, value in element.items() if key.endswith("}id"))
            scanner = _SheetScanner(percent_styles)
            parser = expat.ParserCreate()
            parser.StartElementHandler = scanner.handle_element
            parser.CharacterDataHandler = scanner.handle_text
            with archive.open("xl/" + target.lstrip("/").removeprefix("xl/")) as member:
                parser.ParseFile(member)
            sheet |= scanner.found


def _find_percent_styles(archive: zipfile.ZipFile) -> set[str]:
    """Return the indices of the cell styles that show a number multiplied by 100."""
    with suppress(KeyError):
        styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
        format_ids = _BUILTIN_PERCENT_FORMATS | {
            element.get("numFmtId")
            for element in styles.iterfind("{*}numFmts/{*}numFmt")
            if "%" in _FORMAT_LITERAL.sub("", element.get("formatCode", ""))
        }
        cell_styles = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        return {str(i) for i, style in cell_styles if style.get("numFmtId") in format_ids}
    return set()


class _SheetScanner:
    """Collects zero-based coordinates while a worksheet's XML is parsed."""

    def __init__(self, percent_styles: set[str]) -> None:
        keys = "percent_cells", "uncomputed_cells", "hidden_rows", "hidden_column_ranges"
        self.found: dict[str, list[Any]] = {key: [] for key in keys}
        self._percent_styles = percent_styles
        self._row = -1
        self._reference = ""  # of the last cell in the row that has one, which is optional
        self._offset = 0  # columns since that cell
        self._cell: dict[str, str] = {}
        self._tag = ""
        self._is_uncomputed = False

    def handle_element(self, name: str, attributes: dict[str, str]) -> None:
        self._tag = tag = name.rpartition(":")[2]
        if tag == "c":
            self._cell, self._is_uncomputed = attributes, False
            self._reference = attributes.get("r", self._reference)
            self._offset = 0 if "r" in attributes else self._offset + 1
        elif tag == "v":
            if self._cell.get("s", "0") in self._percent_styles:
                self.found["percent_cells"].append(self._get_coordinates())
        elif tag == "f" and self._cell.get("t") != "str":  # a text result may be empty
            self.found["uncomputed_cells"].append(self._get_coordinates())
            self._is_uncomputed = True
        elif tag == "row":
            self._row = int(attributes.get("r", self._row + 2)) - 1
            self._reference, self._offset = "", 0
            if attributes.get("hidden") in ("1", "true"):
                self.found["hidden_rows"].append(self._row)
        elif tag == "col" and attributes.get("hidden") in ("1", "true"):
            first, last = int(attributes["min"]) - 1, int(attributes["max"]) - 1
            self.found["hidden_column_ranges"].append((first, last))

    def handle_text(self, text: str) -> None:
        if self._is_uncomputed and self._tag in ("v", "t") and text.strip():
            self.found["uncomputed_cells"].pop()
            self._is_uncomputed = False

    def _get_coordinates(self) -> tuple[int, int]:
        column = 0
        for letter in self._reference.rstrip("0123456789").upper():
            column = 26 * column + ord(letter) - ord("A") + 1
        return self._row, column + self._offset - 1


if __name__ == "__main__":
    try:
        response = unpack_sheets(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
    except (CalamineError, zipfile.BadZipFile, expat.error, SyntaxError, KeyError, ValueError) as e:
        response = {"error": str(e)}
    sys.stdout.write(json.dumps(response))
