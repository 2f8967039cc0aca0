"""One fold's regression targets, computed from its training specimens alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kappa_tune.arrays import Floats, Ints
from kappa_tune.data.metrics import average_by_specimen
from kappa_tune.data.specimens import Specimens
from kappa_tune.models.augmentation import compute_target_noise
from kappa_tune.models.axis import GRID_POINT_COUNT, TemperatureAxis
from kappa_tune.models.curves import compute_roughness, evaluate_sine_basis
from kappa_tune.settings.hyperparameters import MlpHyperparameters

# The mean curve is fitted after removing this fraction of each specimen's level, so that specimens
# with different levels and temperature ranges do not distort its shape.
_REMOVED_LEVEL_FRACTION = 0.8
_MEAN_CURVE_SMOOTHNESS = 1e-4
# `slope_penalty` is divided by the square of the targets' scale: the more the curves differ, the
# less the mean curve says about one of them. This floor on the scale bounds the penalty.
_MIN_SLOPE_PENALTY_SCALE = 0.2
# The basis head's outputs are padded to a multiple of this. XLA's matmul kernels take twice as long
# for 12 columns as for 16.
_OUTPUT_ALIGNMENT = 16


@dataclass(frozen=True)
class Targets:
    """A model's coefficients are `offset + gain * outputs`; the loss is a function of `outputs`.

    A network has at least K outputs. The others are padding, which has no gradient and stays zero.
    """

    offset: Floats  # [K]
    gain: Floats  # [K]
    relative_gain: float  # of the level, as a fraction of the training specimens' `latent_scale`
    noise_sd: Floats  # [S, outputs] of an augmented sample's target, in units of `outputs`
    loss_terms: tuple[Floats, ...]  # each [S, ...]: the per-specimen arguments of the head's loss

    @property
    def output_count(self) -> int:
        return int(self.noise_sd.shape[1])

    def scale_outputs(self, outputs: Floats) -> Floats:
        """Return `gain * outputs` [..., K], without the padding."""
        return self.gain * outputs[..., : len(self.gain)]


@dataclass(frozen=True)
class CurveMoments:
    """The sufficient statistics of each specimen's curve for least squares.

    With B the basis at a specimen's points and y its latent target, these are their means.
    """

    gram: Floats  # [S, K, K] of BᵀB; row 0 is the mean of B, as the first function is 1
    cross: Floats  # [S, K] of Bᵀy
    square: Floats  # [S] of y²
    latent_sd: Floats  # [S] NaN where no uncertainty is provided
    unmeasured_slope_gram: Floats  # [S, K, K] the integral of B′ᵀB′ outside the measured range

    @classmethod
    def from_specimens(cls, specimens: Specimens, axis: TemperatureAxis, basis_size: int) -> Self:
        points, indices = specimens.points, specimens.points.specimen_indices
        basis = evaluate_sine_basis(axis.to_coordinates(points.temperature_K), basis_size)
        latent = specimens.relative_latent
        gram_rows = [average_by_specimen(basis * column[:, None], indices) for column in basis.T]
        return cls(
            np.stack(gram_rows, axis=1),
            average_by_specimen(basis * latent[:, None], indices),
            average_by_specimen(latent**2, indices),
            average_by_specimen(specimens.latent_sd, indices),
            _compute_unmeasured_slope_gram(
                axis.to_coordinates(specimens.temperature_ranges_K), basis_size
            ),
        )

    def select_specimens(self, indices: Ints) -> Self:
        return type(self)(*(array[indices] for array in vars(self).values()))


def build_basis_targets(
    moments: CurveMoments, latent_scale: float, config: MlpHyperparameters
) -> Targets:
    """Return deviations from the mean curve as targets.

    With loss terms (G, b, c) and outputs z, a specimen's squared error is zᵀ G z − 2 bᵀ z + c.
    """
    gram, size = moments.gram, config.basis_size
    mean = _fit_mean_curve(moments)
    cross = moments.cross - gram @ mean
    square = np.maximum(moments.square - (moments.cross + cross) @ mean, 0)
    relative_scale = max(np.sqrt(square).mean() / latent_scale, 1e-3)
    scale = relative_scale * latent_scale
    # Specimens differ most in level, less in slope, and still less at each higher frequency.
    amplitude = np.concatenate([[1, 0.7], 0.7 * np.arange(1.0, size - 1) ** -1.25])
    penalized_gram = gram + np.diag(config.smoothness * compute_roughness(size))
    # Without this term, a specimen's curve outside its measured range drifts to the level of the
    # specimens that were measured there, which creates a peak or a dip.
    slope_weight = config.slope_penalty / max(relative_scale, _MIN_SLOPE_PENALTY_SCALE) ** 2
    penalized_gram += slope_weight * moments.unmeasured_slope_gram
    padding = 0, -size % _OUTPUT_ALIGNMENT
    noise_sd = np.zeros((len(cross), size + padding[1]))
    noise_sd[:, 0] = compute_target_noise(moments.latent_sd / latent_scale, config) / relative_scale
    loss_terms = (
        np.pad(penalized_gram * amplitude * amplitude[:, None], [(0, 0), padding, padding]),
        np.pad(cross * amplitude / scale, [(0, 0), padding]),
        square[:, None] / scale**2,
    )
    return Targets(mean, scale * amplitude, relative_scale, noise_sd, loss_terms)


def build_grid_targets(
    specimens: Specimens, axis: TemperatureAxis, config: MlpHyperparameters
) -> Targets:
    """Return the values at the grid's nodes, with zero weight outside each measured range."""
    points, target, scale = specimens.points, specimens.target, specimens.latent_scale
    coordinates = axis.to_coordinates(points.temperature_K) * (GRID_POINT_COUNT - 1)
    values = target.decode_values(specimens.relative_latent) / scale
    sd = target.compute_slopes(values) * compute_target_noise(specimens.latent_sd / scale, config)
    nodes = np.arange(GRID_POINT_COUNT)
    specimen_starts = np.flatnonzero(np.diff(points.specimen_indices)) + 1
    rows = []
    for indices in np.split(np.arange(len(points)), specimen_starts):
        unique, inverse = np.unique(coordinates[indices], return_inverse=True)
        means = average_by_specimen(np.column_stack([values[indices], sd[indices]]), inverse)
        is_measured = (nodes >= np.floor(unique[0])) & (nodes <= np.ceil(unique[-1]))
        curves = [np.interp(nodes, unique, column) for column in means.T]
        rows.append([*curves, is_measured / is_measured.sum()])
    grid_values, noise_sd, weight = np.swapaxes(rows, 0, 1)
    gain = np.full(GRID_POINT_COUNT, scale)
    return Targets(np.zeros(GRID_POINT_COUNT), gain, 1.0, noise_sd, (weight, grid_values))


