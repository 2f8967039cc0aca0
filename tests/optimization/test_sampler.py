from dataclasses import replace

import numpy as np
import pytest

from kappa_tune.optimization.sampler import TrialSampler
from kappa_tune.settings.space import load_space, select_startup_trial_count

SPACE = load_space({"dropout": {"low": 0.0, "high": 0.5}, "width": [8, 16]})
TRIAL_COUNT = 400  # enough for the sampler to prune its history twice


def propose_trials(finished, in_flight):
    sampler = TrialSampler(SPACE, seed=0, in_flight=in_flight, startup_trial_count=20)
    for index in range(TRIAL_COUNT):
        trial = sampler.propose_trial(finished)
        errors = np.array([abs(trial.config.dropout - 0.2)])
        failure = "diverged" if index % 7 == 0 else None
        finished.setdefault(index, replace(trial, errors=errors, failure=failure))
    return finished


@pytest.mark.parametrize("in_flight", [1, 40])
def test_long_search_converges_after_pruning_and_resumes_exactly(in_flight):
    reference = propose_trials({}, in_flight)
    late_errors = [reference[index].errors[0] for index in range(TRIAL_COUNT - 100, TRIAL_COUNT)]
    assert np.median(late_errors) < 0.07  # random proposals give 0.125

    resumed = propose_trials({i: reference[i] for i in range(280) if i != 275}, in_flight)
    assert [(resumed[i].config, resumed[i].seed) for i in range(TRIAL_COUNT)] == [
        (reference[i].config, reference[i].seed) for i in range(TRIAL_COUNT)
    ]


@pytest.mark.parametrize(("specimen_count", "first_guided_index"), [(100, 27), (101, 17)])
def test_proposals_depend_on_results_only_after_the_startup_trials(
    specimen_count, first_guided_index
):
    def propose_dropouts(optimum):
        sampler = TrialSampler(SPACE, 0, 8, select_startup_trial_count(specimen_count))
        finished = {}
        for index in range(first_guided_index + 5):
            trial = sampler.propose_trial(finished)
            finished[index] = replace(trial, errors=np.array([abs(trial.config.dropout - optimum)]))
        return [trial.config.dropout for trial in finished.values()]

    low, high = propose_dropouts(0.0), propose_dropouts(0.5)
    assert low[:first_guided_index] == high[:first_guided_index]
    assert np.mean(low[first_guided_index:]) < np.mean(high[first_guided_index:]) - 0.1
