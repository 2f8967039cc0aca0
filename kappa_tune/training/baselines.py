"""The models that a user would try first, scored on the same folds as the ensemble.

Each regresses the latent target on the standardized features and temperature, with a row for each
point. A positive column that spans over two decades is replaced by its logarithm.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeRegressor

from kappa_tune.arrays import Floats, Ints, sample_indices
from kappa_tune.data.features import apply_logs, encode_features, find_log_columns
from kappa_tune.data.folds import Fold, get_held_out_indices
from kappa_tune.data.metrics import compute_point_weights, compute_specimen_errors
from kappa_tune.data.specimens import Specimens
from kappa_tune.training.matern_regression import fit_matern_kernel, fit_matern_posterior
from kappa_tune.training.trees import fit_tree

_MAX_FOLD_COUNT = 30  # more folds are merged into this many
_PREDICTION_CHUNK_SIZE = 2048

_RIDGE_PENALTIES = np.logspace(-3, 5, 17)
_MAX_RIDGE_FOLD_COUNT = 12
_MIN_TREE_COUNT, _MAX_TREE_COUNT = 20, 200
_MIN_TREE_COLUMN_COUNT = 20  # a tree on fewer columns takes about as long as on this many
_MAX_KERNEL_POINTS = 400
_MAX_KERNEL_EVALUATIONS = 1000


@dataclass(frozen=True)
class BaselineLimits:
    """Bounds on each fold's work, which keep the baselines to a small part of a search's time."""

    max_values: int = 2_000_000  # training points × columns; more points are subsampled
    max_tree_points: int = 10_000
    max_forest_values: int = 14_000_000  # trees × points × columns; large tables get fewer trees
    max_kernel_values: int = 6_000_000  # evaluations of the marginal likelihood × points²
    max_posterior_points: int = 3000  # that the Gaussian process is conditioned on


class _TrainingPoints(NamedTuple):
    columns: Floats  # [P, D + 1] standardized; the last is temperature
    latent: Floats  # [P]
    specimen_indices: Ints  # [P]

    def sample_points(self, max_count: int) -> "_TrainingPoints":
        rows = sample_indices(len(self.latent), max_count, np.random.default_rng(0))
        return _TrainingPoints(self.columns[rows], self.latent[rows], self.specimen_indices[rows])


_Predictor = Callable[[Floats], Floats]  # from standardized columns [P, D + 1] to latent values [P]


def score_baselines(
    specimens: Specimens, folds: Sequence[Fold], limits: BaselineLimits
) -> dict[str, Floats]:
    """Return each baseline's out-of-fold error [H] on each held-out specimen, by its name."""
    rows = get_held_out_indices(folds)
    return {
        name: compute_specimen_errors(predicted, specimens)[rows]
        for name, predicted in predict_baselines(specimens, folds, limits).items()
    }


def predict_baselines(
    specimens: Specimens, folds: Sequence[Fold], limits: BaselineLimits
) -> dict[str, Floats]:
    """Return each baseline's predictions [P], which are out of fold for held-out specimens."""
    points = specimens.points
    features = encode_features(specimens.values, specimens.inputs)
    latent = specimens.relative_latent

    def build_columns(rows: Ints) -> Floats:
        point_features = features[points.specimen_indices[rows]]
        return np.column_stack([point_features, points.temperature_K[rows]])

    predictions = {name: np.zeros(len(points)) for name in _BASELINE_FITTERS}
    max_point_count = limits.max_values // (features.shape[1] + 1)
    for first_fold in range(min(len(folds), _MAX_FOLD_COUNT)):
        held_out_indices = get_held_out_indices(folds[first_fold::_MAX_FOLD_COUNT])
        is_held_out = np.isin(points.specimen_indices, held_out_indices)
        rows, held_out_rows = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
        rows = rows[sample_indices(len(rows), max_point_count, np.random.default_rng(0))]
        columns = build_columns(rows)
        is_log, scaler = find_log_columns(columns), StandardScaler()
        columns = scaler.fit_transform(apply_logs(columns, is_log))
        scale = specimens.take(np.unique(points.specimen_indices[rows])).latent_scale
        training = _TrainingPoints(columns, latent[rows] / scale, points.specimen_indices[rows])
        predictors = {name: fit(training, limits) for name, fit in _BASELINE_FITTERS.items()}
        for start in range(0, len(held_out_rows), _PREDICTION_CHUNK_SIZE):
            chunk = held_out_rows[start : start + _PREDICTION_CHUNK_SIZE]
            query_columns = scaler.transform(apply_logs(build_columns(chunk), is_log))
            for name, predict_latent in predictors.items():
                predictions[name][chunk] = scale * predict_latent(query_columns)

    if specimens.reference:
        predictions["reference"] = np.zeros(len(points))
    return {
        name: specimens.target.decode_values(values + specimens.latent_reference)
        for name, values in predictions.items()
    }


