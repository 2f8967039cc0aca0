"""Cells, and the number formats that they may contain."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kappa_tune.arrays import Floats
from kappa_tune.tabular.csv_writer import unguard_formula

# Stripped text, or a number that a workbook or a data frame stored as one.
Cell = str | float
Cells = NDArray[np.object_]
# The meaning of a single separator before three digits: "." for a decimal mark, "" for a thousands
# separator. One that is absent is ambiguous. Every other number format is unambiguous by itself.
Separators = Mapping[str, str]

MAX_MAGNITUDE = 1e100
UNCOMPUTED_FORMULA = "=formula without a stored value"  # the cell of a workbook that has one

_MISSING = re.compile(  # Na and Nd are elements
    r"|[-–—?]+|nan|(?!(?-i:N[ad])$)n[./]?[ad]\.?|<na>|null|none|#[a-z/0]+[!?]|#n/?[av]", re.I
)
_TYPOGRAPHY = str.maketrans("−–‒－⁻⁺．，’\u00a0\u202f\u2009", "-----+.,'   ")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_NUMBER = re.compile(
    r"(?P<sign>[-+]?) ?(?P<digits>[.,]?\d[\d.,' ]{0,400}?)"
    r"(?: ?(?:[eEdD]|[x×*·] ?10(?:\^|\*\*|(?=[-+]?[⁰¹²³⁴-⁹])))(?P<power>[-+]?[\d⁰¹²³⁴-⁹]{1,3}))?"
)
_UNGROUPED = re.compile(r"\d*[.,]?\d*")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"([1-9]\d{0,2}([.,' ])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d*))?")
_PLUS_MINUS = re.compile(r"±|\+/?-")


class NotANumberError(ValueError):
    """The cell is text."""


class AmbiguousNumberError(ValueError):
    """The cell is a number, but its value is ambiguous, unknown or out of range."""


@dataclass(frozen=True)
class ParsedColumn:
    """Cells as numbers [N], with NaN where a cell is missing or has an error."""

    values: Floats
    sd: Floats
    errors: Mapping[Cell, ValueError]
    is_numeric: bool  # whether at least half of the distinct entries are numbers


def format_cell(cell: Cell) -> str:
    """Return the cell as normalized text: with single spaces and composed accents."""
    if not isinstance(cell, str):
        return f"{cell:.15g}"
    return unguard_formula(unicodedata.normalize("NFC", " ".join(cell.split())))


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(_MISSING.fullmatch(cell))


def is_number(cell: Cell) -> bool:
    try:
        return not math.isnan(parse_cell(cell, {})[0])
    except ValueError as error:
        return isinstance(error, AmbiguousNumberError)


def parse_cells(cells: Cells, separators: Separators) -> ParsedColumn:
    """Parse a column [N]. Each distinct cell is parsed once."""
    entries = cells.tolist()
    if (values := _parse_plain_numbers(entries, separators)) is not None:
        return ParsedColumn(values, np.broadcast_to(np.nan, len(values)), {}, is_numeric=True)
    indices = {cell: i for i, cell in enumerate(dict.fromkeys(entries))}
    numbers = np.full((len(indices), 2), np.nan)
    errors: dict[Cell, ValueError] = {}
    for cell, i in indices.items():
        try:
            numbers[i] = parse_cell(cell, separators)
        except ValueError as error:
            errors[cell] = error.with_traceback(None)
    text_count = sum(isinstance(error, NotANumberError) for error in errors.values())
    is_numeric = np.count_nonzero(~np.isnan(numbers[:, 0])) + len(errors) >= 2 * text_count
    values, sd = numbers[[indices[cell] for cell in entries]].T
    return ParsedColumn(values, sd, errors, bool(is_numeric))


def parse_cell(cell: Cell, separators: Separators) -> tuple[float, float]:
    """Return a value and the uncertainty after its ±. Each is NaN if the cell has none."""
    if not isinstance(cell, str):
        return _check_magnitude(cell), math.nan
    if is_missing(cell):
        return math.nan, math.nan
    if cell == UNCOMPUTED_FORMULA:
        raise AmbiguousNumberError(
            "cannot be computed here. Open the workbook in a spreadsheet program and save it, "
            "which stores the results of its formulas"
        )
    first, *rest = _PLUS_MINUS.split(cell.translate(_TYPOGRAPHY), maxsplit=1)
    value = _parse_number(first, separators)
    if not rest:
        return value, math.nan
    if rest[0].endswith("%"):
        return value, abs(value) * _parse_number(rest[0][:-1], separators) / 100
    sd = _parse_number(rest[0], separators)
    if sd > abs(value) > 0 and re.search("[eE^×]", rest[0]) and not re.search("[eE^×]", first):
        raise AmbiguousNumberError("has an exponent after the ± only. Write it on both numbers")
    return value, sd


def _parse_plain_numbers(entries: list[Cell], separators: Separators) -> Floats | None:
    """The fast path, which must not pass what only `float` accepts: 1_0, nan and inf."""
    text = "".join([cell for cell in entries if isinstance(cell, str)])
    if "_" in text or any(mark in text and separators.get(mark) != "." for mark in ".,"):
        return None
    if "," in text:
        entries = [str(cell).replace(",", ".") for cell in entries]
    try:
        values = np.fromiter(map(float, entries), float, len(entries))
    except ValueError:
        return None
    return values if (np.abs(values) <= MAX_MAGNITUDE).all() else None


def _parse_number(text: str, separators: Separators) -> float:
    if not (match := _NUMBER.fullmatch(text.strip())):
        raise NotANumberError("is not a number. Correct it")
    digits = match["digits"]
    if not match["power"] and (ambiguous := _AMBIGUOUS.fullmatch(digits)):
        mark, other_mark = ambiguous[1], ".,".replace(ambiguous[1], "")
        if mark not in separators:
            raise AmbiguousNumberError(
                f"is ambiguous: it could be a decimal or an integer. Pass `decimal='{mark}'` if it "
                f"is {digits.replace(mark, '.')}, or `decimal='{other_mark}'` if it is "
                f"{digits.replace(mark, '')}"
            )
        digits = digits.replace(mark, separators[mark])
    elif _UNGROUPED.fullmatch(digits):
        digits = digits.replace(",", ".")
    elif grouped := _GROUPED.fullmatch(digits):
        digits = f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or ''}"
    else:
        raise NotANumberError("is not a number. Correct it")
    power = (match["power"] or "0").translate(_SUPERSCRIPTS)
    return _check_magnitude(float(f"{match['sign']}{digits}e{power}"))


def _check_magnitude(value: float) -> float:
    if abs(value) > MAX_MAGNITUDE:
        raise AmbiguousNumberError(f"is past the limit of {MAX_MAGNITUDE:g}. Correct it")
    return value
