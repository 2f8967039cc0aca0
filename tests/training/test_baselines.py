from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kappa_tune.data.example import simulate
from kappa_tune.data.features import apply_logs, find_log_columns
from kappa_tune.data.folds import Fold, make_folds
from kappa_tune.training.baselines import BaselineLimits, predict_baselines, score_baselines
from kappa_tune.training.matern_regression import (
    compute_negative_log_likelihood,
    fit_matern_posterior,
)
from tests.support.models import build_specimens

SPECIMENS = simulate(12, seed=0, points=5)
FOLDS = make_folds(SPECIMENS, names=None, kfold=3, seed=0)
SMALL_LIMITS = BaselineLimits(
    max_values=180,
    max_tree_points=30,
    max_forest_values=1,
    max_kernel_values=20_000,
    max_posterior_points=30,
)


@pytest.mark.parametrize("limits", [BaselineLimits(), SMALL_LIMITS], ids=["default", "small"])
def test_baselines_with_inputs_beat_mean_curve(limits):
    mapes = {name: e.mean() for name, e in score_baselines(SPECIMENS, FOLDS, limits).items()}
    assert mapes.pop("mean_curve") > max(mapes.values())
    assert mapes["gaussian_process"] < 10


def test_extra_trees_equal_those_of_scikit_learn():
    points = SPECIMENS.points
    columns = np.column_stack([SPECIMENS.values[points.specimen_indices], points.temperature_K])
    is_held_out = np.isin(points.specimen_indices, FOLDS[0].held_out_indices)
    columns = apply_logs(columns, find_log_columns(columns[~is_held_out]))
    forest = make_pipeline(StandardScaler(), ExtraTreesRegressor(200, random_state=0))
    forest.fit(columns[~is_held_out], SPECIMENS.latent_target[~is_held_out])
    actual = predict_baselines(SPECIMENS, FOLDS[:1], BaselineLimits())["extra_trees"]
    np.testing.assert_allclose(actual[is_held_out], np.exp(forest.predict(columns[is_held_out])))


def test_held_out_specimen_does_not_affect_its_fold():
    points = SPECIMENS.points
    points = replace(points, target=points.target * np.where(points.specimen_indices, 1, 1e-3))
    expected = score_baselines(SPECIMENS, FOLDS, SMALL_LIMITS)
    actual = score_baselines(replace(SPECIMENS, points=points), FOLDS, SMALL_LIMITS)
    (other_indices,) = (
        list(fold.held_out_indices[1:]) for fold in FOLDS if 0 in fold.held_out_indices
    )
    for name in expected:
        np.testing.assert_allclose(actual[name][other_indices], expected[name][other_indices])
        assert actual[name][0] > 10_000


def test_ridge_selects_penalty_by_leaving_out_specimens():
    """The inputs are noise, but they identify each specimen, which leaving out points rewards."""
    rng = np.random.default_rng(0)
    values, levels = rng.uniform(1, 2, (8, 6)), np.repeat(rng.normal(0, 0.2, 8), 10)
    specimens = build_specimens(values, np.linspace(300, 600, 10), lambda *_: np.exp(levels))
    points = specimens.points
    columns = np.column_stack([values[points.specimen_indices], points.temperature_K])
    columns = StandardScaler().fit(columns[10:]).transform(columns)
    grid = {"alpha": np.logspace(-3, 5, 17)}
    search = GridSearchCV(Ridge(), grid, scoring="neg_mean_squared_error", cv=LeaveOneGroupOut())
    search.fit(columns[10:], levels[10:], groups=points.specimen_indices[10:])
    expected = 100 * np.abs(np.exp(search.predict(columns[:10]) - levels[:10]) - 1).mean()

    assert search.best_params_["alpha"] > 1
    actual = score_baselines(specimens, [Fold("a", (0,))], BaselineLimits())["ridge"]
    np.testing.assert_allclose(actual, [expected])


def test_matern_regression_matches_scikit_learn():
    rng = np.random.default_rng(0)
    columns, values, query = rng.normal(size=(30, 3)), rng.normal(size=30), rng.normal(size=(5, 3))
    kernel = ConstantKernel(2) * Matern([0.5, 1, 3], nu=1.5) + WhiteKernel(0.1)
    regressor = GaussianProcessRegressor(kernel, optimizer=None).fit(columns, values)
    likelihood, gradient = regressor.log_marginal_likelihood(kernel.theta, eval_gradient=True)

    loss, loss_gradient = compute_negative_log_likelihood(kernel.theta, columns, values)
    assert loss + len(values) * np.log(2 * np.pi) / 2 == pytest.approx(-likelihood)
    np.testing.assert_allclose(loss_gradient, -gradient, rtol=1e-6)
    predict_values = fit_matern_posterior(kernel.theta, columns, values)
    np.testing.assert_allclose(predict_values(query), regressor.predict(query), rtol=1e-6)


@pytest.mark.parametrize("temperatures_K", [[300], [300, 300], [300, 400, 500]])
def test_baselines_fit_one_training_specimen(temperatures_K):
    specimens = build_specimens([1, 2], temperatures_K, lambda values, _: values[:, 0])
    for errors in score_baselines(specimens, [Fold("a", (1,))], SMALL_LIMITS).values():
        np.testing.assert_allclose(errors, [50])
