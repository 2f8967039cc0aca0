"""Which label column, such as a batch or a laboratory, splits the specimens into groups."""

from collections.abc import Iterable

from kappa_tune.errors import InputError
from kappa_tune.tabular.inference.header_roles import parse_group_noun
from kappa_tune.tabular.inference.headers import parse_header
from kappa_tune.tabular.reader.inputs import read_optional_groups
from kappa_tune.tabular.specimen_index import SpecimenIndex
from kappa_tune.tabular.table import Column, Table

_MIN_GROUP_COUNT = 4


def infer_group_column(columns: Iterable[Column], index: SpecimenIndex) -> Column | None:
    """Return the coarsest column with enough groups, of which one has several specimens."""
    counts: dict[Column, int] = {}
    for column in columns:
        if not parse_group_noun(column.header):
            continue
        try:
            groups = read_optional_groups(column, index)
        except InputError:  # it changes within a specimen, like the number of a measurement run
            continue
        named_count = len(set(groups) - {""})
        count = named_count + groups.count("")  # a specimen that names no group is its own
        if named_count >= _MIN_GROUP_COUNT and count < len(groups):
            counts[column] = count
    return min(counts, key=counts.__getitem__, default=None)


def find_query_group_column(table: Table, name: str) -> Column | None:
    """Return the column with the study's groups. "Batch No." also serves for "batch"."""
    if column := table.find_column(name):
        return column
    noun = parse_group_noun(parse_header(name))
    matches = [c for c in table.columns if noun and parse_group_noun(c.header) == noun]
    return matches[0] if len(matches) == 1 else None
