"""Array types, and the letters that docstrings use for their axes.

S specimens, H held-out specimens, I inputs, P points, T temperatures, F folds, M members,
N rows to predict, D features (inputs after one-hot encoding), K curve coefficients, B batch rows.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Arrays = Mapping[str, NDArray[Any]]
Column = Sequence[Any] | NDArray[Any]  # of an output table


def select_spaced_indices(total_count: int, max_count: int) -> Ints:
    """Return at most `max_count` indices, evenly spaced from 0 to `total_count` - 1."""
    return np.linspace(0, total_count - 1, min(total_count, max_count)).round().astype(int)


def sample_indices(total_count: int, max_count: int, rng: np.random.Generator) -> Ints:
    """Return at most `max_count` distinct random indices below `total_count`, sorted."""
    return np.sort(rng.permutation(total_count)[:max_count])
