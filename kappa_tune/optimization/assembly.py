"""The last stage of a search: from finished trials to the ensemble and its summary."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from kappa_tune.analysis.result import StudyResult
from kappa_tune.analysis.summary import SearchErrors, summarize_search
from kappa_tune.arrays import Floats
from kappa_tune.data.folds import get_group_labels
from kappa_tune.ensemble.fold_layout import FoldLayout
from kappa_tune.ensemble.out_of_fold import FoldMember, OutOfFoldPredictions
from kappa_tune.ensemble.predictor import EnsemblePredictor, Member
from kappa_tune.ensemble.stacking import Stacker
from kappa_tune.models.trial import TrialResult
from kappa_tune.optimization.tasks import GroupFoldTask, RefitTask, Task
from kappa_tune.settings.hyperparameters import Hyperparameters
from kappa_tune.storage.repository import StudyRepository


class EnsembleAssembly:
    """Selects the members, and builds the result once `results` holds that of each of `tasks`.

    Every fold, and every group fold, gets members and weights that were chosen without it. Trials
    have already been trained on the folds, so only those members are trained on the group folds.
    """

    def __init__(self, repository: StudyRepository, trials: Sequence[TrialResult]) -> None:
        self._layout, self._holdout, self._trials = repository.layout, repository.holdout, trials
        self._stacker = Stacker(self._layout, [trial for trial in trials if not trial.failure])
        self._stack = self._stacker.select_stack()
        self._group_folds = repository.manifest.group_folds
        self._group_stacks = [
            self._stacker.select_stack(fold.held_out_indices) for fold in self._group_folds
        ]
        self._group_tasks = self._create_group_tasks()
        refit_tasks = (RefitTask(trial.index, *_get_fit_key(trial)) for trial, _ in self._stack)
        self.tasks: list[Task] = [*dict.fromkeys(refit_tasks), *self._group_tasks.values()]
        self.results: dict[Task, Any] = {}

    @property
    def is_ready(self) -> bool:
        return len(self.results) == len(self.tasks)

    def build_result(self, baseline_errors: Mapping[str, Floats]) -> StudyResult:
        layout, fold_members = self._layout, list(self._iter_fold_members())
        out_of_fold = OutOfFoldPredictions.from_members(layout, fold_members)
        calibration = out_of_fold.fit_calibration()
        family_errors = {
            family: OutOfFoldPredictions.from_members(
                layout,
                (
                    [m._replace(weight=1) for m in members if m.config.family == family]
                    for members in fold_members
                ),
            ).compute_errors()
            for family in dict.fromkeys(trial.family for trial, _ in self._stack)
        }
        group_errors, group_calibration = None, None
        if self._group_folds:
            data = layout.training_data
            by_group = OutOfFoldPredictions.from_members(
                FoldLayout(data, self._group_folds, get_group_labels(data)),
                self._iter_group_fold_members(),
            )
            group_errors = by_group.compute_errors()
            # It only ever widens the other interval, which already handles new inputs.
            group_calibration = replace(by_group.fit_calibration(), covers_new_inputs=True)
        members = tuple(
            Member(
                trial.index, trial.config, weight, self.results[RefitTask(0, *_get_fit_key(trial))]
            )
            for trial, weight in self._stack
        )
        ensemble = EnsemblePredictor(layout.training_data, members, calibration, group_calibration)
        errors = SearchErrors(baseline_errors, family_errors, group_errors)
        summary = summarize_search(ensemble, out_of_fold, self._trials, errors, self._holdout)
        return StudyResult(summary, ensemble, out_of_fold)

    def _create_group_tasks(self) -> dict[tuple[Hyperparameters, int], GroupFoldTask]:
        tasks: dict[tuple[Hyperparameters, int], GroupFoldTask] = {}
        for f, stack in enumerate(self._group_stacks):
            for trial, _ in stack:
                key = _get_fit_key(trial)
                fold_indices = {f, *tasks[key].fold_indices} if key in tasks else {f}
                tasks[key] = GroupFoldTask(trial.index, *key, tuple(sorted(fold_indices)))
        return tasks

    def _iter_fold_members(self) -> Iterator[list[FoldMember]]:
        for fold, rows in zip(self._layout.folds, self._layout.fold_rows, strict=True):
            stack = self._stacker.select_stack(fold.held_out_indices)
            yield [FoldMember(t.config, weight, t.coefficients[rows]) for t, weight in stack]

    def _iter_group_fold_members(self) -> Iterator[list[FoldMember]]:
        for f, stack in enumerate(self._group_stacks):
            yield [
                FoldMember(t.config, weight, self.results[self._group_tasks[_get_fit_key(t)]][f])
                for t, weight in stack
            ]


def _get_fit_key(trial: TrialResult) -> tuple[Hyperparameters, int]:
    """Return all that a trial's models depend on."""
    return trial.config.remove_smoothing(), trial.seed
