"""The contract of `ModelTrainer` and `FittedModel`, checked for every registered family."""

import io
import re
from dataclasses import replace

import numpy as np
import pytest

from kappa_tune.data.example import simulate
from kappa_tune.data.folds import Fold
from kappa_tune.data.specimens import Input
from kappa_tune.models.base import MODEL_CLASSES
from kappa_tune.settings.hyperparameters import HYPERPARAMETER_CLASSES
from kappa_tune.storage.schema import MODEL_ARRAY_KEYS
from tests.support.models import (
    build_specimens,
    compute_mape,
    fit_model,
    fit_models,
    predict_points,
)

pytestmark = pytest.mark.parametrize("family", HYPERPARAMETER_CLASSES)

SPECIMENS = simulate(8, seed=1, points=7)
FOLDS = [Fold("a", (0,)), Fold("b", (1, 2)), Fold("c", (5,))]
QUERY_FEATURES = np.random.default_rng(0).uniform(-0.5, 1.5, (20, 4))
TEMPERATURES_K = [300, 400, 500, 600]


def assert_models_equal(actual, expected):
    np.testing.assert_equal(dict(actual.to_arrays()), dict(expected.to_arrays()))


def compute_falling_target(values, temperature_K):
    return (2 + values[:, 0]) * 300 / temperature_K


def test_model_round_trips_through_arrays_without_pickle(family):
    model, config = fit_model(family, SPECIMENS), HYPERPARAMETER_CLASSES[family]()
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **model.to_arrays())
    arrays = dict(np.load(io.BytesIO(buffer.getvalue())))
    assert all(re.fullmatch(MODEL_ARRAY_KEYS[family], key) for key in arrays)

    restored = MODEL_CLASSES[family].from_arrays(config, arrays)
    expected = model.predict_coefficients(QUERY_FEATURES)
    assert expected.shape == (len(QUERY_FEATURES), config.curve_basis.size)
    assert restored.axis == model.axis
    np.testing.assert_array_equal(restored.predict_coefficients(QUERY_FEATURES), expected)


def test_fit_is_deterministic(family):
    assert_models_equal(fit_model(family, SPECIMENS, seed=7), fit_model(family, SPECIMENS, seed=7))


def test_held_out_specimen_does_not_affect_model(family):
    points, values = SPECIMENS.points, SPECIMENS.values.copy()
    values[0] = 1e6
    factor = np.where(points.specimen_indices == 0, 50, 1)
    points = replace(
        points, target=points.target * factor, temperature_K=points.temperature_K * factor
    )
    (actual,) = fit_models(family, replace(SPECIMENS, values=values, points=points), FOLDS[:1])
    assert_models_equal(actual, fit_models(family, SPECIMENS, FOLDS[:1])[0])


def test_model_is_independent_of_other_folds_in_call(family):
    actual = fit_models(family, SPECIMENS, FOLDS)[1].predict_coefficients(QUERY_FEATURES)
    expected = fit_models(family, SPECIMENS, FOLDS[1:2])[0].predict_coefficients(QUERY_FEATURES)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_prediction_is_independent_of_other_query_rows(family):
    model = fit_model(family, SPECIMENS)
    actual = model.predict_coefficients(np.tile(QUERY_FEATURES, (1000, 1)))
    expected = np.tile(model.predict_coefficients(QUERY_FEATURES), (1000, 1))
    np.testing.assert_allclose(actual, expected, atol=1e-5)
    assert model.predict_coefficients(QUERY_FEATURES[:0]).shape == (0, actual.shape[1])


def test_model_learns_simulated_truth(family):
    """The mean curve's MAPE is 29% here."""
    truth = simulate(100, seed=3, specimen_scatter=0, point_scatter=0)
    assert compute_mape(fit_model(family, simulate(40, seed=2)), truth) < 8


def test_distant_query_has_bounded_prediction(family):
    query = build_specimens([[1e12] * 4, [-1e12] * 4], TEMPERATURES_K, lambda *_: 1)
    ratios = predict_points(fit_model(family, SPECIMENS), query) / SPECIMENS.points.target.mean()
    assert np.abs(np.log10(ratios)).max() < 1.5


def test_model_learns_ratio_to_reference(family):
    points = replace(SPECIMENS.points, reference=SPECIMENS.points.target / 2)
    specimens = replace(SPECIMENS, points=points, reference="model")
    np.testing.assert_allclose(predict_points(fit_model(family, specimens), specimens), 2, 0.01)


DEGENERATE_TABLES = {
    "one_specimen": build_specimens([1], TEMPERATURES_K, compute_falling_target),
    "one_point": build_specimens([1], [300], compute_falling_target),
    "two_specimens": build_specimens([0, 1], TEMPERATURES_K, compute_falling_target),
    "one_temperature": build_specimens([0, 1, 2, 3], [300], compute_falling_target),
    "one_point_each": build_specimens([1] * 3, [[300], [400], [500]], compute_falling_target),
    "repeated_temperatures": build_specimens([0, 1], [300, 300, 600, 600], compute_falling_target),
    "constant_inputs": build_specimens([[1, 0]] * 3, TEMPERATURES_K, compute_falling_target),
    "replicates": build_specimens([0, 0, 1, 1], TEMPERATURES_K, compute_falling_target),
    "constant_target": build_specimens([0, 1, 2], TEMPERATURES_K, lambda *_: 5),
    "temperature_decades": build_specimens([0, 1], [1, 10, 100, 1000], compute_falling_target),
    "input_decades": build_specimens([1e18, 1e21], [300], lambda x, _: np.log10(x[:, 0])),
    "categorical_input": replace(
        build_specimens([0, 1, 2], TEMPERATURES_K, compute_falling_target),
        inputs=(Input("grade", categories=("a", "b", "c", "unused")),),
    ),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("table", DEGENERATE_TABLES)
def test_model_fits_degenerate_table(family, table):
    specimens = DEGENERATE_TABLES[table]
    assert compute_mape(fit_model(family, specimens), specimens) < 5
