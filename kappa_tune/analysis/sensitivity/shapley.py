"""Shapley values by sampled permutations (Štrumbelj and Kononenko 2014).

A path leads from a background specimen to the explained one, changing one input at a time. Every
background specimen starts equally many paths, so the values add up exactly to the prediction's
distance from the background's mean. Every permutation is also used in reverse, which makes them
exact where inputs interact only in pairs. The inputs of a collinear group change consecutively
(Owen 1977), so the group's total rests only on combinations of them that occur in the data.
"""

from collections.abc import Sequence

import numpy as np

from kappa_tune.analysis.sensitivity.collinearity import CollinearGroup
from kappa_tune.analysis.sensitivity.response import Effects, ProgressCallback, Response
from kappa_tune.arrays import Floats, Ints, select_spaced_indices

_PERMUTATION_COUNT = 32
_EXPLAINED_COUNT_RANGE = 8, 100
_BACKGROUND_COUNT_RANGE = 4, 1000
# Bound the time and the memory: the rows to predict, and rows times inputs.
_ROW_BUDGET, _CELL_BUDGET = 100_000, 20_000_000


def select_shapley_samples(values: Floats, *, explains_one: bool) -> tuple[Ints, Ints]:
    """Subsample specimens [S, I] to bound the work.

    Returns:
        The indices of those to explain, which are none if `explains_one` says that the caller has
        chosen one; and the indices of the background.
    """
    max_path_count = _compute_path_limit(values)
    if explains_one:
        explained_count, background_count = 0, np.clip(max_path_count, *_BACKGROUND_COUNT_RANGE)
    else:
        explained_count = np.clip(max_path_count // _PERMUTATION_COUNT, *_EXPLAINED_COUNT_RANGE)
        background_count = np.clip(
            max_path_count // explained_count, _BACKGROUND_COUNT_RANGE[0], _PERMUTATION_COUNT
        )
    return (
        select_spaced_indices(len(values), int(explained_count)),
        select_spaced_indices(len(values), int(background_count)),
    )


def compute_shapley_effects(
    response: Response,
    explained: Floats,
    background: Floats,
    groups: Sequence[CollinearGroup],
    on_progress: ProgressCallback,
) -> Effects:
    """Return the Shapley values of specimens [N, I] against a background [S, I]."""
    path_count = min(_PERMUTATION_COUNT, _compute_path_limit(background) // len(explained))
    origins = np.tile(np.arange(len(background)), max(-(-path_count // len(background)), 1))
    step_indices = _sample_step_indices(groups, len(origins))
    origins = np.tile(origins, 2)
    background_curves = response.predict_variants(background).astype(float)
    variant_count, _, temperature_count = background_curves.shape

    changes = np.zeros((background.shape[1], variant_count, len(explained), temperature_count))
    for n, specimen in enumerate(explained):
        # Only inputs that differ take a step, which in sparse compositions is a few of them.
        paths, changed_inputs = np.nonzero(background[origins] != specimen)
        order = np.lexsort((step_indices[paths, changed_inputs], paths))
        paths, changed_inputs = paths[order], changed_inputs[order]
        is_changed = step_indices[paths] <= step_indices[paths, changed_inputs][:, None]
        after = response.predict_variants(
            np.where(is_changed, specimen, background[origins[paths]])
        )
        is_first_step = np.diff(paths, prepend=-1)[:, None] != 0
        before = np.where(is_first_step, background_curves[:, origins[paths]], np.roll(after, 1, 1))
        steps = (after - before) / len(origins)
        for i in np.unique(changed_inputs):
            changes[i, :, n] = steps[:, changed_inputs == i].sum(axis=1)
        on_progress(n + 1, len(explained))
    group_changes = [changes[group.indices].sum(axis=0) for group in groups]
    baselines = np.tile(background_curves[0].mean(axis=0), (len(groups), 1))
    return Effects(explained.T, group_changes, list(changes), baselines)


def _compute_path_limit(values: Floats) -> int:
    """Return how many paths between specimens [S, I], with their reverses, fit the budgets."""
    sample = values[select_spaced_indices(len(values), _PERMUTATION_COUNT)]
    mean_step_count = (sample[:, None] != sample).sum(axis=2).mean()
    return int(min(_ROW_BUDGET, _CELL_BUDGET / values.shape[1]) / (2 * max(mean_step_count, 1)))


def _sample_step_indices(groups: Sequence[CollinearGroup], path_count: int) -> Ints:
    """Return the step [2 * path_count, I] at which each input changes: in paths, then reversed."""
    rng, input_count = np.random.default_rng(0), sum(len(group.indices) for group in groups)
    sort_keys = rng.random((path_count, input_count))
    group_orders = rng.random((len(groups), path_count)).argsort(axis=0)
    for group, group_order in zip(groups, group_orders, strict=True):
        sort_keys[:, group.indices] += group_order[:, None]
    step_indices = sort_keys.argsort(axis=1).argsort(axis=1)
    return np.concatenate([step_indices, input_count - 1 - step_indices])
