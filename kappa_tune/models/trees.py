"""A forest of regression trees whose leaves are whole curves, as plain arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kappa_tune.arrays import Arrays, Floats, Ints
from kappa_tune.models.axis import TemperatureAxis
from kappa_tune.models.warping import FeatureWarp
from kappa_tune.settings.hyperparameters import ExtraTreesHyperparameters

# Specimens predicted at a time: few enough for the traversal to stay in the processor's cache.
_CHUNK_SIZE = 512
_MAX_SMALL_FOREST_LEAF_COUNT = 30
# Of a large forest's trees, at each end. Among many materials, some trees reach the leaf of an
# unrelated one. In a small series, the mean of all trees is what interpolates between neighbors.
_TRIMMED_FRACTION = 0.15


def is_large_forest(leaf_count: int) -> bool:
    return leaf_count > _MAX_SMALL_FOREST_LEAF_COUNT


@dataclass(frozen=True)
class ExtraTreesModel:
    """A `FittedModel`. No tree splits on temperature, so a predicted curve has no steps.

    The splits of all trees share one set of arrays. A node reference `r` is the index of a split
    if it is not negative, and otherwise denotes the row `~r` of `leaf_coefficients`.
    """

    axis: TemperatureAxis
    warp: FeatureWarp
    roots: Ints  # [trees] node references
    split_features: Ints  # [splits]
    split_thresholds: Floats  # [splits]
    split_children: Ints  # [splits, 2] node references: up to the threshold, and above it
    leaf_coefficients: Floats  # [distinct leaves, K] sorted by the curves' level

    def predict_coefficients(self, features: Floats) -> Floats:
        """Return the mean of the trees' curves, which in a large forest is trimmed by level."""
        is_large, tree_count = is_large_forest(len(self.leaf_coefficients)), len(self.roots)
        trimmed_count = int(_TRIMMED_FRACTION * tree_count) if is_large else 0
        coefficients = np.empty((len(features), self.leaf_coefficients.shape[1]))
        for start in range(0, len(features), _CHUNK_SIZE):
            rows = slice(start, start + _CHUNK_SIZE)
            leaves = self._find_leaves(self.warp.transform(features[rows]))
            if trimmed_count:
                leaves = np.sort(leaves, axis=0)[trimmed_count:-trimmed_count]
            total = sum(self.leaf_coefficients.take(row, axis=0) for row in leaves)
            coefficients[rows] = total / len(leaves)
        return coefficients

    def _find_leaves(self, warped_features: Floats) -> Ints:
        """Return the row [trees, N] of `leaf_coefficients` that each tree gives each specimen."""
        row_count, feature_count = warped_features.shape
        nodes = np.repeat(self.roots, row_count)
        row_offsets = np.tile(np.arange(row_count) * feature_count, len(self.roots))
        active = np.flatnonzero(nodes >= 0)
        while active.size:
            splits = nodes.take(active).astype(np.intp)
            values = warped_features.take(row_offsets.take(active) + self.split_features[splits])
            is_above = values > self.split_thresholds.take(splits)
            nodes[active] = children = self.split_children.take(2 * splits + is_above)
            active = active.compress(children >= 0)
        return ~nodes.reshape(len(self.roots), row_count)

    def to_arrays(self) -> Arrays:
        return {
            **self.axis.to_arrays(),
            **self.warp.to_arrays(),
            "roots": self.roots,
            "split_features": self.split_features,
            "split_thresholds": self.split_thresholds,
            "split_children": self.split_children,
            "leaf_coefficients": self.leaf_coefficients,
        }

    @classmethod
    def from_arrays(cls, config: ExtraTreesHyperparameters, arrays: Arrays) -> Self:
        return cls(
            TemperatureAxis.from_arrays(arrays),
            FeatureWarp.from_arrays(arrays),
            arrays["roots"],
            arrays["split_features"],
            arrays["split_thresholds"],
            arrays["split_children"],
            arrays["leaf_coefficients"],
        )
