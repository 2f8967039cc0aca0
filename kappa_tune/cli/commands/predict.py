"""`kappa-tune ensemble-predict`."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from kappa_tune.analysis.prediction_text import (
    describe_extrapolation,
    describe_measurements,
    format_provenance,
)
from kappa_tune.analysis.summary import Summary
from kappa_tune.api.datasets import list_paths
from kappa_tune.api.outputs import validate_outputs
from kappa_tune.api.prediction import MAX_ROWS, iter_predictions
from kappa_tune.api.study import Study
from kappa_tune.arrays import select_spaced_indices
from kappa_tune.cli.console import print_stderr, print_stdout, print_table
from kappa_tune.cli.results import open_named_study, write_plot, write_result
from kappa_tune.ensemble.prediction import Prediction
from kappa_tune.settings.output_options import PredictSettings
from kappa_tune.settings.validation import validate_settings
from kappa_tune.tabular.csv_writer import Columns
from kappa_tune.tabular.table_writer import MAX_WORKSHEET_ROWS

_PART_ROW_COUNT, _PARTS_PER_LOG_LINE = 200_000, 5
_MAX_PRINTED_ROWS = 42
_UNPRINTED_COLUMNS = "spread", "extrapolated", "provenance"


class _PredictionTable:
    """A table whose `parts` are predicted as they are consumed, once. It keeps only the first."""

    def __init__(self, predictions: Iterator[Prediction]) -> None:
        self.first_prediction = next(predictions)
        self._row_count = self._extrapolated_count = 0
        self.parts = self._iter_parts(chain([self.first_prediction], predictions))

    def print_preview(self, title: str) -> None:
        first_part = next(self.parts)
        deque(self.parts, maxlen=0)
        _print_rows(title, self.first_prediction, first_part, self._row_count)

    def iter_sentences(self, summary: Summary, *, is_out_of_fold: bool) -> Iterator[str]:
        """Iterate once all parts are consumed."""
        yield from describe_extrapolation(self._extrapolated_count, self._row_count)
        yield from describe_measurements(
            self.first_prediction, summary, is_out_of_fold=is_out_of_fold
        )

    def _iter_parts(self, predictions: Iterator[Prediction]) -> Iterator[Columns]:
        for index, prediction in enumerate(predictions):
            if index and index % _PARTS_PER_LOG_LINE == 0:
                print_stderr(f"Predicted {self._row_count:,} rows so far")
            self._row_count += len(prediction.predicted)
            self._extrapolated_count += int(prediction.is_extrapolated.sum())
            yield prediction.to_columns()


def run_predict_command(study_path: Path | None, options: dict[str, object]) -> None:
    settings = validate_settings(PredictSettings, options)
    predict_and_write(open_named_study(study_path), settings)


def predict_and_write(study: Study, settings: PredictSettings) -> None:
    validate_outputs(
        tables=[settings.output],
        plots=[settings.plot],
        sources=list_paths(settings.specimens, settings.measurements),
        repository=study.repository,
    )
    title = "Predicted" if settings.specimens else "Predicted while held out"
    title += ", then updated with measurements" if settings.measurements else ""
    part_row_count = MAX_ROWS if settings.plot else _PART_ROW_COUNT
    if settings.output and settings.output.suffix.lower() == ".xlsx":
        # The first part then shows whether the table fits, before any of it is written.
        part_row_count = max(part_row_count, MAX_WORKSHEET_ROWS)
    table = _PredictionTable(iter_predictions(study, settings, part_row_count=part_row_count))
    write_result(
        {settings.output: table.parts},
        lambda: None if settings.output else table.print_preview(title),
        table.iter_sentences(study.summary, is_out_of_fold=not settings.specimens),
        is_piped_as_csv=True,
    )
    if settings.plot:
        from kappa_tune.report.curves import plot_prediction

        write_plot(plot_prediction(table.first_prediction, title), settings.plot)


def _print_rows(title: str, prediction: Prediction, columns: Columns, total_row_count: int) -> None:
    """Print a long result as evenly spaced points, at least three, of its first specimens."""
    specimen_indices = prediction.specimens.points.specimen_indices
    rows = np.arange(len(specimen_indices))
    if len(rows) > _MAX_PRINTED_ROWS:
        curve_count = min(_MAX_PRINTED_ROWS // 3, specimen_indices.max() + 1)
        point_count = _MAX_PRINTED_ROWS // curve_count if curve_count < 5 else 3
        curves = [rows[specimen_indices == index] for index in range(curve_count)]
        rows = np.concatenate([c[select_spaced_indices(len(c), point_count)] for c in curves])
    printed = {name: column for name, column in columns.items() if name not in _UNPRINTED_COLUMNS}
    print_table(
        f"{title}{format_provenance(prediction)}: {prediction.target.label}, "
        f"with {100 * prediction.level:g}% intervals",
        [name.removesuffix("_by") for name in printed],
        ([_format_cell(column[row]) for column in printed.values()] for row in rows.tolist()),
    )
    if len(rows) < total_row_count:
        print_stdout(f"{len(rows)} of {total_row_count:,} rows are shown; -o FILE writes them all.")


def _format_cell(value: str | float) -> str:
    return value if isinstance(value, str) else "" if math.isnan(value) else f"{value:.5g}"
