import numpy as np
import pytest

from kappa_tune.data.example import simulate
from kappa_tune.models.curve_completion import fit_completed_curves
from tests.support.models import build_specimens, compute_mape, fit_model, predict_points

SPECIMENS = simulate(30, seed=0)


@pytest.mark.parametrize("specimen_count", [30, 60])
def test_training_specimen_reaches_its_own_leaf_in_every_tree(specimen_count):
    specimens = simulate(specimen_count, seed=0)
    model = fit_model("extra_trees", specimens)
    curves = fit_completed_curves(specimens, 24, features=model.warp.transform(specimens.values))
    actual = model.predict_coefficients(specimens.values)
    np.testing.assert_allclose(actual, curves.coefficients, atol=1e-4)


@pytest.mark.parametrize(("specimen_count", "expected_latent"), [(30, 0.05 * 3), (31, 0)])
def test_large_forest_ignores_leaf_that_few_trees_reach(specimen_count, expected_latent):
    training_data = build_specimens(
        np.arange(specimen_count) + 1, [300], lambda values, _: np.exp(3 * (values[:, 0] == 16))
    )
    model = fit_model("extra_trees", training_data, tree_count=1000)
    predicted = predict_points(model, build_specimens([15.05], [300], lambda *_: 1))
    np.testing.assert_allclose(np.log(predicted), expected_latent, atol=0.05)


def test_replicates_share_a_leaf_with_their_mean_curve():
    specimens = build_specimens([2, 2, 3], [300], lambda *_: np.array([1, 4, 8]))
    predicted = predict_points(fit_model("extra_trees", specimens), specimens)
    np.testing.assert_allclose(predicted, [2, 2, 8], rtol=0.02)


def test_forest_interpolates_between_neighbors_and_is_constant_beyond():
    training_data = build_specimens([2, 4], [300], lambda values, _: np.exp(values[:, 0]))
    query = build_specimens([0, 2.5, 3, 3.5, 9], [300], lambda *_: 1)
    predicted = predict_points(fit_model("extra_trees", training_data, tree_count=400), query)
    np.testing.assert_allclose(np.log(predicted), [2, 2.5, 3, 3.5, 4], atol=0.15)


def test_seed_changes_splits():
    first, second = (fit_model("extra_trees", SPECIMENS, seed=seed) for seed in (0, 1))
    assert not np.array_equal(first.split_thresholds, second.split_thresholds)


def test_large_training_set_has_bounded_size():
    model = fit_model("extra_trees", simulate(6000, seed=0, points=2), basis_size=4)
    assert len(model.leaf_coefficients) == 5000
    assert sum(array.nbytes for array in model.to_arrays().values()) < 2.5e6
    assert compute_mape(model, simulate(50, seed=1, specimen_scatter=0)) < 5
