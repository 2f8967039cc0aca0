"""The false-positive rate and the power of `significant`, by seeded simulation.

    python -m benchmarks.significance [--repeats N] [--tables DIRECTORY]

With --tables, each measured table in DIRECTORY gets two random inputs instead. No search runs,
because the test depends on the data alone.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from kappa_tune.analysis.sensitivity.collinearity import find_collinear_groups
from kappa_tune.analysis.sensitivity.significance import SIGNIFICANCE_LEVEL, compute_p_values
from kappa_tune.arrays import Bools, Floats
from kappa_tune.data.example import compute_true_conductivity, simulate
from kappa_tune.data.specimens import Input, Specimens
from kappa_tune.settings.read_options import ReadOptions
from kappa_tune.tabular import read_specimens

SPECIMEN_COUNTS = 7, 15, 50
BATCH_SIZE = 3
Random = np.random.Generator


def build_specimens(values: Floats, random: Random, log_offsets: Floats | float = 0) -> Specimens:
    """Return `simulate`'s specimens at these inputs [S, I], of which the first two have effects."""
    base = simulate(len(values), seed=int(random.integers(2**32)))
    indices, temperature_K = base.points.specimen_indices, base.points.temperature_K
    target = base.points.target * np.exp(np.broadcast_to(log_offsets, len(values))[indices])
    target *= compute_true_conductivity(values[indices], temperature_K)
    target /= compute_true_conductivity(base.values[indices], temperature_K)
    return replace(
        base,
        inputs=tuple(Input(f"x{i}") for i in range(values.shape[1])),
        values=values,
        values_sd=np.full_like(values, np.nan),
        points=replace(base.points, target=target),
    )


def simulate_independent(count: int, random: Random) -> Specimens:
    return build_specimens(random.random((count, 4)), random)


def simulate_noisy(count: int, random: Random) -> Specimens:
    """Heavy-tailed scatter of whole curves, as large as half the effect of the level."""
    return build_specimens(random.random((count, 4)), random, 0.1 * random.standard_t(3, count))


def simulate_many_inputs(count: int, random: Random) -> Specimens:
    return build_specimens(random.random((count, 12)), random)


def simulate_correlated(count: int, random: Random) -> Specimens:
    """Each irrelevant input correlates with a real one at 0.8."""
    values = random.random((count, 4))
    values[:, 2:] = 0.8 * values[:, :2] + 0.6 * values[:, 2:]
    return build_specimens(values, random)


def simulate_correlated_noisy(count: int, random: Random) -> Specimens:
    values = simulate_correlated(count, random).values
    return build_specimens(values, random, random.normal(0, 0.3, count))


def simulate_u_shaped(count: int, random: Random) -> Specimens:
    """As `simulate_correlated`, but the level has a minimum and no linear trend."""
    values = simulate_correlated(count, random).values
    level = values[:, 0] - 0.5
    return build_specimens(values, random, 4 * level**2 - level)


def simulate_categorical(count: int, random: Random) -> Specimens:
    """The irrelevant inputs have 2 and 4 categories, and the first depends on the level."""
    values = random.random((count, 4))
    values[:, 2:] = np.column_stack([values[:, 0] + values[:, 2] > 1, np.floor(4 * values[:, 3])])
    specimens = build_specimens(values, random)
    categorical = Input("x2", categories=tuple("ab")), Input("x3", categories=tuple("abcd"))
    return replace(specimens, inputs=(*specimens.inputs[:2], *categorical))


def simulate_fractions(count: int, random: Random) -> Specimens:
    """Five fractions that sum to 1."""
    return build_specimens(random.dirichlet(np.ones(5), count), random)


def simulate_replicates(count: int, random: Random) -> Specimens:
    """`count` sets of replicates, which share their inputs and a random offset."""
    values = np.repeat(random.random((count, 4)), BATCH_SIZE, axis=0)
    return build_specimens(values, random, np.repeat(random.normal(0, 0.1, count), BATCH_SIZE))


def simulate_unlabeled_batches(count: int, random: Random) -> Specimens:
    """`count` batches with a random offset. One real and one irrelevant input vary within each."""
    values = np.repeat(random.random((count, 4)), BATCH_SIZE, axis=0)
    values[:, 1::2] = random.random((len(values), 2))
    return build_specimens(values, random, np.repeat(random.normal(0, 0.1, count), BATCH_SIZE))


def simulate_batches(count: int, random: Random) -> Specimens:
    groups = tuple(str(i // BATCH_SIZE) for i in range(count * BATCH_SIZE))
    return replace(simulate_unlabeled_batches(count, random), group_column="batch", groups=groups)


SCENARIOS: list[Callable[[int, Random], Specimens]] = [
    simulate_independent,
    simulate_noisy,
    simulate_many_inputs,
    simulate_correlated,
    simulate_correlated_noisy,
    simulate_u_shaped,
    simulate_categorical,
    simulate_fractions,
    simulate_replicates,
    simulate_batches,
    simulate_unlabeled_batches,
]


def find_significant_inputs(specimens: Specimens) -> Bools:
    groups = find_collinear_groups(specimens)
    is_significant = np.zeros(len(specimens.inputs), bool)
    for group, p_value in zip(groups, compute_p_values(specimens, groups), strict=True):
        is_significant[group.indices] = p_value <= SIGNIFICANCE_LEVEL
    return is_significant


def measure_scenarios(repeat_count: int) -> pd.DataFrame:
    """Return the percentage of inputs that pass, by scenario, sample size and kind of input."""
    rates: dict[str, dict[tuple[str, int], float]] = {}
    for scenario in SCENARIOS:
        row = rates[scenario.__name__.removeprefix("simulate_")] = {}
        for count in SPECIMEN_COUNTS:
            tables = (
                scenario(count, np.random.default_rng([count, s])) for s in range(repeat_count)
            )
            level, slope, *irrelevant = 100 * np.mean([*map(find_significant_inputs, tables)], 0)
            row["irrelevant", count] = float(np.mean(irrelevant))
            row["level", count], row["slope", count] = level, slope
    return pd.DataFrame(rates).sort_index().T


def measure_table(path: Path, repeat_count: int) -> dict[str, float]:
    """Return how often a random input passes, and how often any of the table's own does."""
    table, results = read_specimens(path, ReadOptions()).specimens, []
    for seed in range(repeat_count):
        values = np.hstack([table.values, np.random.default_rng(seed).random((len(table), 2))])
        inputs = (*table.inputs, Input("random_1"), Input("random_2"))
        extended = replace(table, inputs=inputs, values=values, values_sd=values * np.nan)
        is_significant = find_significant_inputs(extended)
        results.append([is_significant[-2:].mean(), is_significant[:-2].any()])
    random_rate, real_rate = 100 * np.mean(results, axis=0)
    return {"specimens": len(table), "random": random_rate, "any real": real_rate}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=400)
    parser.add_argument("--tables", type=Path, metavar="DIRECTORY")
    options = parser.parse_args()
    if options.tables:
        paths = sorted(options.tables.glob("*.csv"))
        rates = pd.DataFrame({path.stem: measure_table(path, options.repeats) for path in paths}).T
        rates.loc["mean"] = rates.mean()
    else:
        rates = measure_scenarios(options.repeats)
    print("Inputs that are significant, in percent")
    print(rates.round(1).to_string())


if __name__ == "__main__":
    main()
