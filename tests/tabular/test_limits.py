"""Input past a limit is rejected quickly, by a process that has little memory."""

import subprocess
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest

from kappa_tune.errors import InputError
from tests.tabular.tables import CLEAN, ROWS, save_workbook

SCRIPT = """
import os, pathlib, resource, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000, 1_500_000_000))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
from kappa_tune.tabular import ReadOptions, read_specimens
from kappa_tune.errors import InputError
try:
    read_specimens(pathlib.Path(sys.argv[1]), ReadOptions())
except InputError as error:
    print(error)
"""


def write_huge_file(path):
    with path.open("wb") as file:
        file.truncate(10**10)


def write_many_rows(path):
    path.write_text(CLEAN + "A,1,2,3\n" * 2_000_000)


def write_many_columns(path):
    path.write_text(CLEAN + "1," * 5_000_000)


def write_many_cells(path):
    path.write_text("x," * 15_000 + "\n" + "1,2\n" * 100_000)


def write_many_specimens(path):
    path.write_text(CLEAN + "".join(f"S{i},1,2,3\n" for i in range(100_000)))


def write_highly_compressed_workbook(path):
    save_workbook(path, {"Data": ROWS})
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet2.xml", "w") as member,
    ):
        for _ in range(501):
            member.write(b" " * 1_000_000)


def write_workbook_with_distant_cell(path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["CA1048576"] = 1
    workbook.save(path)


def write_parquet_with_many_rows(path):
    pd.DataFrame({"x": False}, index=range(2_000_001)).to_parquet(path)


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
@pytest.mark.parametrize(
    ("write_file", "limit"),
    [
        (write_huge_file, "100,000,000 bytes"),
        (write_many_rows, "2,000,000 rows"),
        (write_many_columns, "20,000 columns"),
        (write_many_cells, "20,000,000 cells"),
        (write_many_specimens, "100,000 specimens"),
        (write_highly_compressed_workbook, "500,000,000 bytes when unpacked"),
        (write_workbook_with_distant_cell, "1 GB of memory"),
        (write_parquet_with_many_rows, "2,000,000 rows"),
    ],
)
def test_input_past_limit_is_rejected(tmp_path, write_file, limit):
    write_file(path := tmp_path / "data")
    output = subprocess.check_output([sys.executable, "-c", SCRIPT, path], text=True, timeout=20)
    assert f"past the limit of {limit}" in output


def test_too_many_inputs(read):
    header, *rows = CLEAN.splitlines()
    header += "".join(f",x{i}" for i in range(1000))
    with pytest.raises(InputError, match="limit of 1,000 inputs"):
        read("\n".join([header, *(row + ",1" * 1000 for row in rows)]))
