from dataclasses import replace

import numpy as np
import pytest

from kappa_tune.analysis.overlap import match_training_specimens
from tests.support.models import build_specimens


@pytest.mark.parametrize("seed", range(5))
def test_specimen_matches_replicate_with_majority_of_its_points(seed):
    rng = np.random.default_rng(seed)
    # Five replicates of each input, with three readings at each temperature.
    values, temperatures_K = np.arange(20) // 5, np.repeat([300, 400, 500], 3)
    training_data = build_specimens(
        values, temperatures_K, lambda _, t: rng.permutation(len(t)) + 1
    )
    changed_counts = rng.integers(10, size=20)
    is_changed = rng.permuted(np.arange(9) < changed_counts[:, None], axis=1).ravel()
    points = replace(
        training_data.points,
        temperature_K=training_data.points.temperature_K * rng.uniform(0.9998, 1.0002, 180),
        target=training_data.points.target * np.where(is_changed, 1000, 1.0002),
    )
    query = replace(training_data, points=points.take(rng.permutation(180)))
    expected = np.where(changed_counts <= 4, np.arange(20), -1)
    np.testing.assert_array_equal(match_training_specimens(training_data, query), expected)


def test_specimen_without_measurements_matches_nothing():
    training_data = build_specimens([0, 1], [300, 400], lambda *_: 1)
    query = training_data.replace_temperatures(np.array([300.0]))
    assert match_training_specimens(training_data, query).tolist() == [-1, -1]
