"""Which task a study needs next: baselines, trials, then the members' refits."""

import time
from collections import Counter, deque
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from kappa_tune.arrays import Floats
from kappa_tune.data.folds import Fold
from kappa_tune.data.specimens import Specimens
from kappa_tune.errors import KappaTuneError
from kappa_tune.models.trial import TrialResult
from kappa_tune.optimization.assembly import EnsembleAssembly
from kappa_tune.optimization.sampler import TrialSampler
from kappa_tune.optimization.tasks import BaselineTask, Task, TaskContext, TaskFailure, TrialTask
from kappa_tune.settings.hyperparameters import HYPERPARAMETER_CLASSES, SEARCHED_FAMILY
from kappa_tune.settings.space import Space
from kappa_tune.storage.errors import CorruptFileError
from kappa_tune.storage.identity import compute_trial_seed
from kappa_tune.storage.repository import StudyRepository

MAX_ATTEMPTS = 3
# This many initial trials without a success, or this many crashed trials in a row, end the search.
_MAX_CONSECUTIVE_FAILURES = 8


class SearchCoordinator:
    """Resumes from the repository, and stores each trial before another task depends on it.

    An `Executor` calls `get_next_task` and `record_result` in any order, until `is_finished`.
    """

    def __init__(self, repository: StudyRepository) -> None:
        manifest, identity = repository.manifest, repository.manifest.identity
        self.repository = repository
        self.is_finished = False
        self._trial_count = manifest.trial_count
        self._sampler = TrialSampler(
            manifest.space, identity.seed, identity.in_flight, identity.startup_trial_count
        )
        self._trials: dict[str, dict[int, TrialResult]] = {
            name: {} for name in manifest.trial_counts
        }
        for trial in repository.iter_intact_trials():
            if not trial.has_crashed:
                self._trials[trial.family][trial.index] = trial
        self._baseline_errors: dict[str, Floats] | None = None
        with suppress(CorruptFileError):
            self._baseline_errors = repository.read_baselines()
        self._queue: deque[Task] = deque([BaselineTask()] if self._baseline_errors is None else [])
        for family, trials in self._trials.items():
            if family != SEARCHED_FAMILY and not trials:
                config = HYPERPARAMETER_CLASSES[family]()
                self._queue.append(TrialTask(0, config, compute_trial_seed(identity.seed, config)))
        self._assembly: EnsembleAssembly | None = None
        self._attempt_counts: Counter[Task] = Counter()
        self._consecutive_crash_count = 0
        self._update_stage()

    @property
    def context_arguments(self) -> tuple[Specimens, tuple[Fold, ...], tuple[Fold, ...], Space]:
        """What a worker builds the `TaskContext` of this study from."""
        manifest = self.repository.manifest
        return self.repository.training_data, manifest.folds, manifest.group_folds, manifest.space

    def import_trainer(self) -> None:
        """Import the libraries of the family that most tasks need."""
        family = max(self._trials, key=self.repository.manifest.trial_counts.__getitem__)
        TaskContext(*self.context_arguments).get_trainer(family)

    @property
    def finished_trial_count(self) -> int:
        return len(self._searched_trials)

    @property
    def best_error(self) -> float:
        return min((trial.error for trial in self._searched_trials.values()), default=np.inf)

    def get_next_task(self) -> Task | None:
        """Return a task to run, or None while all that remains depends on a running task."""
        # The first trial goes first, as its libraries are loaded already and it shows progress.
        max_proposal_count = min(1, self._trial_count) if self._queue else self._trial_count
        while self._sampler.proposal_count < max_proposal_count:
            trial = self._sampler.propose_trial(self._searched_trials)
            if trial is None:
                break
            if trial.index not in self._searched_trials:
                return TrialTask(trial.index, trial.config, trial.seed)
        return self._queue.popleft() if self._queue else None

    def requeue_task(self, task: Task) -> None:
        """Take back a task that no worker started. That counts as no attempt."""
        self._queue.appendleft(task)

    def record_result(self, task: Task, result: Any) -> None:
        """Record what a task returned, or its `TaskFailure`.

        Raises:
            KappaTuneError: Too many attempts or trials have failed for the search to continue.
        """
        if isinstance(result, TaskFailure):
            self._record_failure(task, result.cause)
        elif isinstance(task, TrialTask):
            self._record_trial(result)
        elif isinstance(task, BaselineTask):
            self.repository.write_baselines(result)
            self._baseline_errors = result
        else:
            assert self._assembly, "only the assembly has other tasks"
            self._assembly.results[task] = result
        self._update_stage()

    @property
    def _searched_trials(self) -> dict[int, TrialResult]:
        return self._trials.get(SEARCHED_FAMILY, {})

    def _record_failure(self, task: Task, cause: str) -> None:
        self._attempt_counts[task] += 1
        if self._attempt_counts[task] < MAX_ATTEMPTS:
            self._queue.append(task)
        elif isinstance(task, TrialTask):
            trial = TrialResult(task.trial_index, task.config, task.seed, start_time=time.time())
            self._record_trial(replace(trial, failure=cause, has_crashed=True))
        else:
            raise KappaTuneError(f"a {task.stage} task failed {MAX_ATTEMPTS} times: {cause}")

    def _record_trial(self, trial: TrialResult) -> None:
        self.repository.write_trial(trial)
        self._trials[trial.family][trial.index] = trial
        self._consecutive_crash_count = (
            self._consecutive_crash_count + 1 if trial.has_crashed else 0
        )
        if self._consecutive_crash_count >= _MAX_CONSECUTIVE_FAILURES:
            raise KappaTuneError(
                f"{_MAX_CONSECUTIVE_FAILURES} consecutive trials failed: {trial.failure}"
            )

    def _update_stage(self) -> None:
        counts = self.repository.manifest.trial_counts
        for family, trials in self._trials.items():
            initial = range(min(_MAX_CONSECUTIVE_FAILURES, counts[family]))
            if all(i in trials for i in initial) and all(t.failure for t in trials.values()):
                raise KappaTuneError(
                    f"every trial failed in the family {family}: {trials[0].failure}"
                )
        if any(len(trials) < counts[family] for family, trials in self._trials.items()):
            return
        if self._assembly is None:
            ordered = [trials[i] for trials in self._trials.values() for i in sorted(trials)]
            self._assembly = EnsembleAssembly(self.repository, ordered)
            self._queue.extend(self._assembly.tasks)
        if self._baseline_errors is not None and self._assembly.is_ready:
            self.repository.write_result(self._assembly.build_result(self._baseline_errors))
            self.is_finished = True
