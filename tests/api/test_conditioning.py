"""`predict(..., measurements=)`. benchmarks/accuracy.py measures the gain on real curves."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import kappa_tune
from kappa_tune import InputError
from kappa_tune.data.example import simulate
from kappa_tune.tabular.csv_writer import to_columns
from tests.support.studies import search_table

INPUTS = ["specimen", "level", "slope", "idle_1", "idle_2"]
OPTIONS = {"points": 6, "specimen_scatter": 0.1, "point_scatter": 0.005}
NEW = pd.DataFrame(to_columns(simulate(300, seed=1, **OPTIONS)))
QUERY = NEW[INPUTS].drop_duplicates().head(2).assign(specimen=["A", "B"])
TEMPERATURES = [300, 400, 800]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    specimens = simulate(30, seed=0, **OPTIONS)
    return search_table(tmp_path_factory.mktemp("study"), specimens, models=["gaussian_process"])


def predict_query(study, measurements=None, query=QUERY):
    return kappa_tune.predict(study, query, temperatures=TEMPERATURES, measurements=measurements)


def make_points(conductivity, temperature=300, **columns):
    points = {"specimen": "A", "temperature_K": temperature, "conductivity_W_mK": conductivity}
    return pd.DataFrame(points | columns, index=range(np.size(conductivity)))


@pytest.mark.parametrize("count", [1, 2, 3])
def test_measured_points_lower_the_error_and_the_interval_still_holds(study, count):
    is_known = NEW.groupby("specimen").cumcount() < count
    before = kappa_tune.predict(study, NEW)[~is_known]
    after = kappa_tune.predict(study, NEW, measurements=NEW[is_known])[~is_known]
    errors = [(table.predicted / table.measured - 1).abs().mean() for table in (before, after)]
    assert errors[1] < 0.5 * errors[0]
    assert 0.82 < after.measured.between(after.lower, after.upper).mean() < 0.98


def test_interval_is_narrow_at_the_point_and_opens_with_distance(study):
    before = predict_query(study)
    after = predict_query(study, make_points(1.1 * before.predicted[0]))
    widths = np.log(after.upper / after.lower)
    assert after.predicted[0] == pytest.approx(1.1 * before.predicted[0], rel=0.003)
    assert widths[0] < widths[1] < widths[2] < np.log(before.upper / before.lower)[2]
    pd.testing.assert_frame_equal(after[3:], before[3:])  # B was not measured


def test_uncertain_point_moves_the_curve_less_and_leaves_it_wider(study):
    prior = predict_query(study).predicted[0]
    exact, rough = (
        predict_query(study, make_points(1.1 * prior, conductivity_sd=sd * prior))
        for sd in (0, 0.15)
    )
    assert prior < rough.predicted[0] < 1.06 * prior < exact.predicted[0]
    assert rough.upper[0] / rough.lower[0] > 1.1 * exact.upper[0] / exact.lower[0]


def test_repeated_and_numerous_points_are_averaged(study):
    prior = predict_query(study).predicted[0]
    after = predict_query(study, make_points(prior * np.tile([1.04, 1.06], 1000)))
    assert after.predicted[0] == pytest.approx(1.05 * prior, rel=0.003)


@pytest.mark.parametrize(("factor", "has_warning"), [(1.1, False), (0.01, True), (10, True)])
def test_improbable_point_is_named(study, caplog, factor, has_warning):
    predict_query(study, make_points(factor * predict_query(study).predicted[0]))
    assert ('improbable under the prediction: "A" at 300 K' in caplog.text) == has_warning


def test_every_layout_gives_the_same_prediction(study, tmp_path):
    expected = predict_query(study, make_points([9, 10], [300, 400]))
    (tmp_path / "curves").mkdir()
    files = {
        "wide.csv": "Sample,k at 300 K (W/mK),k at 400 K (W/mK)\na,9,10\n",
        "units.csv": "Sample;T (°C);k (W/cm K)\nA;26,85;0,09\nA;126,85;0,10\n",
        "curves/A.csv": "T (K),k (W/mK)\n400,10\n300,9\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for name in *files, "curves":
        pd.testing.assert_frame_equal(predict_query(study, tmp_path / name), expected)


def test_own_specimen_is_extended_beyond_its_measured_range(study):
    own = pd.DataFrame(to_columns(study.ensemble.training_data.take(np.array([0]))))
    cold, hottest = own[own.temperature_K < 650], own.conductivity_W_mK.iloc[-1]
    predicted = kappa_tune.predict(study, temperatures=[800], measurements=cold).iloc[0]
    assert predicted.lower < hottest < predicted.upper < 1.15 * predicted.lower


def test_measured_values_among_the_specimens_only_score(study, caplog):
    measured = NEW.head(6)
    unmeasured = kappa_tune.predict(study, measured.drop(columns="conductivity_W_mK"))
    assert "only scored" not in caplog.text
    assert kappa_tune.predict(study, measured).predicted.equals(unmeasured.predicted)
    assert "only scored; `measurements`" in caplog.text


@pytest.mark.parametrize(
    ("measurements", "message"),
    [
        (make_points(9, specimen="C"), '"C" is none of the specimens to predict'),
        (make_points(np.nan), "no specimen to predict has a measured point"),
        (make_points(-1), "not positive"),
        (make_points(9).drop(columns="specimen"), "specimen"),
    ],
)
def test_invalid_measurements_are_rejected(study, measurements, message):
    with pytest.raises(InputError, match=message):
        predict_query(study, measurements)


@pytest.mark.parametrize(("count", "points"), [(3, 4), (6, 1)])
def test_study_too_small_to_calibrate_still_updates_the_curve(tmp_path, count, points):
    specimens = simulate(count, seed=0, points=points)
    study = search_table(tmp_path, replace(specimens, provenance=None), models=["extra_trees"])
    assert predict_query(study, make_points(9)).predicted[0] == pytest.approx(9, rel=0.02)
