"""Which trials of a family become members.

A few specimens cannot rank good trials: the top scorers are near duplicates of one another that
overfit the same specimens. So members are spread over every trial that the data cannot distinguish
from the top trials, in the spirit of the one-standard-error rule (Breiman et al. 1984).
"""

from collections.abc import Sequence

import numpy as np

from kappa_tune.arrays import Floats, Ints, select_spaced_indices
from kappa_tune.models.trial import TrialResult

MAX_MEMBER_COUNT = 8  # of one family
_TOP_TRIAL_COUNT = 4
_MAX_STANDARD_ERRORS = 1.5
# An erratic trial has so large a standard error that it would always pass.
_MAX_ERROR_RATIO = 2.0


def select_members(trials: Sequence[TrialResult], rows: Ints) -> list[TrialResult]:
    """Return a family's members, best first, judged on these rows of the trials' errors alone."""
    return [trials[i] for i in rank_candidates(np.array([trial.errors[rows] for trial in trials]))]


def rank_candidates(errors: Floats) -> Ints:
    """Return the rows of errors [trials, specimens] that become members, best first.

    With no specimens to judge by, the first trials serve: no score has shaped their proposals.
    """
    specimen_count = errors.shape[1]
    if not specimen_count:
        return np.arange(min(MAX_MEMBER_COUNT, len(errors)))
    order = np.argsort(errors.mean(axis=1), kind="stable")
    ranked = errors[order]
    deficits = ranked - ranked[:_TOP_TRIAL_COUNT].mean(axis=0)
    standard_error = deficits.std(axis=1) / np.sqrt(max(specimen_count - 1, 1))
    is_close = deficits.mean(axis=1) <= _MAX_STANDARD_ERRORS * standard_error
    is_close[:MAX_MEMBER_COUNT] = True
    candidates = order[is_close & (ranked.mean(axis=1) <= _MAX_ERROR_RATIO * ranked[0].mean())]
    return np.take(candidates, select_spaced_indices(len(candidates), MAX_MEMBER_COUNT))
