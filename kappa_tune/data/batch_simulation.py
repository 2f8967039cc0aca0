"""Simulated specimens that come in batches, for tests and benchmarks of the group error."""

from dataclasses import replace

import numpy as np

from kappa_tune.data.example import compute_true_conductivity, simulate
from kappa_tune.data.specimens import Specimens


def simulate_batches(
    batch_count: int,
    batch_size: int,
    *,
    seed: int,
    batch_scatter: float = 0.12,
    input_scatter: float | None = 0.0,
) -> Specimens:
    """Return specimens as from `simulate`, labeled with their batch, which shifts their level.

    Args:
        batch_count: The number of batches, whose names no other seed has.
        batch_size: The number of specimens in each.
        seed: Seeds every random sample.
        batch_scatter: The standard deviation of log k between batches with the same inputs.
        input_scatter: That of the inputs within a batch, or None for independent inputs.
    """
    specimens = simulate(batch_count * batch_size, seed=seed, points=6, specimen_scatter=0.015)
    rng, points = np.random.default_rng([seed, 1]), specimens.points
    batches, values = np.arange(len(specimens)) // batch_size, specimens.values
    if input_scatter is not None:
        values = rng.normal(values[batches * batch_size], input_scatter)
    old_truth, new_truth = (
        compute_true_conductivity(v[points.specimen_indices], points.temperature_K)
        for v in (specimens.values, values)
    )
    effects = rng.lognormal(0, batch_scatter, batch_count)[batches[points.specimen_indices]]
    return replace(
        specimens,
        values=values,
        points=replace(points, target=points.target / old_truth * new_truth * effects),
        group_column="batch",
        groups=tuple(f"B{seed}-{batch + 1}" for batch in batches),
    )
