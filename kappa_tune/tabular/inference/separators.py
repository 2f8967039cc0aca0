"""Whether the separator in a number such as 1,250 is a decimal mark."""

import re
from collections.abc import Sequence

from kappa_tune.errors import InputError
from kappa_tune.formatting import quote_text
from kappa_tune.tabular.formats.cells import Cell, Cells, Separators, format_cell
from kappa_tune.tabular.inference.header_roles import is_label
from kappa_tune.tabular.inference.headers import Quantity, infer_quantity, parse_temperature_header
from kappa_tune.tabular.table_schema import Header

_DOT_BEFORE_THREE_DIGITS = re.compile(r"^[-+−]?([1-9]\d{0,2}\.\d{3})(?![\d.,eE])", re.M)
_SMALL_INTEGER = re.compile(r"^[-+−]?(\d{1,3})(?![\d.,eE])", re.M)
_DOT_AS_THOUSANDS = re.compile(r"^[-+−]?[1-9]\d{0,2}\.\d{3}(?:,\d|\.\d{3}$)", re.M)


def infer_separators(
    columns: Sequence[tuple[Header, Cells]], delimiter: str | None, decimal: str | None
) -> Separators:
    """Accept a decimal mark unless the table suggests the other one. Never infer thousands."""
    if decimal is not None:
        mark = {"comma": ",", "point": ".", "dot": "."}.get(decimal, decimal)
        if mark not in (".", ","):
            message = f'{quote_text(decimal)} is not a decimal mark. Pass "." or ",".'
            raise InputError(message, parameter="decimal")
        return {".": "", ",": "", mark: "."}
    distinct = [(header, set(cells.tolist())) for header, cells in columns if not is_label(header)]
    text = "\n".join(cell for _, cells in distinct for cell in cells if isinstance(cell, str))
    has_decimal_point = _has_decimal_mark(text, ".")
    if _has_decimal_mark(text, ","):
        return {} if has_decimal_point else {",": "."}
    if has_decimal_point:
        return {".": "."}
    if delimiter == ";" or _DOT_AS_THOUSANDS.search(text):
        return {}
    in_headers = filter(None, (parse_temperature_header(header) for header, _ in columns))
    samples: list[tuple[set[Cell], bool]] = [({parts[0] for parts in in_headers}, True)]
    samples += [(cells, infer_quantity(h) is Quantity.TEMPERATURE) for h, cells in distinct]
    for cells, is_temperature in samples:
        if _is_likely_thousands(cells, is_temperature and delimiter != ","):
            return {}
    return {".": "."}


def _has_decimal_mark(lines: str, mark: str) -> bool:
    """Return whether some line is a number in which `mark` cannot separate thousands."""
    thousands = rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}(?![\deE])"
    decimal = rf"^[-+−]?(?!{thousands})\d*[{mark}]\d+(?:$|[eE]| ?[±%])"
    return mark in lines and bool(re.search(decimal, lines, re.M))


def _is_likely_thousands(cells: set[Cell], is_often_over_1000: bool) -> bool:
    """Return whether 1.100 fits the column better as 1100, as it does beside 300 and 800."""
    texts = "\n".join(cell for cell in cells if isinstance(cell, str))
    if not (dotted := list(map(float, _DOT_BEFORE_THREE_DIGITS.findall(texts)))):
        return False
    integers = _SMALL_INTEGER.findall("\n".join(map(format_cell, cells)))
    return is_often_over_1000 or max(map(int, integers), default=0) > 1000**0.5 * min(dotted)
