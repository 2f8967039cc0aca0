"""Distances and nearest neighbors among specimens."""

import numpy as np

from kappa_tune.arrays import Floats, Ints

_MAX_BLOCK_SIZE = 1 << 22  # distances held at a time


def compute_distances(left: Floats, right: Floats, dot_product: Floats) -> Floats:
    """Return the Euclidean distances [N, S] of rows [N, D] and [S, D], given `left @ right.T`."""
    squares = (left**2).sum(axis=1)[:, None] + (right**2).sum(axis=1) - 2 * dot_product
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def find_neighbors(known: Floats, queries: Floats, count: int) -> tuple[Ints, Floats]:
    """Return the rows of `known` [S, D] that are nearest to each row of `queries` [N, D].

    Returns:
        Their indices and Euclidean distances, each [N, min(count, S)], the nearest first.
    """
    count = min(count, len(known))
    indices, distances = np.empty((len(queries), count), int), np.empty((len(queries), count))
    known_norms, block_rows = (known**2).sum(axis=1), _MAX_BLOCK_SIZE // len(known) + 1
    for start in range(0, len(queries), block_rows):
        rows = slice(start, start + block_rows)
        partial_squares = known_norms - 2 * queries[rows] @ known.T
        nearest = np.argpartition(partial_squares, count - 1, axis=1)[:, :count]
        squares = np.take_along_axis(partial_squares, nearest, axis=1)
        order = np.argsort(squares, axis=1, kind="stable")
        indices[rows] = np.take_along_axis(nearest, order, axis=1)
        squares = np.sort(squares, axis=1) + (queries[rows] ** 2).sum(axis=1, keepdims=True)
        distances[rows] = np.sqrt(squares.clip(min=0))
    return indices, distances
