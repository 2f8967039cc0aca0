import numpy as np
import pytest
from scipy.optimize import approx_fprime

from kappa_tune.data.example import simulate
from kappa_tune.models.gaussian_process import Kernel
from kappa_tune.training.gaussian_process import compute_leave_one_out_loss
from tests.support.models import build_specimens, compute_mape, fit_model, predict_points

RNG = np.random.default_rng(0)
FEATURES = RNG.normal(0, 0.4, (8, 3))[[0, *range(8)]]  # the first two are replicates
SCORES = RNG.normal(size=(9, 2))
PARAMETERS = np.array([0.7, 3, 0.5, 0.05, 0.5, 1, 2])


def compute_loss(log_parameters):
    return compute_leave_one_out_loss(Kernel.from_array(np.exp(log_parameters)), FEATURES, SCORES)


def test_loss_matches_refitting_without_each_specimen():
    kernel = Kernel.from_array(PARAMETERS)
    covariance = kernel.compute_terms(FEATURES, FEATURES).covariance
    covariance += kernel.specimen_variance * np.eye(9)
    errors = []
    for index in range(9):
        others = np.delete(np.arange(9), index)
        dual_scores = np.linalg.solve(covariance[np.ix_(others, others)], SCORES[others])
        errors.append(np.linalg.norm(SCORES[index] - covariance[index, others] @ dual_scores))
    assert compute_loss(np.log(PARAMETERS))[0] == pytest.approx(9 * np.log(sum(errors)), abs=0.01)


def test_loss_gradient_matches_finite_differences():
    expected = approx_fprime(np.log(PARAMETERS), lambda point: compute_loss(point)[0], 1e-3)
    np.testing.assert_allclose(compute_loss(np.log(PARAMETERS))[1], expected, atol=3e-3)


def test_kernel_scales_down_irrelevant_inputs():
    scales = fit_model("gaussian_process", simulate(100, seed=0)).kernel.feature_scales
    assert scales[:2].min() > 1.5 * scales[2:].max()


def test_specimen_variance_follows_scatter_between_specimens():
    low, high = (
        fit_model("gaussian_process", simulate(100, seed=0, specimen_scatter=scatter)).kernel
        for scatter in (0, 0.2)
    )
    assert high.specimen_variance > 3 * low.specimen_variance


def test_model_continues_trend_beyond_training_range():
    def compute_target(values, temperature_K):
        return np.exp(0.1 * values[:, 0]) * 300 / temperature_K

    training_data = build_specimens([2, 3, 4, 5, 6], [300, 400, 500], compute_target)
    query = build_specimens([7], [300, 400, 500], compute_target)
    # The nearest training specimen's MAPE is 9.5%.
    assert compute_mape(fit_model("gaussian_process", training_data), query) < 3


def test_fractions_have_diminishing_effect():
    training_data = build_specimens([0, 0.04], [300], lambda values, _: 2 - 25 * values[:, 0])
    query = build_specimens([0.0126], [300], lambda *_: 1)
    # 0.0126 is halfway after the power of 0.6, so the prediction is the geometric mean.
    predicted = predict_points(fit_model("gaussian_process", training_data), query)
    np.testing.assert_allclose(predicted, np.sqrt(2), rtol=0.01)


def test_large_training_set_is_subsampled():
    model = fit_model("gaussian_process", simulate(200, seed=0), max_specimens=50)
    assert model.training_features.shape == (50, 4)
    assert compute_mape(model, simulate(50, seed=1, specimen_scatter=0)) < 5
