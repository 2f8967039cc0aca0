"""Which specimens to predict are the study's own, so that scoring them would flatter it."""

from dataclasses import replace

import numpy as np

from kappa_tune.arrays import Bools, Ints
from kappa_tune.data.features import RangeScaler, encode_features
from kappa_tune.data.neighbors import find_neighbors
from kappa_tune.data.specimens import Points, Specimens

_TOLERANCE = 5e-4  # relative: a table that was saved again may be rounded, or in other units
_MAX_REPLICATE_COUNT = 32
_MAX_COMPARED_POINT_COUNT = 16
_SPECIMEN_KEY_STEP = 2000.0  # exceeds the range of the logarithm of a float


def match_training_specimens(training_data: Specimens, query: Specimens) -> Ints:
    """Return for each specimen [S] of `query` the index of the training specimen that it is, or -1.

    Under any name, it is one if the inputs agree and most of its measured points were trained on.
    """
    features = encode_features(training_data.values, training_data.inputs)
    scaler, matches = RangeScaler.fit(features), np.full(len(query), -1)
    points = query.points.take(np.flatnonzero(~np.isnan(query.points.target)))
    points = points.take(np.argsort(points.specimen_indices, kind="stable"))
    measured, starts, counts = np.unique(
        points.specimen_indices, return_index=True, return_counts=True
    )
    scaled = scaler.transform(encode_features(query.values[measured], query.inputs)).clip(-1, 2)
    neighbors, gaps = find_neighbors(scaler.transform(features), scaled, _MAX_REPLICATE_COUNT)
    rows, ranks = np.nonzero(gaps < 10 * _TOLERANCE)  # a pair of specimens each
    candidates = neighbors[rows, ranks]
    compared_counts = np.minimum(counts[rows], _MAX_COMPARED_POINT_COUNT)
    pair_indices, offsets = np.nonzero(
        np.arange(_MAX_COMPARED_POINT_COUNT) < compared_counts[:, None]
    )
    compared = points.take(starts[rows[pair_indices]] + offsets)
    is_trained = _find_trained_points(
        training_data.points, replace(compared, specimen_indices=candidates[pair_indices])
    )
    is_match = 2 * np.bincount(pair_indices, is_trained, len(rows)) > compared_counts
    matches[measured[rows[is_match]]] = candidates[is_match]
    return matches


def _find_trained_points(trained: Points, points: Points) -> Bools:
    """Return which `points` [P] equal one of the sorted `trained` points of their specimen."""
    trained_keys, keys = (
        _SPECIMEN_KEY_STEP * each.specimen_indices + np.log(each.temperature_K)
        for each in (trained, points)
    )
    rows, ends = np.searchsorted(trained_keys, [keys - _TOLERANCE, keys + _TOLERANCE])
    is_found, active = np.zeros(len(points), bool), np.flatnonzero(rows < ends)
    while active.size:  # over the trained points at each point's temperature
        targets = trained.target[rows[active]]
        is_found[active] = np.isclose(points.target[active], targets, _TOLERANCE, atol=0)
        rows[active] += 1
        active = active[~is_found[active] & (rows[active] < ends[active])]
    return is_found
