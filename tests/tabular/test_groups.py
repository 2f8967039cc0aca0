import pytest

from kappa_tune.settings.read_options import FormatOptions
from kappa_tune.tabular import read_query_specimens
from tests.tabular.tables import build_table, list_input_names

PAIRS = "aabbccdd"


@pytest.mark.parametrize("header", ["batch", "Heat No.", "Laboratory", "source", "DOI", "group"])
@pytest.mark.parametrize("labels", [PAIRS, "11223344"])
@pytest.mark.parametrize("inputs", [None, ("mo",)])
def test_label_column_becomes_groups(read, header, labels, inputs):
    result = read(build_table(**{header: labels}), inputs=inputs)
    specimens = result.specimens
    assert (specimens.group_column, specimens.groups) == (header, tuple(labels))
    assert not specimens.is_split_by_group
    assert list_input_names(result) == ["mo"]
    assert dict(result.columns)[header].startswith("group")
    assert result.notices == ()


@pytest.mark.parametrize(
    "content",
    [
        build_table(batch="aabbccaa"),
        build_table(batch="abcdefgh"),
        build_table(batch=[*"abcd", "", "", "", ""]),
        build_table(notes=PAIRS),
        build_table(year="11223344"),
        build_table(run=PAIRS).replace("a,400", "z,400"),
    ],
    ids=["3 groups", "unique", "unique or empty", "notes", "year", "varies within specimen"],
)
def test_other_column_is_no_grouping(read, content):
    specimens = read(content).specimens
    assert (specimens.group_column, specimens.groups) == (None, None)


def test_coarsest_column_with_four_groups_is_chosen(read):
    content = build_table(plate="abcdeeff", lab="aaaabbbb", heat=PAIRS, doi=[*"aabcd", "", "", ""])
    assert read(content).specimens.group_column == "heat"
    specimens = read(content, group_by="lab").specimens
    assert (specimens.group_column, specimens.is_split_by_group) == ("lab", True)


def test_equal_labels_are_unified_and_missing_ones_are_empty(read):
    content = build_table(lot=["1", "1.0", "B 2", "b  2", "3", "4", "", "n/a"])
    assert read(content).specimens.groups == ("1", "1", "B 2", "B 2", "3", "4", "", "")


def test_input_is_no_grouping(read):
    assert read(build_table(batch=PAIRS), inputs=("batch",)).specimens.groups is None


@pytest.mark.parametrize("group_by", [None, "batch"])
@pytest.mark.parametrize("header", ["batch", "BATCH", "Batch No."])
def test_query_groups_compare_equal_to_training_groups(read, write, group_by, header):
    labels = ["1.0", "1.0", "B2", "B2", "3", "4"]
    training_data = read(build_table(batch=labels), group_by=group_by).specimens
    path = write(f"mo,{header}\n5,1\n6,b2\n7,3.0\n8,new\n9,\n", "new.csv")
    result = read_query_specimens(path, training_data, FormatOptions())
    assert result.specimens.groups == ("1.0", "B2", "3", "new", "")
    assert result.specimens.group_column == "batch"
    assert result.notices == ()
    path = write("mo\n5\n", "new.csv")
    assert read_query_specimens(path, training_data, FormatOptions()).specimens.groups is None
