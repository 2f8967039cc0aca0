"""Fit the hierarchical Gaussian process: its kernel, then its posterior mean."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve, inv
from scipy.optimize import minimize

from kappa_tune.arrays import Floats, sample_indices
from kappa_tune.models.gaussian_process import GaussianProcessModel, Kernel
from kappa_tune.settings.hyperparameters import GaussianProcessHyperparameters
from kappa_tune.training.curve_regression import TrainingSet

# The widths of log-normal priors around `Kernel.from_prior`, in the order of `Kernel.to_array`.
_PRIOR_LOG_SDS = (0.7, 0.7, 0.7, 1.0)
_FEATURE_SCALE_LOG_SD = 0.4
# Keeps the kernel matrix well conditioned when the data have no noise.
_MAX_PRIOR_Z_SCORE = 5.0

_MAX_KERNEL_SPECIMENS = 800
_MAX_EVALUATION_COUNT = 12
# Below this fraction of the curves' standard deviation, an error's loss is quadratic.
_LOSS_SMOOTHING = 0.03
# The model stores its training features, 4 bytes each.
_MAX_STORED_FEATURE_VALUES = 600_000


def fit_gaussian_process(
    training_set: TrainingSet, config: GaussianProcessHyperparameters, rng: np.random.Generator
) -> GaussianProcessModel:
    """Return the posterior given the completed curves. `rng` subsamples large training sets."""
    specimen_count, feature_count = training_set.features.shape
    rows = sample_indices(specimen_count, _MAX_KERNEL_SPECIMENS, rng)
    kernel = _fit_kernel(training_set.features[rows], training_set.curves.scores[rows])

    rows = sample_indices(specimen_count, _MAX_STORED_FEATURE_VALUES // feature_count, rng)
    features, coefficients = training_set.features[rows], training_set.curves.coefficients[rows]
    mean_coefficients = coefficients.mean(axis=0)
    deviations = coefficients - mean_coefficients
    covariance = kernel.compute_terms(features, features).covariance
    covariance[np.diag_indices_from(covariance)] += kernel.specimen_variance
    dual_coefficients = np.ascontiguousarray(cho_solve(cho_factor(covariance), deviations))
    return GaussianProcessModel(
        training_set.curves.axis,
        training_set.warp,
        kernel,
        deviations.T @ dual_coefficients / max(len(rows) - 1, 1),
        features,
        mean_coefficients,
        dual_coefficients,
    )


def _fit_kernel(features: Floats, scores: Floats) -> Kernel:
    """Minimize the leave-one-out loss plus the negative log prior, from the prior's median."""
    feature_count = features.shape[1]
    medians = Kernel.from_prior(feature_count).to_array()
    log_sds = np.concatenate([_PRIOR_LOG_SDS, np.full(feature_count, _FEATURE_SCALE_LOG_SD)])
    score_sd = np.sqrt(scores.var(axis=0).sum())
    if score_sd == 0:
        return Kernel.from_array(medians)

    def build_kernel(z_scores: Floats) -> Kernel:
        return Kernel.from_array(medians * np.exp(log_sds * z_scores))

    def compute_objective(z_scores: Floats) -> tuple[float, Floats]:
        kernel = build_kernel(z_scores)
        loss, gradient = compute_leave_one_out_loss(kernel, features, scores / score_sd)
        return loss + float(z_scores @ z_scores) / 2, gradient * log_sds + z_scores

    optimum = minimize(
        compute_objective,
        np.zeros_like(medians),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-_MAX_PRIOR_Z_SCORE, _MAX_PRIOR_Z_SCORE)] * len(medians),
        options={"maxfun": _MAX_EVALUATION_COUNT},
    )
    return build_kernel(optimum.x)


def compute_leave_one_out_loss(
    kernel: Kernel, features: Floats, scores: Floats
) -> tuple[float, Floats]:
    """Return S · log(total absolute leave-one-out error), and its gradient.

    This is a Laplace pseudo-likelihood with its scale profiled out. Unlike the marginal likelihood,
    it is not dominated by the few specimens that no neighbor explains. The errors have a closed
    form (Rasmussen and Williams 2006, equations 5.12 and 5.13).

    Args:
        kernel: The kernel to score.
        features: Warped features [S, D].
        scores: The curves' principal component scores [S, components], of total variance 1.

    Returns:
        The loss, and its gradient [4 + D] with respect to the logarithm of `kernel.to_array()`.
    """
    specimen_count = len(features)
    dot_product, distance, covariance = kernel.compute_terms(features, features)
    covariance[np.diag_indices_from(covariance)] += kernel.specimen_variance
    precision = inv(covariance, assume_a="pos")
    dual_scores = precision @ scores
    residuals = dual_scores / precision.diagonal()[:, None]
    errors = np.sqrt((residuals**2).sum(axis=1) + _LOSS_SMOOTHING**2)
    loss = specimen_count * np.log(errors.sum())

    # Reverse-mode differentiation: each `x_gradient` is that of the loss with respect to `x`.
    error_weights = specimen_count / (errors.sum() * errors * precision.diagonal())
    dual_gradient = residuals * error_weights[:, None]
    weighted_precision = precision * np.sqrt((dual_gradient * residuals).sum(axis=1))
    cross_term = (precision @ dual_gradient) @ dual_scores.T
    covariance_gradient = weighted_precision @ weighted_precision.T
    covariance_gradient -= (cross_term + cross_term.T) / 2

    distance_gradient = -covariance_gradient * np.exp(-distance)
    # The distance between equal features is 0 at any scale, up to rounding.
    pair_weights = distance_gradient / np.where(distance > 1e-6, distance, np.inf)
    pair_weights /= kernel.length_scale**2
    polynomial_slope = kernel.linear_variance + 2 * kernel.quadratic_variance * dot_product
    dot_gradient = covariance_gradient * polynomial_slope - pair_weights
    scaled = features * kernel.feature_scales
    scaled_gradient = 2 * (dot_gradient @ scaled + pair_weights.sum(axis=1)[:, None] * scaled)
    scalar_gradients = [
        -np.vdot(distance_gradient, distance),
        kernel.linear_variance * np.vdot(covariance_gradient, dot_product),
        kernel.quadratic_variance * np.vdot(covariance_gradient, dot_product**2),
        kernel.specimen_variance * np.trace(covariance_gradient),
    ]
    return loss, np.concatenate([scalar_gradients, (scaled_gradient * scaled).sum(axis=0)])
