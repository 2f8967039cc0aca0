from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import kappa_tune
from kappa_tune import InputError
from kappa_tune.api.cross_validation import search_outer_folds
from kappa_tune.api.inline import run_inline
from kappa_tune.data.example import simulate
from kappa_tune.settings.search_options import CrossValidationSettings
from kappa_tune.tabular.csv_writer import to_columns
from tests.support.studies import TINY, read_trial_files, search_table

SPECIMENS = simulate(9, seed=0, points=4)


def run_outer_folds(path, specimens=SPECIMENS, **options):
    options = {"space": TINY, "trials": 3, "outer_folds": 3, "study": path} | options
    return search_outer_folds(CrossValidationSettings(**options), None, specimens, run_inline)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return run_outer_folds(tmp_path_factory.mktemp("cv"))


def test_outer_fold_equals_a_search_on_its_training_specimens(finished, tmp_path):
    table, held_out = pd.DataFrame(finished[0].to_columns()), np.array([1, 4, 7])
    study = search_table(tmp_path, SPECIMENS.take(np.delete(np.arange(9), held_out)), trials=3)
    expected = study.ensemble.predict(SPECIMENS.take(held_out), 0.9, "pointwise").to_columns()
    rows = table[table.outer_fold == 2]
    for name in "specimen", "temperature_K", "measured", "predicted", "lower", "extrapolated":
        assert rows[name].tolist() == list(expected[name])
    assert set(rows.reported_mape) == {study.summary.mape}


def test_table_and_summary_agree(finished):
    table, summary = pd.DataFrame(finished[0].to_columns()), finished[0].compute_summary()
    assert list(table) == [
        *("specimen", "outer_fold", "temperature_K", "measured", "predicted", "lower", "upper"),
        *("extrapolated", "reported_mape", "provenance"),
    ]
    assert table.measured.tolist() == SPECIMENS.points.target.tolist()
    assert summary.mape == pytest.approx(100 * (table.predicted / table.measured - 1).abs().mean())
    is_covered = table.measured.between(table.lower, table.upper)
    assert summary.coverage == pytest.approx(100 * is_covered.mean())
    assert summary.reported_mape == pytest.approx(table.reported_mape.mean())


def test_measurements_of_a_specimen_do_not_reach_its_own_prediction(finished, tmp_path):
    points = SPECIMENS.points
    is_first = points.specimen_indices == 0
    altered = replace(SPECIMENS, points=replace(points, target=points.target * (1 + is_first)))
    before, after = finished[0].prediction, run_outer_folds(tmp_path, altered)[0].prediction
    np.testing.assert_array_equal(before.bounds[:, is_first], after.bounds[:, is_first])
    assert not np.allclose(before.bounds, after.bounds)


def test_resuming_trains_only_what_is_missing(finished):
    expected, paths = finished
    trial_files = read_trial_files(paths[0])
    (paths[1] / "ensemble.npz").unlink()
    (paths[1] / "trials/00001.npz").unlink()
    assert run_outer_folds(paths[0].parent)[0].compute_summary() == expected.compute_summary()
    assert read_trial_files(paths[0]) == trial_files


@pytest.mark.parametrize(
    ("count", "options", "message"),
    [
        (2, {"outer_folds": None}, "needs 3 specimens"),
        (5, {"outer_folds": 6}, "more than the 5"),
        (5, {"measured_points": 12}, "no point to score"),
        (5, {"folds": ["S9"]}, "none of the specimens"),
        (5, {"folds": ["S1"]}, "name more"),
    ],
)
def test_impossible_split_is_rejected_before_any_work(tmp_path, count, options, message):
    with pytest.raises(InputError, match=message):
        run_outer_folds(tmp_path, simulate(count, seed=0), **options)
    assert not list(tmp_path.iterdir())


def test_measured_points_condition_each_specimen_as_predict_does(finished):
    result, paths = run_outer_folds(finished[1][0].parent, measured_points=2)
    table, summary = pd.DataFrame(result.to_columns()), result.compute_summary()
    is_known = table.groupby("specimen").cumcount() < 2
    assert table.conditioned_lower.isna().equals(is_known)

    query = pd.DataFrame(to_columns(SPECIMENS))[table.outer_fold == 1]
    study = kappa_tune.open_study(paths[0])
    expected = kappa_tune.predict(study, query, measurements=query[is_known[query.index]])
    expected, actual = expected.set_index(query.index), table.dropna().query("outer_fold == 1")
    np.testing.assert_allclose(actual.conditioned_upper, expected.upper[actual.index], rtol=1e-5)
    for name, column in ("conditioned", "conditioned_predicted"), ("unconditioned", "predicted"):
        errors = (table[column] / table.measured - 1)[~is_known].abs()
        assert getattr(summary, f"{name}_mape") == pytest.approx(100 * errors.mean())
