"""Small studies, searched in the test's own process."""

import numpy as np

from kappa_tune.api.inline import finish_inline, search_inline
from kappa_tune.api.search import prepare_study
from kappa_tune.data.example import simulate
from kappa_tune.settings.search_options import SearchSettings
from kappa_tune.settings.validation import validate_settings

TINY = {
    "depth": 1,
    "width": [8, 16],
    "steps": 60,
    "dropout": {"low": 0.0, "high": 0.1},
    "sma_window": {"low": 1, "high": 9},
    "learning_rate": {"low": 0.01, "high": 0.03, "log": True},
}


def search_table(path, specimens, **settings):
    return search_inline(specimens, SearchSettings(**{"space": TINY, "trials": 6} | settings), path)


def search_simulated(path, count, **settings):
    return search_table(path, simulate(count, seed=0, points=6), **settings)


def search_with_options(path, table=None, **options):
    """Do what `kappa_tune.search(table, study=path, **options)` does, without Ray and MLflow."""
    settings = validate_settings(SearchSettings, {"study": path, **options}, "search")
    return finish_inline(*prepare_study(settings, table), path)


def read_trial_files(study_path):
    return {path.name: path.read_bytes() for path in study_path.glob("trials/*.npz")}


def assert_same_study(actual, expected):
    for a, b in zip(actual.read_trials(), expected.read_trials(), strict=True):
        assert (a.config, a.seed, a.failure) == (b.config, b.seed, b.failure)
        np.testing.assert_allclose(a.errors, b.errors, rtol=1e-6)
    query = simulate(5, seed=99)
    a, b = (study.ensemble.predict(query, 0.9, "pointwise") for study in (actual, expected))
    np.testing.assert_allclose([a.predicted, *a.bounds], [b.predicted, *b.bounds], rtol=1e-6)
