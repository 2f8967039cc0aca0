import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from kappa_tune.errors import InputError
from kappa_tune.tabular.table_writer import MAX_WORKSHEET_ROWS, write_table

COLUMNS = {
    "specimen": np.array(["a,\tb", "Zoë"], dtype=object),
    "k": np.array([0.25, np.nan]),
    "flag": np.array([True, False]),
    "rank": [np.int64(1), 2],
}
READERS = {
    **dict.fromkeys([".csv", "", ".txt", ".dat", ".v2"], pd.read_csv),
    ".tsv": pd.read_table,
    ".XLSX": lambda path: pd.read_excel(path, engine="calamine"),
    ".parquet": pd.read_parquet,
    ".json": pd.read_json,
}


@pytest.mark.parametrize("suffix", READERS)
def test_format_follows_the_extension(tmp_path, suffix):
    write_table(path := tmp_path / "new" / f"out{suffix}", COLUMNS)
    pd.testing.assert_frame_equal(READERS[suffix](path), pd.DataFrame(COLUMNS), check_dtype=False)


@pytest.mark.parametrize("suffix", [".xls", ".ods", ".pdf", ".html", ".csv.gz", ".npz", ".yaml"])
def test_other_formats_are_rejected(tmp_path, suffix):
    with pytest.raises(InputError, match=f"cannot be written as {Path('a' + suffix).suffix}"):
        write_table(tmp_path / f"out{suffix}", COLUMNS)
    assert not list(tmp_path.iterdir())


def test_text_stays_text_in_a_workbook(tmp_path):
    names = ["=1+1", "#N/A", "007", "-x", "a\x01b"]
    write_table(tmp_path / "out.xlsx", {"=name": names})
    (cells,) = openpyxl.load_workbook(tmp_path / "out.xlsx").active.columns
    assert [cell.value for cell in cells] == ["=name", *names[:-1], "a b"]
    assert {cell.data_type for cell in cells} == {"s"}


def test_json_has_null_for_values_that_are_not_finite(tmp_path):
    write_table(tmp_path / "out.json", {"k": np.array([np.nan, np.inf, 1.5])})
    assert json.loads((tmp_path / "out.json").read_text()) == [{"k": None}] * 2 + [{"k": 1.5}]


def test_table_longer_than_a_worksheet_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"1,048,576 rows.*at most 1,048,575"):
        write_table(tmp_path / "out.xlsx", {"k": np.zeros(MAX_WORKSHEET_ROWS)})
    assert not list(tmp_path.iterdir())
