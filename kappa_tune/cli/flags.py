"""Renders the parameters that library messages name in backticks as command-line flags."""

import re
from collections.abc import Mapping

# A double quote that follows other text, as in "1/2" rod", belongs to the quoted text.
_QUOTED_TEXT = r'(?<!\w)"[^"]*"(?:[^"]*[^\s"(\[=]")*'
_PARAMETER = r"`(?P<name>\w+)(?:=(?P<value>[^`]+))?`"
_flags: dict[str, str] = {}


def set_flags(flags: Mapping[str, str]) -> None:
    """Set the flag of each parameter, for the command that this process runs."""
    _flags.clear()
    _flags.update(flags)


def render_flags(message: str) -> str:
    """Turn `group_by` into --group-by, and `decimal=','` into --decimal ','.

    Text in double quotes is the user's, and is unchanged. So is a name that has no flag.
    """
    return re.sub(f"{_QUOTED_TEXT}|{_PARAMETER}", _render_match, message)


def _render_match(match: re.Match[str]) -> str:
    flag, value = _flags.get(match["name"]), match["value"]
    if flag is None:
        return match[0]
    if value in (None, "True"):
        return flag
    word = re.fullmatch(r"""(['"])(\w[\w.,-]*)\1""", value)  # a shell needs no quotes for it
    return f"{flag} {word[2] if word else value}"
