"""Everything that a finished search leaves."""

from dataclasses import dataclass

from kappa_tune.analysis.summary import Summary
from kappa_tune.ensemble.out_of_fold import OutOfFoldPredictions
from kappa_tune.ensemble.predictor import EnsemblePredictor


@dataclass(frozen=True)
class StudyResult:
    """It is stored as one file, so a study is finished or it is not."""

    summary: Summary
    ensemble: EnsemblePredictor
    out_of_fold: OutOfFoldPredictions
