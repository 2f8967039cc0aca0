from dataclasses import replace

import numpy as np
import pytest

from kappa_tune.api.datasets import read_example
from kappa_tune.data.batch_simulation import simulate_batches
from kappa_tune.data.example import simulate
from kappa_tune.data.replicates import find_replicates


def replace_values(values):
    values = np.array(values, float).reshape(len(values), -1)
    specimens = simulate(len(values), seed=0, points=2)
    return replace(specimens, values=values, inputs=specimens.inputs[: values.shape[1]])


@pytest.mark.parametrize("input_scatter", [0, 1e-9, 0.002, 0.015])
@pytest.mark.parametrize("seed", range(5))
def test_coupons_of_a_batch_are_replicates_despite_measurement_noise(seed, input_scatter):
    specimens = simulate_batches(8, 3, seed=seed, input_scatter=input_scatter)
    specimens = replace(specimens, values=1 + specimens.values)  # no input spans decades
    assert find_replicates(specimens).tolist() == np.repeat(range(0, 24, 3), 3).tolist()


@pytest.mark.parametrize("count", [7, 15, 50, 500])
def test_independent_specimens_are_not_replicates(count):
    assert len(set(find_replicates(simulate(count, seed=count)))) > 0.99 * count


def test_segments_of_the_example_are_not_replicates():
    assert find_replicates(read_example().specimens).tolist() == list(range(7))


def test_single_pair_of_nearly_equal_inputs_is_found():
    assert find_replicates(replace_values([7, 8, 9, 9.02, 10, 12])).tolist() == [0, 1, 2, 2, 4, 5]


def test_dense_series_does_not_collapse_into_one_set():
    assert len(set(find_replicates(replace_values(np.linspace(1, 2, 200))))) == 200


def test_trace_doses_differ_although_they_are_close_on_the_whole_range():
    assert len(set(find_replicates(replace_values([0, 0.001, 0.002, 0.2, 0.4])))) == 5
