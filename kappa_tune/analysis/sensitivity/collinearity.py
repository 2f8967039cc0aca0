"""Collinear inputs, whose effects no method can separate. Outputs call them tied."""

from dataclasses import dataclass

import numpy as np

from kappa_tune.arrays import Bools, Floats, Ints
from kappa_tune.data.features import (
    apply_logs,
    encode_features,
    find_fraction_inputs,
    find_log_columns,
    get_feature_input_indices,
)
from kappa_tune.data.specimens import Specimens

MIN_COLLINEAR_CORRELATION = 0.95


@dataclass(frozen=True)
class CollinearGroup:
    """Inputs that are swept, ranked and tested as one. Most groups have a single input."""

    indices: Ints  # increasing
    representative: int  # the input that the others follow in a sweep
    signs: Floats  # for each of `indices`, -1 if it falls as the representative rises, else 1


def find_collinear_groups(specimens: Specimens) -> list[CollinearGroup]:
    """Partition the inputs into groups that are highly correlated, directly or through others.

    The representative is the input with the most categories or, among numeric inputs, the one
    that correlates most with the rest of its group.
    """
    input_indices = np.array(get_feature_input_indices(specimens.inputs))
    values = apply_logs(specimens.values, find_log_inputs(specimens))
    feature_correlations = _compute_correlations(encode_features(values, specimens.inputs))
    labels = np.arange(len(specimens.inputs))
    is_collinear = np.abs(feature_correlations) >= MIN_COLLINEAR_CORRELATION
    for input_index, row in zip(input_indices, is_collinear, strict=True):
        linked_labels = labels[[input_index, *input_indices[row]]]
        labels[np.isin(labels, linked_labels)] = linked_labels.min()

    correlations = _compute_correlations(values)
    category_counts = [len(spec.categories) for spec in specimens.inputs]
    groups = []
    for label in np.unique(labels):
        indices = np.flatnonzero(labels == label)
        centrality = np.abs(correlations[np.ix_(indices, indices)]).sum(axis=1).round(9)
        representative = indices[np.lexsort((-centrality, -np.take(category_counts, indices)))[0]]
        signs = np.where(correlations[representative, indices] < 0, -1.0, 1.0)
        groups.append(CollinearGroup(indices, int(representative), signs))
    return groups


def find_log_inputs(specimens: Specimens) -> Bools:
    """Return which inputs [I] to analyze in logarithms: those that span decades evenly.

    A uniform input with one value near zero spans decades too, but its logarithm is more skewed.
    Fractions stay linear, so that their sum stays constant.
    """
    values = specimens.values
    is_log = find_log_columns(values) & [not spec.categories for spec in specimens.inputs]
    is_log[find_fraction_inputs(values, specimens.inputs)] = False
    skewness, log_skewness = (
        np.abs((standardize_columns(columns) ** 3).mean(axis=0))
        for columns in (values[:, is_log], np.log(values[:, is_log]))
    )
    is_log[is_log] = log_skewness < skewness
    return is_log


def standardize_columns(columns: Floats) -> Floats:
    """Return the z-scores of columns [N, D]. A constant column gives 0."""
    sd = np.where(np.ptp(columns, axis=0) > 0, columns.std(axis=0), np.inf)
    return np.asarray((columns - columns.mean(axis=0)) / sd)


def _compute_correlations(columns: Floats) -> Floats:
    standardized = standardize_columns(columns)
    return standardized.T @ standardized / len(columns)
