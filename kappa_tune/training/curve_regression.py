"""The trainer of the families that regress completed curves on warped features."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kappa_tune.arrays import Floats, sample_indices
from kappa_tune.data.features import encode_features
from kappa_tune.data.folds import Fold
from kappa_tune.data.specimens import Specimens
from kappa_tune.models.base import FittedModel
from kappa_tune.models.curve_completion import CompletedCurves, fit_completed_curves
from kappa_tune.models.warping import FeatureWarp
from kappa_tune.settings.hyperparameters import CurveRegressionHyperparameters
from kappa_tune.training.base import FitResult


@dataclass(frozen=True)
class TrainingSet:
    """What one fold is fitted on. Nothing in it comes from a held-out specimen."""

    warp: FeatureWarp
    features: Floats  # [S, D] warped
    curves: CompletedCurves


@dataclass(frozen=True)
class CurveRegressionTrainer:
    """A `ModelTrainer`. `fit_model` takes a training set, the hyperparameters and a generator."""

    specimens: Specimens
    fit_model: Callable[[TrainingSet, Any, np.random.Generator], FittedModel]

    def fit_folds(
        self,
        config: CurveRegressionHyperparameters,
        folds: Sequence[Fold],
        *,
        seed: int,
        call_count: int = 1,
        trial_fold_count: int = 0,
    ) -> Iterator[FitResult]:
        for fold in folds:
            rng = np.random.default_rng(seed)
            indices = fold.get_training_indices(len(self.specimens))
            sample = indices[sample_indices(len(indices), config.max_specimens, rng)]
            training_data = self.specimens.take(sample)
            features = encode_features(training_data.values, training_data.inputs)
            warp = FeatureWarp.fit(features, config.dose_power)
            warped = warp.transform(features)
            curves = fit_completed_curves(training_data, config.basis_size, features=warped)
            training_set = TrainingSet(warp, warped, curves)
            yield FitResult(self.fit_model(training_set, config, rng))
