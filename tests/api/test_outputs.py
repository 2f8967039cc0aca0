"""No output replaces a table, a job file or a study's file, or has the wrong format."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import kappa_tune
from kappa_tune import InputError
from kappa_tune.api import overwriting
from kappa_tune.api.jobs import validate_job
from kappa_tune.api.outputs import validate_outputs
from kappa_tune.data.example import simulate
from kappa_tune.settings.job import load_job
from kappa_tune.settings.output_options import SensitivitySettings
from kappa_tune.storage.repository import StudyRepository
from kappa_tune.tabular.csv_writer import to_columns
from kappa_tune.tabular.table_writer import write_table
from kappa_tune.tabular.written_header import read_file_start
from tests.support.studies import TINY, search_with_options

TABLE = pd.DataFrame(to_columns(simulate(4, seed=0, points=4)))
CURVE_COLUMNS = ["temperature_K", "conductivity_W_mK"]
SEARCHES = {
    "long": ("data.csv", {}),
    "workbook": ("data.xlsx", {}),
    "curve table": ("specimens.csv", {"curves": "curves.csv"}),
    "curve files": ("specimens.csv", {"curves": "curves"}),
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A directory with the same data in several layouts, and a study of each."""
    directory = tmp_path_factory.mktemp("original")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        TABLE.to_csv("data.csv", index=False)
        TABLE.to_excel("data.xlsx", index=False)
        TABLE.drop(columns=CURVE_COLUMNS).drop_duplicates().to_csv("specimens.csv", index=False)
        TABLE[["specimen", *CURVE_COLUMNS]].to_csv("curves.csv", index=False)
        Path("curves").mkdir()
        for name, rows in TABLE.groupby("specimen"):
            rows[CURVE_COLUMNS].to_csv(f"curves/{name}.csv", index=False)
        Path("space.txt").write_text(json.dumps(TINY))
        for name, (table, options) in SEARCHES.items():
            options = options | {"data": table, "trials": 1, "space": "space.txt"}
            search_with_options(Path(name), Path(table), **options)
    return directory


@pytest.fixture
def copy(original, tmp_path, monkeypatch):
    """The working directory, whose studies name the tables of `original` as their sources."""
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "copy"))
    return Path.cwd()


def assert_protected(path, **arguments):
    with pytest.raises(InputError, match="holds your data"):
        validate_outputs(tables=[Path(path)], **arguments)


@pytest.mark.parametrize("state", ["unchanged", "edited", "format 1"])
@pytest.mark.parametrize(
    ("study_name", "source", "table"),
    [
        ("long", "data.csv", "renamed.csv"),
        ("workbook", "data.xlsx", "renamed.xlsx"),
        ("curve table", "specimens.csv", "renamed.csv"),
        ("curve table", "curves.csv", "renamed.csv"),
        ("curve files", "curves", "renamed/S2.csv"),
    ],
)
def test_copied_and_renamed_table_is_protected(copy, study_name, source, table, state):
    repository = StudyRepository(copy / study_name)
    Path(source).rename(Path(table).parts[0])
    if state == "edited":
        with Path(table).open("ab") as file:
            file.write(b"\n")
    if state == "format 1":
        repository.manifest = replace(repository.manifest, source_hashes=[])
    assert_protected(table, repository=repository)


def test_table_with_an_invalid_edit_is_protected_by_its_name(copy):
    repository = StudyRepository(copy / "long")
    Path("data.csv").write_text("to be typed again")
    assert_protected("data.csv", repository=repository)
    assert_protected("space.txt", repository=repository)
    Path("moved").mkdir()
    Path("data.csv").rename("moved/data.csv")
    repository.manifest = replace(repository.manifest, sources=[str(copy / "absent/data.csv")])
    assert_protected("moved/data.csv", repository=repository)


@pytest.mark.parametrize(
    "output",
    ["data.csv", "absent/../data.csv", "soft.csv", "hard.csv", "curves/S1.csv", "linked/S1.csv"],
)
def test_source_is_protected_under_any_path(copy, output):
    Path("soft.csv").symlink_to("data.csv")
    Path("hard.csv").hardlink_to("curves/S1.csv")
    Path("linked").symlink_to("curves")
    assert_protected(output, sources=[Path("data.csv"), Path("curves"), Path("absent.csv")])
    assert not Path("absent").exists()


