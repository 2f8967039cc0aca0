"""How far from the training data a prediction lies.

A point is extrapolated if an input or the temperature is outside its training range, or if its gap
is large. The gap is the distance to the nearest measured curve, jointly over the inputs and the
temperature, each as a fraction of its range. It is taken from the nearest point within all ranges,
so it measures only what the ranges miss: a new combination of familiar values.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kappa_tune.arrays import Bools, Floats, Ints, select_spaced_indices
from kappa_tune.data.features import (
    FRACTION_TOLERANCE,
    ROUNDING_TOLERANCE,
    RangeScaler,
    encode_features,
    find_fraction_inputs,
    get_feature_input_indices,
)
from kappa_tune.data.metrics import compute_point_weights
from kappa_tune.data.neighbors import find_neighbors
from kappa_tune.data.specimens import Specimens
from kappa_tune.models.axis import TemperatureAxis

# A curve changes more over the temperature range than over the range of a typical input.
_TEMPERATURE_WEIGHT = 2.0
# A gap is large if it exceeds all of: this multiple of the median out-of-fold gap, this quantile
# of those gaps, and this floor.
_GAP_MEDIAN_MULTIPLE, _GAP_QUANTILE, _MIN_LARGE_GAP = 1.5, 0.85, 1 / 3
_NEIGHBOR_COUNT = 32
_MAX_COMPARED_COUNT = 10_000  # training specimens; the search takes time for each


@dataclass(frozen=True)
class ExtrapolationDistance:
    """Every array has shape [P]. An excess is a fraction of the training range, and 0 inside it."""

    input_excess: Floats  # of the input that is farthest out
    farthest_input: NDArray[np.object_]  # its name, or those of any inputs that are unseen
    temperature_excess: Floats
    input_gap: Floats  # to the nearest training specimen, at any temperature
    gap: Floats
    max_gap: Floats  # above which a gap is large
    training_sd: Floats  # of the latent target, over all training points

    @property
    def gap_sd(self) -> Floats:
        """The error of the latent target that a large gap adds, which tends to `training_sd`."""
        return np.asarray(self.training_sd * (1 - self.max_gap / self.gap.clip(1e-12)).clip(0))

    @property
    def is_extrapolated(self) -> Bools:
        return (self.input_excess + self.temperature_excess > 0) | (self.gap > self.max_gap)

    def describe_causes(self) -> NDArray[np.object_]:
        """Return why each point [P] is extrapolated; empty for one that is not."""
        has_input, has_temperature = self.input_excess > 0, self.temperature_excess > 0
        causes = np.full(len(self.gap), "", dtype=object)
        causes[self.gap > self.max_gap] = "temperature for these inputs"
        causes[self.input_gap > self.max_gap] = "combination of inputs"
        causes[has_temperature] = "temperature"
        causes[has_input] = self.farthest_input[has_input]
        causes[has_input & has_temperature] += "; temperature"
        return causes


def measure_distance(
    training_data: Specimens,
    query: Specimens,
    max_gap: float | None,
    unseen_inputs: Mapping[str, Bools] = {},
) -> ExtrapolationDistance:
    """Measure the points of `query`.

    Args:
        training_data: The specimens that the model was trained on.
        query: The specimens to predict.
        max_gap: The largest gap that is not extrapolation, from `estimate_max_gap`. With None,
            as in a study of format 1, only the ranges count.
        unseen_inputs: For each column that the training data lacks, such as a new dopant, which
            specimens [S] of `query` have any of it. They are a whole range outside the data.
    """
    features = encode_features(training_data.values, training_data.inputs)
    scaler, rows = RangeScaler.fit(features), query.points.specimen_indices
    scaled = scaler.transform(encode_features(query.values, query.inputs))
    names = [query.inputs[i].name for i in get_feature_input_indices(query.inputs)]
    excesses: list[Floats | Bools] = [_compute_excess(scaled)]
    unseen_names = np.full(len(query), "", dtype=object)
    if max_gap is not None:
        excesses += [*unseen_inputs.values(), _compute_sum_excess(training_data, query)]
        names += [*unseen_inputs, "sum of fractions"]
        for name, has_input in unseen_inputs.items():
            separators = np.where(unseen_names[has_input], "; ", "").astype(object)
            unseen_names[has_input] += separators + name
    excess = np.column_stack(excesses)
    farthest_inputs = np.array(names, dtype=object)[excess.argmax(axis=1)]

    axis = TemperatureAxis.from_specimens(training_data)
    coordinates = axis.to_coordinates(query.points.temperature_K)
    compared = select_spaced_indices(len(training_data), _MAX_COMPARED_COUNT)
    neighbors, input_gaps = find_neighbors(
        scaler.transform(features[compared]),
        scaled.clip(0, 1),
        _NEIGHBOR_COUNT,
    )
    ranges = axis.to_coordinates(training_data.temperature_ranges_K[compared])
    return ExtrapolationDistance(
        input_excess=excess.max(axis=1)[rows],
        farthest_input=np.where(unseen_names, unseen_names, farthest_inputs)[rows],
        temperature_excess=_compute_excess(coordinates),
        input_gap=input_gaps[rows, 0],
        gap=_compute_gaps(neighbors, input_gaps, ranges, rows, coordinates.clip(0, 1)),
        max_gap=np.broadcast_to(max_gap or np.inf, len(rows)),
        training_sd=np.broadcast_to(training_data.relative_latent.std(), len(rows)),
    )


def estimate_max_gap(out_of_fold_gaps: Floats, specimen_indices: Ints) -> float:
    """Return the largest gap that the out-of-fold points [P] make ordinary."""
    weights, levels = compute_point_weights(specimen_indices), [0.5, _GAP_QUANTILE]
    median, quantile = np.quantile(out_of_fold_gaps, levels, weights=weights, method="inverted_cdf")
    return float(max(_GAP_MEDIAN_MULTIPLE * median, quantile + ROUNDING_TOLERANCE, _MIN_LARGE_GAP))


def _compute_excess(coordinates: Floats) -> Floats:
    excess = np.maximum(-coordinates, coordinates - 1)
    return np.where(excess > ROUNDING_TOLERANCE, excess, 0.0)


def _compute_sum_excess(training_data: Specimens, query: Specimens) -> Floats:
    """Return how far [S] fractions are from the sum that they always have in the training data."""
    indices = find_fraction_inputs(training_data.values, training_data.inputs)
    if not len(indices):
        return np.zeros(len(query))
    fractions = training_data.values[:, indices]
    expected_sum = fractions.sum(axis=1).mean()
    deviations = np.abs(query.values[:, indices].sum(axis=1) - expected_sum)
    is_different = deviations > FRACTION_TOLERANCE * expected_sum
    return np.where(is_different, deviations / np.ptp(fractions, axis=0).max(), 0.0)


def _compute_gaps(
    neighbors: Ints, input_gaps: Floats, ranges: Floats, rows: Ints, coordinates: Floats
) -> Floats:
    """Return the distance [P] of each point to the nearest curve among its specimen's neighbors."""
    gaps, points = np.full(len(rows), np.inf), np.arange(len(rows))
    for rank in range(neighbors.shape[1]):
        # Neighbors are sorted, so a point is done once the inputs alone are farther than its gap.
        points = points[gaps[points] > input_gaps[rows[points], rank]]
        low, high = ranges[neighbors[rows[points], rank]].T
        temperature_gaps = np.maximum(low - coordinates[points], coordinates[points] - high)
        joint = np.hypot(
            input_gaps[rows[points], rank], _TEMPERATURE_WEIGHT * temperature_gaps.clip(0)
        )
        gaps[points] = np.minimum(gaps[points], joint)
    return gaps
