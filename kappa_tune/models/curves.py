"""How a model's coefficients become a curve.

Curves are latent: they hold the encoded target, usually its logarithm, less any reference model's.
In the sine basis, the coefficients are a level, a slope and the amplitudes of sine waves. The
paper's `grid` head instead gives the decoded value at each node of the grid.
"""

from functools import lru_cache

import numpy as np

from kappa_tune.arrays import Floats, Ints
from kappa_tune.data.target import TargetSpec
from kappa_tune.models.axis import GRID_POINT_COUNT, TemperatureAxis
from kappa_tune.settings.hyperparameters import CurveBasis

# The grid head can predict a value of the wrong sign, which has no logarithm.
MIN_GRID_MAGNITUDE = 1e-6


def evaluate_sine_basis(coordinates: Floats, size: int) -> Floats:
    """Return the basis functions [P, size] at coordinates [P] on a temperature axis.

    The waves have no curvature at 0 and 1, so each continues smoothly as a straight line.
    """
    clipped = np.clip(coordinates, 0, 1)[:, None]
    frequency = np.pi * np.arange(1, size - 1)
    overshoot = coordinates[:, None] - clipped
    waves = np.sin(frequency * clipped) + overshoot * frequency * np.cos(frequency * clipped)
    return np.column_stack([np.ones_like(coordinates), 2 * coordinates - 1, waves])


def compute_roughness(size: int) -> Floats:
    """Return each basis function's integrated squared curvature [size], over the first wave's."""
    return np.concatenate([[0.0, 0.0], np.arange(1.0, size - 1) ** 4])


@lru_cache(maxsize=32)
def build_sma_matrix(window: int) -> Floats:
    """Return the matrix [T, T] for which `curves @ matrix` is the simple moving average.

    An even `window` takes half of each outermost node, and near the ends the window shrinks on both
    sides. Either way it stays centered, so a straight line is unchanged.
    """
    nodes = np.arange(GRID_POINT_COUNT)
    half_width = np.minimum(window / 2, np.minimum(nodes, nodes[::-1]) + 0.5)
    weights = np.clip(half_width + 0.5 - np.abs(nodes[:, None] - nodes), 0, 1)
    matrix: Floats = weights / weights.sum(axis=0)
    return matrix


def decode_curves(
    coefficients: Floats,
    basis: CurveBasis,
    model_axis: TemperatureAxis,
    study_axis: TemperatureAxis,
    target: TargetSpec,
    nodes: Ints | slice = slice(None),
) -> Floats:
    """Return smoothed latent curves [..., nodes] on the grid of `study_axis`.

    Args:
        coefficients: A model's predictions [..., K].
        basis: What they mean, and the smoothing to apply.
        model_axis: The axis that the model was trained on, which in a fold may be shorter.
        study_axis: The axis of all the study's specimens.
        target: Encodes the values of a `grid` head.
        nodes: The grid nodes to evaluate.
    """
    curves = coefficients @ _build_decoder(basis, model_axis, study_axis)[:, nodes]
    if basis.size or not target.is_logarithmic:
        return curves
    sign = 1 if target.transform == "log" else -1
    return target.encode_values(sign * np.maximum(sign * curves, MIN_GRID_MAGNITUDE))


@lru_cache(maxsize=128)
def _build_decoder(
    basis: CurveBasis, model_axis: TemperatureAxis, study_axis: TemperatureAxis
) -> Floats:
    """Return the matrix [K, T] that takes coefficients to the grid and smooths them there."""
    grid_K = study_axis.build_grid_K()
    if basis.size:
        on_grid = evaluate_sine_basis(model_axis.to_coordinates(grid_K), basis.size).T
    else:
        identity, rows = np.eye(GRID_POINT_COUNT)[:, None], np.zeros(GRID_POINT_COUNT, int)
        on_grid = model_axis.build_stencil(grid_K).interpolate_curves(identity, rows)
    return on_grid @ build_sma_matrix(basis.sma_window)
