"""Seeded simulations of the false-positive rate and the power."""

from dataclasses import replace

import numpy as np
import pytest

from kappa_tune.analysis.sensitivity.collinearity import find_collinear_groups
from kappa_tune.analysis.sensitivity.significance import SIGNIFICANCE_LEVEL, compute_p_values
from kappa_tune.data.batch_simulation import simulate_batches
from kappa_tune.data.example import simulate
from kappa_tune.data.specimens import Input


def measure_pass_rates(build_specimens, repeat_count=60):
    """Return the share [I] of seeds in which each input is significant."""
    results = []
    for seed in range(repeat_count):
        specimens = build_specimens(seed)
        groups, result = find_collinear_groups(specimens), np.zeros(len(specimens.inputs))
        for group, p_value in zip(groups, compute_p_values(specimens, groups), strict=True):
            result[group.indices] = p_value <= SIGNIFICANCE_LEVEL
        results.append(result)
    return np.mean(results, axis=0)


def replace_irrelevant_inputs(specimens, *columns, categories=()):
    values = np.column_stack([specimens.values[:, :2], *columns])
    inputs = [Input(f"x{i}", categories=categories) for i in range(len(columns))]
    return replace(
        specimens, inputs=(*specimens.inputs[:2], *inputs), values=values, values_sd=values * np.nan
    )


def replace_levels(specimens, log_levels):
    """Return specimens whose log curves have these levels [S] in place of the effect of `level`."""
    factors = np.exp(log_levels - specimens.values[:, 0])[specimens.points.specimen_indices]
    points = replace(specimens.points, target=specimens.points.target * factors)
    return replace(specimens, points=points)


@pytest.mark.parametrize(("count", "min_power"), [(7, 0.85), (15, 0.95), (50, 0.95)])
def test_real_inputs_pass_and_irrelevant_ones_fail(count, min_power):
    rates = measure_pass_rates(lambda seed: simulate(count, seed=seed))
    assert rates[:2].min() >= min_power
    assert rates[2:].mean() <= 0.1


def build_correlated(seed):
    specimens = simulate(15, seed=seed)
    columns = 0.8 * specimens.values[:, :2] + 0.6 * specimens.values[:, 2:]
    return replace_irrelevant_inputs(specimens, *columns.T)


def build_u_shaped(seed):
    specimens = build_correlated(seed)
    return replace_levels(specimens, 4 * (specimens.values[:, 0] - 0.5) ** 2)


def build_categorical(seed):
    specimens = simulate(15, seed=seed)
    columns = np.floor(3 * specimens.values[:, 2:])
    return replace_irrelevant_inputs(specimens, *columns.T, categories=("a", "b", "c"))


def build_fractions(seed):
    specimens = simulate(15, seed=seed)
    level, slope, share, _ = specimens.values.T
    remainder = 2 - level - slope
    return replace_irrelevant_inputs(specimens, share * remainder, (1 - share) * remainder)


def build_replicates(seed):
    return replace(simulate_batches(12, 4, seed=seed, input_scatter=0.002), groups=None)


def build_batches(seed):
    """Only the irrelevant inputs are constant within a batch."""
    specimens = simulate_batches(6, 5, seed=seed, input_scatter=None)
    return replace_irrelevant_inputs(specimens, *np.repeat(specimens.values[::5, 2:], 5, axis=0).T)


def build_unlabeled_batches(seed):
    return replace(build_batches(seed), groups=None)


def build_partial_curves(seed):
    """An irrelevant input decides which half of the temperature range was measured."""
    specimens = simulate(15, seed=seed)
    points = specimens.points
    is_hot = specimens.values[points.specimen_indices, 2] > 0.5
    rows = np.flatnonzero(np.where(is_hot, points.temperature_K > 450, points.temperature_K < 650))
    return replace(specimens, points=points.take(rows))


@pytest.mark.parametrize(
    "build_specimens",
    [
        build_correlated,
        build_u_shaped,
        build_categorical,
        build_fractions,
        build_replicates,
        build_batches,
        build_unlabeled_batches,
        build_partial_curves,
    ],
)
def test_dependence_in_the_data_lets_no_more_irrelevant_inputs_pass(build_specimens):
    rates = measure_pass_rates(build_specimens)
    assert rates[:2].min() >= 0.8
    assert rates[2:].mean() <= 0.1


def test_category_with_an_effect_passes():
    def build_specimens(seed):
        specimens = build_categorical(seed)
        return replace_levels(
            specimens, specimens.values[:, 0] + 0.3 * (specimens.values[:, 2] == 1)
        )

    assert measure_pass_rates(build_specimens, 20)[2] >= 0.9


def test_input_that_one_specimen_alone_has_fails():
    specimens = replace_irrelevant_inputs(simulate(15, seed=0), np.arange(15) == 3)
    specimens = replace_levels(specimens, specimens.values[:, 0] + specimens.values[:, 2])
    assert measure_pass_rates(lambda _: specimens, 1)[2] == 0


def test_large_table_is_subsampled_and_keeps_its_real_inputs():
    specimens = simulate(30_000, seed=0, points=2)
    assert measure_pass_rates(lambda _: specimens, 1)[:2].tolist() == [1, 1]
