import pytest

from kappa_tune.api.manifests import create_identity
from kappa_tune.data.example import simulate
from kappa_tune.errors import InputError
from kappa_tune.settings.hyperparameters import MlpHyperparameters
from kappa_tune.settings.job import load_job
from kappa_tune.settings.space import (
    SHIPPED,
    Range,
    list_searched_hyperparameters,
    load_space,
    serialize_space,
)
from tests.support.system import ROOT


def test_load_space_parses_entries_and_fixes_omitted_hyperparameters():
    space = load_space({"depth": {"low": 1, "high": 4}, "width": [32, 64], "steps": 500})
    assert (space["depth"], space["width"], space["steps"]) == (
        Range(low=1, high=4),
        (32, 64),
        (500,),
    )
    assert list_searched_hyperparameters(space) == ["depth", "width"]
    assert space["dropout"] == (MlpHyperparameters().dropout,)


def test_float_hyperparameter_with_integer_bounds_has_float_range():
    assert isinstance(
        load_space({"weight_decay": {"low": 0, "high": 1}})["weight_decay"].high, float
    )


def test_extends_is_relative_to_the_file(tmp_path):
    (tmp_path / "base.yaml").write_text("extends: quick\nwidth: 7\nsteps: 9\n")
    (tmp_path / "derived.yaml").write_text("extends: base.yaml\nsteps: 11\n")
    assert load_space(str(tmp_path / "derived.yaml")) == load_space("quick") | {
        "width": (7,),
        "steps": (11,),
    }


def test_cyclic_extends_is_rejected(tmp_path):
    (tmp_path / "a.yaml").write_text("extends: a.yaml\n")
    with pytest.raises(InputError, match="leads back"):
        load_space("a.yaml", tmp_path)


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_space_round_trips_through_serialization(name):
    assert load_space(serialize_space(load_space(name))) == load_space(name)


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"widht": 3}, 'the nearest is "width"'),
        ({"dropout": [0.1, 1.5]}, "dropout: 1.5 is not valid"),
        ({"depth": {"low": 4, "high": 1}}, "swap them"),
        ({"depth": {"low": 1.5, "high": 3}}, "depth: 1.5"),
        ({"depth": {"low": 1}}, "high is missing"),
        ({"smoothness": {"low": 0, "high": 1, "log": True}}, "low above 0"),
        ({"activation": {"low": 0, "high": 1}}, "only numbers"),
        ({"width": []}, "empty"),
        ("defualt", "neither a file nor"),
    ],
)
def test_invalid_space_error_names_the_cause(space, message):
    with pytest.raises(InputError, match=message):
        load_space(space)


def test_docs_list_every_hyperparameter_with_its_default():
    page = (ROOT / "docs/search-spaces.md").read_text()
    for name, value in MlpHyperparameters():
        assert f"| `{name}` | {str(value).lower()} |" in page


@pytest.mark.parametrize(
    ("specimen_count", "name"),
    [(2, "default"), (30, "default"), (31, "medium"), (150, "medium"), (151, "large")],
)
def test_default_space_depends_on_specimen_count(specimen_count, name):
    expected = load_space(f"{name}.yaml", ROOT / "search_spaces")
    assert load_space("default", specimen_count=specimen_count) == expected
    extended = load_space({"extends": "default", "width": 7}, specimen_count=specimen_count)
    assert extended == expected | {"width": (7,)}
    required = {"depth", "width", "dropout", "batch_size", "sma_window"}
    assert required <= set(list_searched_hyperparameters(expected))


@pytest.mark.parametrize("name", ["medium", "large", "paper"])
def test_other_shipped_spaces_ignore_specimen_count(name):
    assert load_space(name, specimen_count=5) == load_space(name, specimen_count=5000)


def test_job_space_that_extends_default_is_resolved_for_the_training_specimens(tmp_path):
    (tmp_path / "space.yaml").write_text("extends: default\nwidth: 7\n")
    (tmp_path / "job.yaml").write_text("space: {extends: space.yaml, depth: 1}\n")
    settings, data = load_job(tmp_path / "job.yaml").search, simulate(31, seed=0, points=3)
    overrides = {"width": (7,), "depth": (1,)}
    assert load_space(create_identity(settings, data).space) == load_space("medium") | overrides
    settings = settings.model_copy(update={"holdout": data.names[:1]})
    assert load_space(create_identity(settings, data).space) == load_space("default") | overrides
