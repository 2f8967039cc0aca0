"""The result of nested cross-validation: each specimen, predicted by a search that never saw it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kappa_tune.analysis.figures import NamedFigures
from kappa_tune.analysis.result import StudyResult
from kappa_tune.analysis.summary import describe_question, estimate_error_range, score_prediction
from kappa_tune.analysis.summary_text import describe_error_range, describe_provenance
from kappa_tune.arrays import Bools, Column, Floats
from kappa_tune.data.specimens import Points, Specimens
from kappa_tune.ensemble.conditioning import Conditioner
from kappa_tune.ensemble.distribution import PointDistribution
from kappa_tune.ensemble.fold_layout import FoldLayout
from kappa_tune.ensemble.prediction import Conditioning, Prediction
from kappa_tune.ensemble.predictor import EnsemblePredictor
from kappa_tune.formatting import format_count
from kappa_tune.settings.output_options import DEFAULT_LEVEL


@dataclass(frozen=True)
class CrossValidationSummary(NamedFigures):
    """The figures that `cross-validate` prints as JSON. Errors are in the target's metric."""

    specimens: int
    outer_folds: int
    provenance: str | None
    question: str
    error: float
    error_range: list[float]  # holds the true mean error with 90% confidence
    mae: float  # in the target's unit, whatever the metric
    reported_error: float | None  # what the searches in the outer folds told their user to expect
    specimen_errors: dict[str, float]
    model_errors: dict[str, float]  # of each family alone
    level: float
    coverage: float | None
    half_width: float | None
    # With the coldest `measured_points` of each specimen known, on its other points:
    measured_points: int | None = None
    conditioned_error: float | None = None
    unconditioned_error: float | None = None
    conditioned_coverage: float | None = None

    def format_sentences(self) -> list[str]:
        sentences = [describe_provenance(self.provenance)] if self.provenance else []
        target, format_error = self.target, self.target.format_error
        error = describe_error_range(target, self.error, self.error_range, self.question)
        subject = "the error" if target.is_conductivity else f"the error in {target.name}"
        sentences.append(f"In {self.outer_folds} outer folds, {subject} was {error}.")
        if self.reported_error is not None:
            reported = format_error(self.reported_error)
            sentences.append(f"The searches in those folds had reported {reported}.")
        if self.coverage is not None and self.half_width is not None:
            sentences.append(
                f"The {self.level:.0%} interval held {self.coverage:.0f}% of the points, and was "
                f"typically ±{format_error(self.half_width)} wide."
            )
        if self.measured_points:
            coverage = self.conditioned_coverage
            before, after = self.unconditioned_error or 0, self.conditioned_error or 0
            sentences.append(
                f"Measuring the {format_count(self.measured_points, 'coldest point')} took the "
                f"error on the others from {format_error(before)} to {format_error(after)}"
                + ("." if coverage is None else f", and the interval held {coverage:.0f}% of them.")
            )
        return sentences


