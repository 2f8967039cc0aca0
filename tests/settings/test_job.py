from pathlib import Path

import pytest

from kappa_tune.errors import InputError
from kappa_tune.settings.job import load_job
from kappa_tune.settings.output_options import PredictSettings
from kappa_tune.settings.validation import validate_settings

YAML_TYPED_NAMES = [
    *("007", "010", "1.10", "1e3", "0x1F", "0b11", "1_000", "+5", ".5", ".inf", ".nan", "1:30"),
    *("no", "on", "True", "NULL", "2024-03-01", "2024-13-01", "="),
]


@pytest.fixture
def load_text(tmp_path):
    def load_text(text):
        (tmp_path / "job.yaml").write_text(text)
        return load_job(tmp_path / "job.yaml")

    return load_text


def test_paths_are_relative_to_the_job_file(tmp_path, load_text):
    (tmp_path / "base.yaml").write_text("width: 5\n")
    (tmp_path / "space.yaml").write_text("extends: base.yaml\n")
    job = load_text(
        "data: d.csv\nspace: space.yaml\nfolds: A, F\npredict: {output: out/p.csv}\nreport:\n"
    )
    assert (job.search.data, job.predict.output) == (tmp_path / "d.csv", tmp_path / "out/p.csv")
    assert (job.search.space["width"], job.search.folds) == (5, ("A", "F"))
    assert job.files == tuple(tmp_path / f"{name}.yaml" for name in ("job", "space", "base"))
    assert job.report is not None
    assert job.sensitivity is None


@pytest.mark.parametrize("name", YAML_TYPED_NAMES)
def test_names_are_kept_as_typed(tmp_path, load_text, name):
    (tmp_path / name).write_text("width: 5\n")
    job = load_text(
        f"data: {name}\nholdout: [{name}, null]\nexclude: {name}\ninputs:\n- {name}\n"
        f"group_by: {name}\nsheet: {name}\nspace:\n  extends: {name}\n"
        f"predict:\n  sheet: {name}\n  output: {name}\nsensitivity:\n  specimen: {name}\n"
    )
    search = job.search
    assert search.data == job.predict.output == tmp_path / name
    assert (search.holdout, search.exclude, search.inputs) == ((name, "null"), (name,), (name,))
    assert search.group_by == search.sheet == job.predict.sheet == job.sensitivity.specimen == name
    assert search.space["width"] == 5


def test_numeric_options_and_spaces_keep_their_types(load_text):
    job = load_text(
        "trials: 1_000\nseed: 010\nkfold: 3\npredict: {level: .95}\nsensitivity: no\n"
        "space: {batch_norm: [on, no], learning_rate: {low: 1e-3, high: 0.01, log: true}}\n"
    )
    assert (job.search.trials, job.search.seed, job.search.kfold) == (1000, 10, 3)
    assert (job.predict.level, job.sensitivity) == (0.95, None)
    assert job.search.space["batch_norm"] == (True, False)
    assert job.search.space["learning_rate"] == {"low": 0.001, "high": 0.01, "log": True}


def test_omitted_and_null_options_are_not_set(load_text):
    search = load_text("study: /s\ntrials: 50\nholdout:\ngroup_by: null\nkfold: ~\n").search
    assert search.model_fields_set == {"study", "trials"}
    assert search.study == Path("/s")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trails: 3", 'nearest is "trials"'),
        ("predict: {level: 90}", "predict, level: 90"),
        ("predict: {levle: 0.9}", 'predict: "levle" is not known'),
        ("in_flight: 0", "job.yaml, in_flight: 0 is not valid"),
        ("report: page.html", "output: FILE"),
        ("folds: all\nkfold: 3", "two ways"),
    ],
)
def test_errors_name_the_key(load_text, text, message):
    with pytest.raises(InputError, match=message):
        load_text(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("25,100", (25, 100)),
        ("0:0.3:0.1", (0, 0.1, 0.2, 0.3)),
        ("-10:15:10,50", (-10, 0, 10, 50)),
        ("20:50:10", (20, 30, 40, 50)),
        ("20:21:0.5", (20, 20.5, 21)),
        ("[20:40:10, 077, 1e2]", (20, 30, 40, 77, 100)),
        ("0300", (300,)),
    ],
)
def test_temperatures_expand_ranges(load_text, text, expected):
    assert load_text(f"predict:\n  temperatures: {text}").predict.temperatures == expected


@pytest.mark.parametrize(
    "text", ["", "warm", "1:2", "9:1:1", "0:1:0", "0:1e9:1", "0:inf:1", "1:9999:1,1:9:1"]
)
def test_invalid_temperatures_name_the_parameter(text):
    with pytest.raises(InputError) as raised:
        validate_settings(PredictSettings, {"temperatures": text})
    assert raised.value.parameter == "temperatures"
