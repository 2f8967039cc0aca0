"""Each training specimen's curve over the whole temperature axis, from its own points.

Specimens are measured at different temperatures and over different ranges. A linear mixed-effects
model in the sine basis (James, Hastie and Sugar 2000) gives each one the shape of the others where
it was not measured. The Gaussian process and the trees regress on the completed curves, so for
them the expected shape depends on the specimen's features.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kappa_tune.arrays import Floats, select_spaced_indices
from kappa_tune.data.specimens import Specimens
from kappa_tune.models.axis import TemperatureAxis
from kappa_tune.models.curves import evaluate_sine_basis
from kappa_tune.models.gaussian_process import Kernel

_MAX_POINTS_PER_SPECIMEN = 256
# The points of a dense curve have correlated errors, so they count as no more than this many.
_MAX_EFFECTIVE_POINT_COUNT = 20
_EM_ITERATION_COUNT = 12
_MIN_NOISE_SD = 0.005

# Prior standard deviations of a specimen's deviation from the mean curve, relative to its level's.
_SLOPE_SD = 0.5
_FIRST_WAVE_SD = 0.3
_WAVE_DECAY_EXPONENT = 1.5
# The weight of that prior in the estimated covariance, in specimens.
_PRIOR_SPECIMEN_COUNT = 30
# The mean curve has the same prior, with a level's sd of this many times the sd of all points.
_MEAN_CURVE_SD = 3.0

# Of the regression that gives a specimen's expected curve. Its variance for a specimen is high, as
# the curves that it regresses on are partly estimates too.
_SMOOTHER_SPECIMEN_VARIANCE = 1.0
_SMOOTHER_ITERATION_COUNT = 15
_SMOOTHER_STEP_SIZE = 2 / 3  # of weighted Jacobi iteration; full steps can diverge on 3 specimens
_MAX_SMOOTHER_SPECIMENS = 800  # more are split into blocks, since its time is cubic

_COMPONENT_COUNT = 4


@dataclass(frozen=True)
class CompletedCurves:
    axis: TemperatureAxis
    coefficients: Floats  # [S, K]
    # [S, at most 4] principal component scores. Their Euclidean distance approximates the RMS
    # difference of two curves at the temperatures that were measured, in `latent_scale`s.
    scores: Floats


class _CurvePosterior(NamedTuple):
    """For prior means m [S, K], the posterior means are `data_terms + prior_gains @ m`."""

    coefficients: Floats  # [S, K] with the mean curve as every prior mean
    data_terms: Floats  # [S, K]
    prior_gains: Floats  # [S, K, K]


def fit_completed_curves(
    specimens: Specimens,
    basis_size: int,
    latent: Floats | None = None,
    *,
    features: Floats | None = None,
) -> CompletedCurves:
    """Return the posterior mean curve of each of the training `specimens`, in latent space.

    `latent` [P] replaces the values that models learn. With warped `features` [S, D], a curve's
    prior mean is what the other curves predict for its features, instead of the mean curve.
    """
    axis, scale = TemperatureAxis.from_specimens(specimens), specimens.latent_scale
    latent = specimens.relative_latent if latent is None else latent
    moments, point_counts = _compute_moments(specimens, latent / scale, axis, basis_size)
    posterior = _fit_mixed_model(moments, np.minimum(point_counts, _MAX_EFFECTIVE_POINT_COUNT))
    coefficients = (
        posterior.coefficients if features is None else _apply_feature_prior(posterior, features)
    )

    eigenvalues, eigenvectors = np.linalg.eigh(moments[:, :-1, :-1].mean(axis=0))
    deviations = coefficients - coefficients.mean(axis=0)
    whitened = deviations @ (eigenvectors * np.sqrt(np.maximum(eigenvalues, 0)))
    left_vectors, singular_values, _ = np.linalg.svd(whitened, full_matrices=False)
    scores = (left_vectors * singular_values)[:, :_COMPONENT_COUNT]
    return CompletedCurves(axis, scale * coefficients, scores)


def compute_prior_variances(basis_size: int) -> Floats:
    """Return the variance [K] of each coefficient of a curve's deviation, over its level's."""
    wave_sd = _FIRST_WAVE_SD * np.arange(1.0, basis_size - 1) ** -_WAVE_DECAY_EXPONENT
    return np.square([1, _SLOPE_SD, *wave_sd])


def _compute_moments(
    specimens: Specimens, latent: Floats, axis: TemperatureAxis, basis_size: int
) -> tuple[Floats, Floats]:
    """Return each specimen's mean of z zᵀ [S, K + 1, K + 1], and its number of points [S].

    At a point, z is the K basis functions followed by the latent target.
    """
    points = specimens.points
    coordinates = axis.to_coordinates(points.temperature_K)
    bounds = np.searchsorted(points.specimen_indices, np.arange(len(specimens) + 1))
    point_counts = np.diff(bounds)
    moments = np.empty((len(specimens), basis_size + 1, basis_size + 1))
    for index, point_count in enumerate(point_counts):
        rows = bounds[index] + select_spaced_indices(point_count, _MAX_POINTS_PER_SPECIMEN)
        design = np.column_stack([evaluate_sine_basis(coordinates[rows], basis_size), latent[rows]])
        moments[index] = design.T @ design / len(rows)
    return moments, point_counts.astype(float)


def _apply_feature_prior(posterior: _CurvePosterior, features: Floats) -> Floats:
    """Return coefficients [S, K] whose prior means are their own leave-one-out predictions.

    Those are a Gaussian process's, in closed form (Rasmussen and Williams 2006, equation 5.12).
    """
    coefficients, kernel = posterior.coefficients.copy(), Kernel.from_prior(features.shape[1])
    block_count = -(-len(features) // _MAX_SMOOTHER_SPECIMENS)
    for rows in (slice(start, None, block_count) for start in range(block_count)):
        covariance = kernel.compute_terms(features[rows], features[rows]).covariance
        covariance[np.diag_indices_from(covariance)] += _SMOOTHER_SPECIMEN_VARIANCE
        precision, block = np.linalg.inv(covariance), coefficients[rows]
        for _ in range(_SMOOTHER_ITERATION_COUNT):
            residuals = precision @ (block - block.mean(axis=0)) / precision.diagonal()[:, None]
            prior_terms = np.einsum("sij,sj->si", posterior.prior_gains[rows], block - residuals)
            block += _SMOOTHER_STEP_SIZE * (posterior.data_terms[rows] + prior_terms - block)
    return coefficients


def _fit_mixed_model(moments: Floats, point_counts: Floats) -> _CurvePosterior:
    """Return the posterior of the coefficients, by expectation maximization.

    The model is `coefficients ~ N(mean, covariance)`, with independent noise at each point (Laird
    and Ware 1982). The mean is solved for exactly in each iteration.
    """
    gram, cross, square = moments[:, :-1, :-1], moments[:, :-1, -1], moments[:, -1, -1]
    specimen_count, basis_size = cross.shape
    mean_gram = gram.mean(axis=0)
    prior_variances = compute_prior_variances(basis_size)
    total_variance = max(square.mean() - cross[:, 0].mean() ** 2, _MIN_NOISE_SD**2)
    mean_precision = np.diag(1 / (prior_variances * total_variance * _MEAN_CURVE_SD**2))
    mean_precision[0, 0] = 0  # The level depends on the target's unit, so it has no prior.

    covariance = np.diag(prior_variances * total_variance)
    noise_variance = max(0.05**2 * total_variance, _MIN_NOISE_SD**2)
    for _ in range(_EM_ITERATION_COUNT):
        precision, weights = np.linalg.inv(covariance), point_counts / noise_variance
        posterior_covariances = np.linalg.inv(gram * weights[:, None, None] + precision)
        posterior_covariance_sum = posterior_covariances.sum(axis=0)
        data_terms = np.einsum("sij,sj->si", posterior_covariances, cross * weights[:, None])
        information = specimen_count * precision - precision @ posterior_covariance_sum @ precision
        mean = np.linalg.solve(information + mean_precision, precision @ data_terms.sum(axis=0))
        coefficients: Floats = data_terms + posterior_covariances @ (precision @ mean)

        deviations = coefficients - mean
        scatter = deviations.T @ deviations + posterior_covariance_sum
        # The prior is scaled to the variance that the specimens show at the measured temperatures.
        deviation_variance = max(np.vdot(mean_gram, scatter) / specimen_count, _MIN_NOISE_SD**2)
        prior = prior_variances * deviation_variance / (mean_gram.diagonal() @ prior_variances)
        covariance = scatter + _PRIOR_SPECIMEN_COUNT * np.diag(prior)
        covariance /= specimen_count + _PRIOR_SPECIMEN_COUNT

        fitted_cross = np.einsum("sij,sj->si", gram, coefficients)
        squared_errors = square + ((fitted_cross - 2 * cross) * coefficients).sum(axis=1)
        squared_errors += np.einsum("sij,sij->s", gram, posterior_covariances)
        noise_variance = max(np.average(squared_errors, weights=point_counts), _MIN_NOISE_SD**2)
    return _CurvePosterior(coefficients, data_terms, posterior_covariances @ precision)
