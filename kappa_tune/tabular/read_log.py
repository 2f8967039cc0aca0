"""The role of each column that was read, and notices on what was left out."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby

from kappa_tune.arrays import Bools, Ints
from kappa_tune.data.specimens import Specimens
from kappa_tune.formatting import format_count, format_list, format_names
from kappa_tune.tabular.table import Column, Table
from kappa_tune.tabular.units import Conversion

_MAX_RUN_LENGTH = 12  # more consecutive columns with one role are shown as one
_MAX_NOTICES = 12


@dataclass(frozen=True)
class ReadResult:
    """Specimens, and how their table was interpreted."""

    specimens: Specimens
    columns: tuple[tuple[str, str], ...]  # each header and its role
    layout: str
    notices: tuple[str, ...]
    # For a query: by header, which specimens [S] contain a substance that the study never saw.
    unseen_inputs: Mapping[str, Bools] = field(default_factory=dict)


class ReadLog:
    """Groups notices by their reason, so that a thousand similar rows or files make one line."""

    def __init__(self) -> None:
        self._roles: dict[str, str | None] = {}
        self._unused_reasons: dict[str, str] = {}
        self._notices: list[str] = []
        self._warnings: list[str] = []
        self._converted_headers: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._dropped_locations: defaultdict[str, list[str]] = defaultdict(list)
        self._dropped_counts: Counter[str] = Counter()

    def add_table(self, table: Table) -> None:
        self._notices += table.notices
        for column in table.columns:
            self._roles.setdefault(column.header.text, None)

    def set_role(self, column: Column, role: str) -> None:
        self._roles[column.header.text] = role

    def mark_unused(self, column: Column, reason: str) -> None:
        self._unused_reasons.setdefault(column.header.text, reason)

    def add_notice(self, notice: str) -> None:
        self._notices.append(notice)

    def add_warning(self, warning: str) -> None:
        """Add a notice that comes first, and is never cut from a long list."""
        self._warnings.append(warning)

    def record_conversion(self, column: Column, conversion: Conversion) -> None:
        if conversion.source != conversion.target:
            self._converted_headers[conversion.description][column.header.text] = None

    def record_dropped_rows(self, source: str, row_numbers: Ints, reason: str) -> None:
        if len(row_numbers):
            self._dropped_counts[reason] += len(row_numbers)
            self._dropped_locations[reason] += [f"({source}, row {n})" for n in row_numbers[:3]]

    def build_result(self, specimens: Specimens, layout: str) -> ReadResult:
        unused: defaultdict[str, list[str]] = defaultdict(list)
        roles = []
        for header, role in self._roles.items():
            if role is None:
                reason = self._unused_reasons.get(header, "not needed")
                unused[reason].append(header)
                role = f"not used: {reason.partition('. ')[0]}"
            roles.append((header, role))
        notices = list(dict.fromkeys(self._notices))
        if len(notices) > _MAX_NOTICES:
            notices[_MAX_NOTICES:] = [f"There are {len(notices) - _MAX_NOTICES:,} more notices."]
        for description, headers in self._converted_headers.items():
            notices.append(f"Converted {format_names(headers, 12)} {description}.")
        for reason, count in self._dropped_counts.items():
            locations = format_list(self._dropped_locations[reason][:3], total=count)
            notices.append(f"Left out {format_count(count, 'row')} {reason}: {locations}.")
        notices += [f"Not used: {format_names(names)} ({why})." for why, names in unused.items()]
        specimens = replace(specimens, source_headers=tuple(self._roles))
        return ReadResult(specimens, _collapse_runs(roles), layout, (*self._warnings, *notices))


def _collapse_runs(roles: list[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    collapsed: list[tuple[str, str]] = []
    for role, group in groupby(roles, key=lambda pair: pair[1]):
        run = list(group)
        span = f"{run[0][0]} … {run[-1][0]} ({len(run):,} columns)"
        collapsed += run if len(run) <= _MAX_RUN_LENGTH else [(span, role)]
    return tuple(collapsed)
