"""A search on a stored study takes the data and every omitted option from it."""

import shutil

import pandas as pd
import pytest

from kappa_tune import InputError
from kappa_tune.data.example import simulate
from kappa_tune.tabular.csv_writer import to_columns
from tests.support.studies import TINY, read_trial_files, search_with_options

TABLE = pd.DataFrame(to_columns(simulate(6, seed=0, points=4)))
OPTIONS = {"space": TINY, "seed": 3, "kfold": 2, "in_flight": 2, "inputs": ["level", "slope"]}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    directory = tmp_path_factory.mktemp("original")
    TABLE.to_csv(directory / "data.csv", index=False)
    return search_with_options(directory / "study", directory / "data.csv", trials=3, **OPTIONS)


@pytest.fixture
def path(original, tmp_path):
    return shutil.copytree(original.path, tmp_path / "study")


@pytest.mark.parametrize("table", [None, TABLE])
@pytest.mark.parametrize("options", [{}, {"seed": 3}, OPTIONS])
def test_omitted_data_and_options_come_from_the_study(original, path, table, options):
    assert search_with_options(path, table, **options).summary == original.summary
    extended = search_with_options(path, table, trials=4, **options)
    assert extended.summary.trials == 4
    assert extended.repository.manifest.identity == original.repository.manifest.identity
    assert read_trial_files(original.path).items() < read_trial_files(path).items()


@pytest.mark.parametrize(
    "option",
    [
        {"seed": 0},
        {"folds": "all"},
        {"kfold": 3},
        {"holdout": "S1"},
        {"space": "default"},
        {"in_flight": 8},
        {"inputs": "level"},
    ],
)
def test_conflicting_option_is_named(path, option):
    with pytest.raises(InputError, match="Omit the option") as error:
        search_with_options(path, **option)
    assert {error.value.parameter} == option.keys()


def test_changed_table_is_rejected(path):
    with pytest.raises(InputError, match="differs from the stored one"):
        search_with_options(path, TABLE.assign(level=TABLE.level * 2))


def test_corrupt_data_is_read_again_from_its_source(original, path):
    (path / "data.npz").write_bytes(b"")
    assert search_with_options(path).summary == original.summary


def test_space_file_may_extend_a_changed_default_but_not_be_edited(tmp_path, monkeypatch):
    space, path = tmp_path / "space.yaml", tmp_path / "study"
    space.write_text("{extends: default, steps: 5}")
    options = {"space": str(space), "models": "extra_trees"}
    expected = search_with_options(path, TABLE, **options).summary
    monkeypatch.setattr("kappa_tune.settings.space._DEFAULT_SPACES", [("paper", 10**9)])
    assert search_with_options(path, TABLE, **options).summary == expected
    space.write_text("{extends: default, steps: 6}")
    with pytest.raises(InputError, match="Omit the option"):
        search_with_options(path, TABLE, **options)
