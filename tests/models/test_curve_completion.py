import numpy as np
import pytest

from kappa_tune.models import curve_completion
from kappa_tune.models.curve_completion import fit_completed_curves
from kappa_tune.models.curves import evaluate_sine_basis
from kappa_tune.models.warping import FeatureWarp
from tests.support.models import build_specimens, compute_mape, fit_model, predict_points

FULL_RANGE_K = np.arange(300, 901, 50)


def compute_target(values, temperature_K):
    return np.exp(-values[:, 0]) * (300 / temperature_K + 0.2)


@pytest.mark.parametrize("family", ["gaussian_process", "extra_trees"])
def test_unmeasured_range_has_shape_of_other_curves(family):
    """The highest curves start at higher temperatures, which must not appear as a peak."""
    temperatures_K = [FULL_RANGE_K[4:8], FULL_RANGE_K[3:], *[FULL_RANGE_K] * 4]
    training_data = build_specimens([0, 0.5, 1, 1.2, 1.4, 1.6], temperatures_K, compute_target)
    model = fit_model(family, training_data)
    query = build_specimens([0], np.arange(300, 901, 5), compute_target)
    assert (np.diff(predict_points(model, query)) < 0).all()
    assert compute_mape(model, query) < 3


@pytest.mark.parametrize("family", ["gaussian_process", "extra_trees"])
def test_unmeasured_range_follows_inputs_where_measured_range_is_uninformative(family):
    """As in a pure metal, the input matters only when cold, where one specimen has no points."""

    def compute_converging_target(values, temperature_K):
        return np.exp(values[:, 0] * np.maximum(1 - temperature_K / 700, 0) ** 2 * 3)

    temperatures_K = [*[FULL_RANGE_K] * 5, FULL_RANGE_K[8:], FULL_RANGE_K]
    training_data = build_specimens(np.arange(7) / 3, temperatures_K, compute_converging_target)
    query = build_specimens([5 / 3], FULL_RANGE_K, compute_converging_target)
    assert compute_mape(fit_model(family, training_data), query) < 5


@pytest.mark.parametrize("seed", range(5))
def test_random_ranges_are_completed(seed):
    rng = np.random.default_rng(seed)
    values = rng.uniform(0, 2, 8)
    temperatures_K = [FULL_RANGE_K[start : start + 6] for start in rng.permutation(8)]
    curves = fit_completed_curves(build_specimens(values, temperatures_K, compute_target), 24)
    basis = evaluate_sine_basis(curves.axis.to_coordinates(FULL_RANGE_K), 24)
    expected = np.log(build_specimens(values, FULL_RANGE_K, compute_target).points.target)
    assert np.abs((curves.coefficients @ basis.T).ravel() - expected).mean() < 0.05


@pytest.mark.parametrize("seed", range(10))
def test_feature_prior_does_not_oscillate_on_three_specimens(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    temperatures_K = [FULL_RANGE_K[start : start + 2] for start in rng.integers(11, size=3)]
    specimens = build_specimens([0, 1, 2], temperatures_K, lambda _, t: rng.uniform(1, 2, len(t)))
    features = FeatureWarp.fit(specimens.values, 1.0).transform(specimens.values)
    actual = fit_completed_curves(specimens, 24, features=features).coefficients
    monkeypatch.setattr(curve_completion, "_SMOOTHER_ITERATION_COUNT", 16)
    expected = fit_completed_curves(specimens, 24, features=features).coefficients
    np.testing.assert_allclose(actual, expected, atol=0.02)


def test_target_unit_changes_only_level():
    original, scaled = (
        fit_completed_curves(
            build_specimens([0, 1, 2], FULL_RANGE_K, lambda *a, f=factor: f * compute_target(*a)),
            24,
        ).coefficients
        for factor in (1, 1e6)
    )
    np.testing.assert_allclose(scaled, original + np.log(1e6) * np.eye(24)[0], atol=1e-4)