@dataclass(frozen=True)
class CrossValidation:
    layout: FoldLayout  # of the outer folds, which hold out every specimen
    results: Sequence[StudyResult]  # [F] of the search without each fold
    measured_point_count: int | None = None

    @cached_property
    def prediction(self) -> Prediction:
        return self._predict_folds([result.ensemble for result in self.results])

    @cached_property
    def conditioned(self) -> Prediction | None:
        """The prediction given the coldest `measured_point_count` points of each curve."""
        if not (count := self.measured_point_count):
            return None
        parts, data = [], self.layout.training_data
        for result, rows in zip(self.results, self.layout.fold_rows, strict=True):
            query, ensemble = data.take(rows), result.ensemble
            # A search that saw only one sign cannot be updated with the other.
            is_usable = np.isfinite(
                ensemble.training_data.target.encode_values(query.points.target)
            )
            coldest = query.points.take(
                np.flatnonzero(_find_coldest(query.points, count) & is_usable)
            )
            measured = _predict_query(ensemble, replace(query, points=coldest))
            conditioner = Conditioner(result.out_of_fold, ensemble.calibration)
            parts.append(
                conditioner.condition_prediction(_predict_query(ensemble, query), measured)
            )
        is_measured = _find_coldest(data.points, count)
        conditioning = Conditioning(
            self.prediction, data.points.take(np.flatnonzero(is_measured)), is_measured
        )
        return replace(self._merge_predictions(parts), conditioning=conditioning)

    @property
    def reported_errors(self) -> Floats:
        """For each specimen [S], what its fold's search reported, or NaN if nothing."""
        metric = self.layout.training_data.target.metric
        errors = np.array([getattr(result.summary, metric) for result in self.results], float)
        return errors[self.layout.fold_indices]

    def compute_family_errors(self) -> dict[str, Floats]:
        """Return each specimen's error [S] under each family alone."""
        errors = {}
        for family in self.results[0].summary.model_weights:
            prediction = self._predict_folds(
                [r.ensemble.select_family(family) for r in self.results]
            )
            errors[family] = np.array([*score_prediction(prediction)[0].values()])
        return errors

    def compute_summary(self) -> CrossValidationSummary:
        specimen_errors, coverage = score_prediction(self.prediction)
        errors, reported_error = np.array([*specimen_errors.values()]), self.reported_errors.mean()
        half_widths = self.prediction.compute_half_widths()
        summary = CrossValidationSummary(
            target=self.prediction.target,
            specimens=len(errors),
            outer_folds=len(self.layout.folds),
            provenance=self.prediction.provenance,
            question=describe_question(self.layout),
            error=float(errors.mean()),
            error_range=estimate_error_range(errors, self.layout.group_indices),
            mae=float(self.prediction.compute_absolute_errors().mean()),
            reported_error=None if np.isnan(reported_error) else float(reported_error),
            specimen_errors=specimen_errors,
            model_errors={
                name: float(e.mean()) for name, e in self.compute_family_errors().items()
            },
            level=DEFAULT_LEVEL,
            coverage=coverage,
            half_width=None if coverage is None else float(np.median(half_widths)),
        )
        if not self.conditioned:
            return summary
        after, before = self.conditioned.score_measurements(), self.conditioned.score_prior()
        if not (after and before):  # no curve has any other point
            return summary
        conditioned_coverage = after.compute_coverage("pointwise")
        return replace(
            summary,
            measured_points=self.measured_point_count,
            conditioned_error=after.error,
            unconditioned_error=before.error,
            conditioned_coverage=None if np.isnan(conditioned_coverage) else conditioned_coverage,
        )

    def to_columns(self) -> dict[str, Column]:
        """Return the table of `cross-validate`, with a row for each measured point."""
        predicted, data = self.prediction.to_columns(), self.layout.training_data
        names = data.temperature_column, "measured", "predicted", "lower", "upper", "extrapolated"
        columns: dict[str, Column] = {
            "specimen": predicted["specimen"],
            "outer_fold": self.layout.fold_indices[data.points.specimen_indices] + 1,
            **{name: predicted[name] for name in names},
            "reported_mape": np.full(len(data.points), np.nan),
        }
        reported_errors = self.reported_errors[data.points.specimen_indices]
        columns[f"reported_{data.target.metric}"] = reported_errors
        if self.conditioned and self.conditioned.conditioning:
            conditioned, is_measured = (
                self.conditioned.to_columns(),
                self.conditioned.conditioning.is_measured,
            )
            for name in "predicted", "lower", "upper":
                columns[f"conditioned_{name}"] = np.where(is_measured, np.nan, conditioned[name])
        return columns | {name: predicted[name] for name in predicted.keys() & {"provenance"}}

    def _predict_folds(self, ensembles: Sequence[EnsemblePredictor]) -> Prediction:
        queries = map(self.layout.training_data.take, self.layout.fold_rows)
        return self._merge_predictions(list(map(_predict_query, ensembles, queries)))

    def _merge_predictions(self, parts: Sequence[Prediction]) -> Prediction:
        layout, data = self.layout, self.layout.training_data
        parts = [part.convert_target(data.target) for part in parts]
        distribution = PointDistribution(
            layout.merge_points([part.distribution.latent for part in parts], data),
            layout.merge_points([part.distribution.spread for part in parts], data),
            layout.merge_distances([part.distribution.distance for part in parts], data),
        )
        half_widths = layout.merge_points([part.latent_half_width for part in parts], data)
        offsets = [part.latent_offset * np.ones_like(part.predicted) for part in parts]
        merged = Prediction(data, distribution, half_widths, DEFAULT_LEVEL, "pointwise", data)
        return replace(merged, latent_offset=layout.merge_points(offsets, data))


def _predict_query(ensemble: EnsemblePredictor, query: Specimens) -> Prediction:
    return ensemble.predict(query, DEFAULT_LEVEL, "pointwise")


def _find_coldest(points: Points, count: int) -> Bools:
    """Return which of the sorted points [P] are among their specimen's first `count`."""
    starts = np.searchsorted(points.specimen_indices, points.specimen_indices)
    return np.arange(len(points)) - starts < count
