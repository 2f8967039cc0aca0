"""The units of work that a search hands to its workers. They need no file and no Ray."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, ClassVar, get_args

import numpy as np

from kappa_tune.arrays import Floats, select_spaced_indices
from kappa_tune.data.features import encode_model_features
from kappa_tune.data.folds import Fold
from kappa_tune.data.metrics import compute_specimen_errors
from kappa_tune.data.specimens import Specimens
from kappa_tune.ensemble.fold_layout import FoldLayout
from kappa_tune.ensemble.selection import MAX_MEMBER_COUNT
from kappa_tune.models.base import FittedModel
from kappa_tune.models.trial import TrialResult
from kappa_tune.settings.hyperparameters import HYPERPARAMETER_CLASSES, Hyperparameters
from kappa_tune.settings.space import Space
from kappa_tune.training.base import FitResult, ModelTrainer, create_trainer

_MAX_FOLD_MODEL_COUNT = 8
# Fold models take most of a refit's time, of the ensemble's size and of sensitivity's time. With
# over this many specimens they differ little, and half as many are kept.
_LARGE_SPECIMEN_COUNT = 150
# Not a study's own count, since extending a study must not change how its trials are trained.
_TYPICAL_TRIAL_COUNT = 40
_DIVERGED_ERROR = 1e8  # times `latent_scale`


class TaskContext:
    """What a worker keeps between the tasks of one study."""

    def __init__(
        self,
        training_data: Specimens,
        folds: tuple[Fold, ...],
        group_folds: tuple[Fold, ...],
        space: Space,
    ) -> None:
        self.layout, self.group_folds = FoldLayout(training_data, folds), group_folds
        self._features = encode_model_features(training_data.values, training_data.inputs)
        self._space = space
        self._trainers: dict[str, ModelTrainer] = {}
        self.predict_out_of_fold = lru_cache(maxsize=16)(self._predict_out_of_fold)

    def get_trainer(self, family: str) -> ModelTrainer:
        if family not in self._trainers:
            self._trainers[family] = create_trainer(family, self.layout.training_data, self._space)
        return self._trainers[family]

    def fit_folds(
        self, config: Hyperparameters, folds: Sequence[Fold], seed: int, call_count: int
    ) -> Iterator[FitResult]:
        return self.get_trainer(config.family).fit_folds(
            config, folds, seed=seed, call_count=call_count, trial_fold_count=len(self.layout.folds)
        )

    def compute_errors(self, coefficients: Floats, config: Hyperparameters) -> Floats:
        """Return each held-out specimen's error [H], from out-of-fold coefficients [H, K]."""
        latent = self.layout.decode_points(coefficients, config.curve_basis)
        held_out = self.layout.held_out
        return compute_specimen_errors(held_out.target.decode_values(latent), held_out)

    def predict_folds(
        self, config: Hyperparameters, folds: Sequence[Fold], seed: int, call_count: int
    ) -> tuple[list[Floats], Floats]:
        """Return each fold's held-out coefficients [N, K], and the mean of their loss curves."""
        coefficients, loss_curves = [], []
        for fit, fold in zip(self.fit_folds(config, folds, seed, call_count), folds, strict=True):
            features = self._features[list(fold.held_out_indices)]
            coefficients.append(fit.model.predict_coefficients(features))
            loss_curves.append(fit.loss_curve)
        return coefficients, np.mean(loss_curves, axis=0)

    def _predict_out_of_fold(self, config: Hyperparameters, seed: int) -> tuple[Floats, Floats]:
        folds = self.layout.folds
        coefficients, loss_curve = self.predict_folds(config, folds, seed, _TYPICAL_TRIAL_COUNT)
        return self.layout.merge_folds(coefficients), loss_curve


@dataclass(frozen=True)
class TrialTask:
    """Train a configuration on every fold, and score it on the held-out specimens."""

    stage: ClassVar[str] = "trial"
    trial_index: int
    config: Hyperparameters
    seed: int

    def run_in_context(self, context: TaskContext) -> TrialResult:
        unsmoothed, start_time = self.config.remove_smoothing(), time.time()
        with np.errstate(all="ignore"):
            coefficients, loss_curve = context.predict_out_of_fold(unsmoothed, self.seed)
            errors = context.compute_errors(coefficients, self.config)
            raw_errors = context.compute_errors(coefficients, unsmoothed)
        trial = TrialResult(self.trial_index, self.config, self.seed, start_time=start_time)
        trial = replace(trial, duration_s=time.time() - start_time, loss_curve=loss_curve)
        max_error = _DIVERGED_ERROR * context.layout.held_out.latent_scale
        if not (np.isfinite(coefficients).all() and errors.max() < max_error):
            return replace(trial, failure="training diverged; lower learning_rate in the space")
        return replace(trial, coefficients=coefficients, errors=errors, raw_errors=raw_errors)


@dataclass(frozen=True)
class RefitTask:
    """Train a member on all specimens, and again on some of the folds."""

    stage: ClassVar[str] = "refit"
    trial_index: int = field(compare=False)  # members that differ only in smoothing share a task
    config: Hyperparameters
    seed: int

    def run_in_context(self, context: TaskContext) -> tuple[FittedModel, ...]:
        is_large = len(context.layout.training_data) > _LARGE_SPECIMEN_COUNT
        model_count = _MAX_FOLD_MODEL_COUNT // 2 if is_large else _MAX_FOLD_MODEL_COUNT
        indices = select_spaced_indices(len(context.layout.folds), model_count)
        folds = [Fold("all specimens", ()), *(context.layout.folds[f] for f in indices)]
        fits = context.fit_folds(self.config, folds, self.seed, MAX_MEMBER_COUNT)
        return tuple(fit.model for fit in fits)


@dataclass(frozen=True)
class GroupFoldTask:
    """Train a member on some group folds, and return their held-out coefficients by fold index."""

    stage: ClassVar[str] = "group_folds"
    trial_index: int
    config: Hyperparameters
    seed: int
    fold_indices: tuple[int, ...]

    def run_in_context(self, context: TaskContext) -> dict[int, Floats]:
        folds = [context.group_folds[f] for f in self.fold_indices]
        coefficients, _ = context.predict_folds(self.config, folds, self.seed, call_count=1)
        return dict(zip(self.fold_indices, coefficients, strict=True))


@dataclass(frozen=True)
class BaselineTask:
    """Score the baselines on the study's folds."""

    stage: ClassVar[str] = "baseline"

    def run_in_context(self, context: TaskContext) -> dict[str, Floats]:
        from kappa_tune.training.baselines import BaselineLimits, score_baselines

        return score_baselines(context.layout.training_data, context.layout.folds, BaselineLimits())


@dataclass(frozen=True)
class TaskFailure:
    """The result of a task that raised an error, or whose worker died."""

    cause: str


Task = TrialTask | RefitTask | GroupFoldTask | BaselineTask
_TASK_CLASSES: dict[str, type[Task]] = {cls.stage: cls for cls in get_args(Task)}


def serialize_task(task: Task) -> dict[str, Any]:
    """Return a flat mapping: the stage, the family, the task's fields and the hyperparameters."""
    values = {"stage": task.stage, **vars(task)}
    if config := values.pop("config", None):
        values |= {"family": config.family, **config.model_dump()}
    return values


def deserialize_task(serialized: Mapping[str, Any]) -> Task:
    values = dict(serialized)
    if family := values.pop("family", None):
        config_class = HYPERPARAMETER_CLASSES[family]
        values["config"] = config_class(
            **{key: values.pop(key) for key in config_class.model_fields}
        )
    return _TASK_CLASSES[values.pop("stage")](**values)
