"""The temperature axis, and the grid on which curves are smoothed and stored."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kappa_tune.arrays import Arrays, Floats, Ints
from kappa_tune.data.specimens import Specimens

GRID_POINT_COUNT = 301
# Beyond the grid a curve follows its slope over this many end intervals; one would be noisy.
_END_INTERVAL_COUNT = 10


@dataclass(frozen=True)
class TemperatureAxis:
    """Maps a temperature range onto [0, 1]: in log T if it spans a decade, else in T."""

    low_K: float
    high_K: float

    @classmethod
    def from_specimens(cls, specimens: Specimens, indices: Ints | slice = slice(None)) -> Self:
        """Return the axis that spans the points of the specimens at `indices`."""
        ranges = specimens.temperature_ranges_K[indices]
        low, high = float(ranges.min()), float(ranges.max())
        return cls(low, high if high > low else low + 1)

    def to_arrays(self) -> Arrays:
        return {"axis": np.array([self.low_K, self.high_K])}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(*arrays["axis"].tolist())

    @property
    def is_log(self) -> bool:
        return self.high_K > 10 * self.low_K

    def to_coordinates(self, temperature_K: Floats) -> Floats:
        if self.is_log:
            scaled: Floats = np.log(temperature_K / self.low_K) / np.log(self.high_K / self.low_K)
            return scaled
        return (temperature_K - self.low_K) / (self.high_K - self.low_K)

    def build_grid_K(self, point_count: int = GRID_POINT_COUNT) -> Floats:
        return (np.geomspace if self.is_log else np.linspace)(self.low_K, self.high_K, point_count)

    def build_stencil(self, temperature_K: Floats) -> "Stencil":
        last_node = GRID_POINT_COUNT - 1
        coordinates = self.to_coordinates(temperature_K) * last_node
        left = np.clip(np.floor(coordinates), 0, last_node - 1).astype(int)
        right = np.where(coordinates < 0, _END_INTERVAL_COUNT, left + 1)
        left = np.where(coordinates > last_node, last_node - _END_INTERVAL_COUNT, left)
        return Stencil(left, right, (coordinates - left) / (right - left))


@dataclass(frozen=True)
class Stencil:
    """For each of P temperatures, the two grid nodes whose straight line gives the value there."""

    left: Ints
    right: Ints
    right_weight: Floats  # outside [0, 1] beyond the grid

    def interpolate_curves(self, curves: Floats, rows: Ints) -> Floats:
        """Return values [..., P] of curves [..., N, nodes], each from the curve of its row [P]."""
        left, right = curves[..., rows, self.left], curves[..., rows, self.right]
        return left + self.right_weight * (right - left)

    def drop_unused_nodes(self) -> tuple[Ints, "Stencil"]:
        """Return the nodes in use, and this stencil for curves that have only those."""
        nodes, indices = np.unique(np.stack([self.left, self.right]), return_inverse=True)
        return nodes, Stencil(indices[0], indices[1], self.right_weight)
