"""The Gaussian process baseline: a Matérn 3/2 kernel with a length scale for each column.

It is scikit-learn's `GaussianProcessRegressor` with the kernel
`ConstantKernel() * Matern(length_scales, nu=1.5) + WhiteKernel()`. That class builds a [P, P, D]
array for each gradient, which two matrix products replace here.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.optimize import minimize

from kappa_tune.arrays import Floats
from kappa_tune.data.neighbors import compute_distances

_VARIANCE_BOUNDS = (1e-5, 1e5)
_LENGTH_SCALE_BOUNDS = (1e-2, 1e3)
_NOISE_VARIANCE_BOUNDS = (1e-6, 1.0)
_INITIAL_NOISE_VARIANCE = 1e-2


def fit_matern_kernel(columns: Floats, values: Floats, max_evaluations: int) -> Floats:
    """Maximize the marginal likelihood of standardized values [P] at standardized columns [P, D].

    Returns:
        The logarithms [D + 2] of the variance, the length scales and the noise variance.
    """
    column_count = columns.shape[1]
    optimum = minimize(
        compute_negative_log_likelihood,
        np.log([1, *[np.sqrt(column_count)] * column_count, _INITIAL_NOISE_VARIANCE]),
        args=(columns, values),
        jac=True,
        method="L-BFGS-B",
        bounds=np.log(
            [_VARIANCE_BOUNDS, *[_LENGTH_SCALE_BOUNDS] * column_count, _NOISE_VARIANCE_BOUNDS]
        ),
        options={"maxfun": max_evaluations},
    )
    return np.asarray(optimum.x)


def fit_matern_posterior(
    log_parameters: Floats, columns: Floats, values: Floats
) -> Callable[[Floats], Floats]:
    """Return the posterior mean, as a function from columns [N, D] to values [N]."""
    covariance = _compute_covariance(log_parameters, columns, columns)[0]
    covariance[np.diag_indices_from(covariance)] += np.exp(log_parameters[-1])
    dual_values: Floats = cho_solve(cho_factor(covariance, overwrite_a=True), values)
    return lambda query: _compute_covariance(log_parameters, query, columns)[0] @ dual_values


def compute_negative_log_likelihood(
    log_parameters: Floats, columns: Floats, values: Floats
) -> tuple[float, Floats]:
    """Return it up to a constant, and its gradient (Rasmussen and Williams 2006, section 5.4.1)."""
    noise_variance = np.exp(log_parameters[-1])
    signal, decay = _compute_covariance(log_parameters, columns, columns)
    cholesky, error_code = lapack.dpotrf(signal + noise_variance * np.eye(len(values)), lower=True)
    if error_code:
        return np.inf, np.zeros_like(log_parameters)
    precision = lapack.dpotri(cholesky, lower=True)[0]
    precision += np.tril(precision, -1).T
    dual_values = cho_solve((cholesky, True), values)
    loss = values @ dual_values / 2 + np.log(cholesky.diagonal()).sum()

    covariance_gradient = (precision - np.outer(dual_values, dual_values)) / 2
    pair_weights = covariance_gradient * decay
    scaled = columns / np.exp(log_parameters[1:-1])
    # The sum over pairs of 3 · weight · (difference in a column)².
    length_gradient = 6 * (
        pair_weights.sum(axis=1) @ scaled**2 - (scaled * (pair_weights @ scaled)).sum(axis=0)
    )
    variance_gradient = np.vdot(covariance_gradient, signal)
    noise_gradient = noise_variance * np.trace(covariance_gradient)
    return loss, np.concatenate([[variance_gradient], length_gradient, [noise_gradient]])


def _compute_covariance(
    log_parameters: Floats, left_columns: Floats, right_columns: Floats
) -> tuple[Floats, Floats]:
    """Return the covariance [N, P] without noise, and its factor `variance · exp(-√3 r)`."""
    scales = np.sqrt(3) / np.exp(log_parameters[1:-1])
    left, right = left_columns * scales, right_columns * scales
    distance = compute_distances(left, right, left @ right.T)
    decay = np.exp(log_parameters[0] - distance)
    return (1 + distance) * decay, decay
