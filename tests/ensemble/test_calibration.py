"""benchmarks/calibration.py makes the same checks on whole searches, which takes minutes."""

from dataclasses import replace

import numpy as np
import pytest

from kappa_tune.analysis.summary import compare_errors
from kappa_tune.ensemble.calibration import Calibration

POINT_COUNT = 8


def simulate_errors(rng, count):
    """As in real curves, the points of a specimen share most of their error."""
    level, slope = rng.normal(size=(2, count, 1))
    return np.abs(
        level
        + 0.5 * slope * np.linspace(-1, 1, POINT_COUNT)
        + 0.2 * rng.normal(size=(count, POINT_COUNT))
    )


def build_calibration(scores):
    count, points = scores.shape
    return Calibration(
        1.0, scores.ravel(), np.repeat(np.arange(count), points), np.arange(count), None, True
    )


@pytest.mark.parametrize("count", [7, 15, 50])
@pytest.mark.parametrize("level", [0.5, 0.8, 0.9, 0.95])
@pytest.mark.parametrize("band", ["pointwise", "curve"])
def test_intervals_hold_their_level(count, level, band):
    rng = np.random.default_rng(count)
    new_errors = simulate_errors(rng, 2000)
    new_errors = new_errors.max(axis=1) if band == "curve" else new_errors
    factors = [
        build_calibration(simulate_errors(rng, count)).compute_factor(level, band)
        for _ in range(300)
    ]
    assert (
        level - 0.025
        < np.mean([(new_errors <= factor).mean() for factor in factors])
        < level + 0.06
    )


def test_more_points_on_the_same_specimens_do_not_narrow_the_interval():
    scores = simulate_errors(np.random.default_rng(0), 7)
    few, many = (
        build_calibration(s).compute_factor(0.9, "pointwise")
        for s in (scores, scores.repeat(50, axis=1))
    )
    assert many == pytest.approx(few, rel=0.03)


def test_groups_count_once():
    ungrouped = build_calibration(simulate_errors(np.random.default_rng(0), 12))
    assert np.isfinite(ungrouped.compute_factor(0.9, "curve"))
    grouped = replace(ungrouped, group_indices=ungrouped.group_indices // 4)
    assert np.isnan(grouped.compute_factor(0.9, "curve"))


def test_comparison_rejects_chance_and_detects_a_steady_gain():
    rng, groups = np.random.default_rng(0), np.arange(8)
    comparisons = [compare_errors(*rng.lognormal(2, 1, (2, 8)), groups) for _ in range(1000)]
    assert 10 < comparisons.count("better") < 70
    baseline = rng.lognormal(2, 0.5, 8)
    assert (
        compare_errors(baseline / 2, baseline, groups),
        compare_errors(baseline, baseline / 2, groups),
    ) == (
        "better",
        "worse",
    )
