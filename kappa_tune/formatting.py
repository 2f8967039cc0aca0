"""Names, counts and lists, formatted for messages."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import islice

_MAX_QUOTED_LENGTH = 80
_MAX_COMPARED_NAMES = 10_000


def quote_text(text: str) -> str:
    """Put a user's text in double quotes, truncated and without control characters."""
    printable = "".join(c if c.isprintable() else " " for c in text[:_MAX_QUOTED_LENGTH])
    return f'"{printable}…"' if len(text) > _MAX_QUOTED_LENGTH else f'"{printable}"'


def join_items(items: Sequence[str]) -> str:
    """Join all items, as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def format_list(items: Sequence[str], max_count: int = 5, *, total: int | None = None) -> str:
    """Join the first items, as in "a, b and 7 more". Pass `total` if `items` is truncated."""
    first_items = list(items[:max_count])
    omitted_count = (total or len(items)) - len(first_items)
    return join_items([*first_items, f"{omitted_count:,} more"] if omitted_count else first_items)


def format_names(names: Iterable[str], max_count: int = 5) -> str:
    """Quote and join the first of a user's names."""
    return format_list([quote_text(name) for name in names], max_count)


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggest_name(name: str, valid_names: Iterable[str]) -> str:
    """Return a sentence that offers the closest valid name or, if none is close, lists them."""
    by_key = {valid.casefold(): valid for valid in islice(valid_names, _MAX_COMPARED_NAMES)}
    if matches := get_close_matches(name.casefold(), by_key, n=1):
        return f"Did you mean {quote_text(by_key[matches[0]])}?"
    return f"Found: {format_names(by_key.values(), 12) or 'none'}."