def _compute_unmeasured_slope_gram(ranges: Floats, basis_size: int) -> Floats:
    """Integrate B′ᵀB′ [S, K, K] over the parts of [0, 1] outside each coordinate range [S, 2]."""
    interval_count = GRID_POINT_COUNT - 1
    basis = evaluate_sine_basis(np.linspace(0, 1, GRID_POINT_COUNT), basis_size)
    increments = np.diff(basis, axis=0, prepend=basis[:1])
    cumulative = interval_count * np.cumsum(increments[:, :, None] * increments[:, None], axis=0)
    low, high = np.rint(interval_count * np.clip(ranges, 0, 1)).astype(int).T
    integrals: Floats = cumulative[low] + (cumulative[-1] - cumulative[high])
    return integrals


def _fit_mean_curve(moments: CurveMoments) -> Floats:
    """Return the coefficients [K] of the common shape, at the median specimen's level."""
    basis_means, levels = moments.gram[:, 0], moments.cross[:, 0]
    level_weight = _REMOVED_LEVEL_FRACTION * (2 - _REMOVED_LEVEL_FRACTION) / len(levels)
    gram = moments.gram.mean(axis=0) - level_weight * basis_means.T @ basis_means
    cross = moments.cross.mean(axis=0) - level_weight * basis_means.T @ levels
    penalty = np.diag(_MEAN_CURVE_SMOOTHNESS * compute_roughness(len(cross)) + 1e-9)
    mean: Floats = np.linalg.solve(gram + penalty, cross)
    mean[0] += np.median(levels - basis_means @ mean)
    return mean