def _fit_mean_curve(training: _TrainingPoints, _: BaselineLimits) -> _Predictor:
    temperature = training.columns[:, -1]
    degree = min(3, len(np.unique(temperature)) - 1)
    polynomial = np.linalg.lstsq(np.vander(temperature, degree + 1), training.latent)[0]
    return lambda columns: np.asarray(np.polyval(polynomial, columns[:, -1]))


def _fit_ridge(training: _TrainingPoints, _: BaselineLimits) -> _Predictor:
    """Select the penalty by leaving out specimens; a specimen's points are not independent."""
    columns, latent, specimen_indices = training
    specimen_ranks = np.unique(specimen_indices, return_inverse=True)[1]
    fold_indices = specimen_ranks % _MAX_RIDGE_FOLD_COUNT
    best_index = 0
    if fold_indices.any():
        residuals = np.empty((len(latent), len(_RIDGE_PENALTIES)))
        for fold_index in np.unique(fold_indices):
            is_held_out = fold_indices == fold_index
            slopes, intercepts = _solve_ridge_path(columns[~is_held_out], latent[~is_held_out])
            predicted = columns[is_held_out] @ slopes + intercepts
            residuals[is_held_out] = predicted - latent[is_held_out, None]
        best_index = int(np.argmin(compute_point_weights(specimen_indices) @ residuals**2))
    slopes, intercepts = _solve_ridge_path(columns, latent)
    return lambda query_columns: query_columns @ slopes[:, best_index] + intercepts[best_index]


def _solve_ridge_path(columns: Floats, latent: Floats) -> tuple[Floats, Floats]:
    """Return the slopes [columns, penalties] and intercepts [penalties], from one decomposition."""
    column_means = columns.mean(axis=0)
    centered = columns - column_means
    eigenvalues, eigenvectors = np.linalg.eigh(centered.T @ centered)
    projections = (latent - latent.mean()) @ centered @ eigenvectors
    slopes = eigenvectors @ (projections[:, None] / (eigenvalues[:, None] + _RIDGE_PENALTIES))
    return slopes, latent.mean() - column_means @ slopes


def _fit_extra_trees(training: _TrainingPoints, limits: BaselineLimits) -> _Predictor:
    """Grow the trees of scikit-learn's `ExtraTreesRegressor(random_state=0)`."""
    columns, latent, _ = training.sample_points(limits.max_tree_points)
    value_count = len(columns) * max(columns.shape[1], _MIN_TREE_COLUMN_COUNT)
    tree_count = np.clip(limits.max_forest_values // value_count, _MIN_TREE_COUNT, _MAX_TREE_COUNT)
    seeds = np.random.RandomState(0).randint(np.iinfo(np.int32).max, size=tree_count)
    features = columns.astype(np.float32)
    trees = [fit_tree(ExtraTreeRegressor(random_state=seed), features, latent) for seed in seeds]

    def predict_latent(query_columns: Floats) -> Floats:
        query_features = query_columns.astype(np.float32)
        return np.asarray(np.mean([tree.predict(query_features)[:, 0] for tree in trees], axis=0))

    return predict_latent


def _fit_gaussian_process(training: _TrainingPoints, limits: BaselineLimits) -> _Predictor:
    mean, sd = training.latent.mean(), training.latent.std() or 1.0
    columns, latent, _ = training.sample_points(_MAX_KERNEL_POINTS)
    max_evaluations = min(limits.max_kernel_values // len(latent) ** 2, _MAX_KERNEL_EVALUATIONS)
    kernel = fit_matern_kernel(columns, (latent - mean) / sd, max_evaluations)
    columns, latent, _ = training.sample_points(limits.max_posterior_points)
    predict_standardized = fit_matern_posterior(kernel, columns, (latent - mean) / sd)
    return lambda query_columns: mean + sd * predict_standardized(query_columns)


_BASELINE_FITTERS: dict[str, Callable[[_TrainingPoints, BaselineLimits], _Predictor]] = {
    "mean_curve": _fit_mean_curve,
    "ridge": _fit_ridge,
    "extra_trees": _fit_extra_trees,
    "gaussian_process": _fit_gaussian_process,
}