@pytest.mark.parametrize("output", ["long/manifest.json", "workbook/trials/00000.npz"])
def test_files_of_any_study_are_protected(copy, output):
    assert_protected(output)


@pytest.mark.parametrize("study_name", ["long", "curve table"])
@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet", ".json"])
def test_earlier_result_is_replaced_without_parsing_it(copy, study_name, suffix, monkeypatch):
    study, paths = kappa_tune.open_study(study_name), [Path(f"{n}{suffix}") for n in "abc"]
    for path, table in zip(
        paths[:2], [kappa_tune.predict(study), kappa_tune.sensitivity(study)], strict=True
    ):
        write_table(path, {name: column.tolist() for name, column in table.items()})
    paths[2].write_text("notes\n")
    validate_outputs(tables=paths, repository=study.repository)
    monkeypatch.setattr(overwriting, "_is_readable", lambda _: pytest.fail("a result was parsed"))
    validate_outputs(tables=paths[:2], repository=study.repository)


@pytest.mark.parametrize("content", [b"PAR1 truncated", b"PK\x03\x04 truncated", b""])
def test_unreadable_file_can_be_replaced(copy, content):
    Path("out.xlsx").write_bytes(content)
    assert read_file_start(Path("out.xlsx")) == content
    validate_outputs(tables=[Path("out.xlsx")], repository=StudyRepository(copy / "long"))


@pytest.mark.parametrize("name", ["renamed.xlsx", "renamed.parquet"])
def test_table_written_by_check_is_protected(copy, name):
    write_table(Path(name), to_columns(simulate(4, seed=0, points=4)))
    assert_protected(name, repository=StudyRepository(copy / "long"))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("predict: {output: job.txt}", "holds your data"),
        ("predict: {output: space.txt}", "holds your data"),
        ("noisy_split: {output: absent/../data.csv}", "holds your data"),
        ("study: new\npredict: {output: new/manifest.json}", "holds your data"),
        ("predict: {specimens: a_by_temperature.csv}\nsensitivity: {output: a.csv}", "your data"),
        ("predict: {output: out/a.csv}\nsensitivity: {output: out/../out/a.csv}", "two outputs"),
        ("predict: {output: out/a.csv, plot: out/a.bmp}", ".png, .svg, .pdf"),
        ("predict: {output: out/a.xls}", "cannot be written as .xls"),
        ("predict: {output: curves}", "is a directory"),
        ("predict: {output: data.xlsx/a.csv}", "is not a directory"),
        ("report: {output: out/a.pdf}", "must end in .html or .htm"),
    ],
)
def test_job_with_invalid_output_is_rejected_and_creates_nothing(copy, step, message):
    Path("job.txt").write_text(f"data: data.csv\nspace: {{extends: space.txt}}\n{step}")
    shutil.copy("specimens.csv", "a_by_temperature.csv")
    expected_paths = set(copy.rglob("*"))
    with pytest.raises(InputError, match=message):
        validate_job(load_job(Path("job.txt")))
    assert set(copy.rglob("*")) == expected_paths


def test_job_without_data_validates_against_its_stored_study(copy):
    Path("job.yaml").write_text("study: long\npredict: {specimens: specimens.csv, output: a.csv}")
    validate_job(load_job(Path("job.yaml")))
    Path("job.yaml").write_text("study: long\npredict: {output: data.csv}")
    with pytest.raises(InputError, match="holds your data"):
        validate_job(load_job(Path("job.yaml")))


def test_save_report_does_not_replace_a_table(copy):
    Path("report.html").symlink_to("data.csv")
    with pytest.raises(InputError, match="holds your data"):
        kappa_tune.save_report(kappa_tune.open_study("long"))


def test_stream_has_no_sibling_tables():
    settings = SensitivitySettings(output=Path("/dev/null"))
    assert settings.get_table_paths() == {"input": Path("/dev/null")}
    assert len(SensitivitySettings(output=Path("a.csv")).get_table_paths()) == 2
