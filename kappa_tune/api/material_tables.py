"""Writes a study's predictions as material tables for a solver."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kappa_tune.analysis.acquisition.levels import assign_temperatures, sort_points
from kappa_tune.analysis.summary_text import describe_provenance, format_summary
from kappa_tune.api.conditioning import predict_conditioned
from kappa_tune.api.datasets import Table, log_notice
from kappa_tune.api.prediction import MAX_ROWS
from kappa_tune.api.resuming import warn_if_table_changed
from kappa_tune.api.study import Study
from kappa_tune.api.temperatures import resolve_temperatures_K, validate_reference_range
from kappa_tune.arrays import Bools, Floats, select_spaced_indices
from kappa_tune.atomic import open_output
from kappa_tune.data.specimens import Points, Specimens
from kappa_tune.ensemble.conditioning import Conditioner
from kappa_tune.ensemble.prediction import Prediction
from kappa_tune.errors import InputError
from kappa_tune.exporters import comments
from kappa_tune.exporters.grids import (
    InputGrid,
    TemperatureGrid,
    build_input_grid,
    build_temperature_grid,
)
from kappa_tune.exporters.quantities import OutputUnits, resolve_output_units
from kappa_tune.exporters.sampling import SampledCurves, sample_curves, sample_surfaces
from kappa_tune.exporters.solvers import SOLVERS, Deck, Material, Solver
from kappa_tune.exporters.syntax import create_identifiers
from kappa_tune.exporters.tables import select_table_points
from kappa_tune.formatting import format_count, format_names, quote_text
from kappa_tune.settings.export_options import ExportSettings
from kappa_tune.settings.read_options import FormatOptions
from kappa_tune.tabular import read_query_specimens

_MIN_ANNOUNCED_SPECIMEN_COUNT = 1000  # so many take several seconds
_MAX_REFERENCE_TEMPERATURES = 1000


class TableSpec(NamedTuple):
    solver: Solver
    keyword: str
    units: OutputUnits
    input_grid: InputGrid | None


def export_tables(
    study: Study,
    settings: ExportSettings,
    table: "Table | None" = None,
    measurements: "Table | None" = None,
) -> list[str]:
    """Write a material for each specimen of `table`, or else of the study; return a description."""
    data = study.ensemble.training_data
    solver, keyword, units, input_grid = resolve_table_spec(data, settings)
    warn_if_table_changed(study.repository)
    options = settings if measurements is None else settings.clear_curve_overrides()
    query, unseen_inputs = _load_specimens(study, table, options)
    temperatures = _build_temperatures(study, settings, query, units)
    _validate_size(len(query), temperatures, input_grid, solver)
    if len(query) >= _MIN_ANNOUNCED_SPECIMEN_COUNT:
        log_notice(f"Sampling the curves of {len(query):,} specimens.")
    measured = query.points if table is None and measurements is None else measurements
    prediction, sampled = _predict_on_grids(
        study, settings, query, unseen_inputs, measured, temperatures, input_grid
    )

    curves = _select_curves(study, settings, query, sampled) * units.target_factor
    points = select_table_points(curves, data.target, temperatures, input_grid, solver)
    materials = [
        Material(
            identifier,
            sentences,
            temperatures.values[columns],
            input_grid.values[rows] if input_grid else None,
            values[rows][:, columns],
        )
        for identifier, sentences, values, columns, rows in zip(
            create_identifiers(query.names, "specimen"),
            comments.describe_specimens(prediction.specimens, sampled, settings.level),
            curves,
            points.is_temperature_kept,
            points.is_input_value_kept,
            strict=True,
        )
    ]
    description = [
        *comments.describe_axes(data, units, input_grid, settings),
        comments.describe_tolerance(points.tolerance, data.target, input_grid),
    ]
    warnings = comments.list_warnings(data, solver, input_grid, points.tolerance)
    provenance = [describe_provenance(prediction.provenance)] if prediction.provenance else []
    header = [
        comments.describe_origin(study.repository),
        *provenance,
        *description,
        *format_summary(replace(study.summary, provenance=None)),
        *warnings,
    ]
    input_name = data.inputs[input_grid.input_index].name if input_grid else None
    with open_output(settings.output) as file:
        file.writelines(solver.format_deck(Deck(header, keyword, input_name, materials)))

    if len(indices := np.flatnonzero(sampled.extrapolated_fractions)):
        names = format_names(query.names[i] for i in indices)
        warnings.append(f"Extrapolated in part or in whole, as the file's comments say: {names}.")
    for warning in warnings:
        log_notice(warning)
    return [_describe_materials(materials, solver, units), *description, *provenance]


def resolve_table_spec(data: Specimens, settings: ExportSettings) -> TableSpec:
    """Resolve the options that need no finished study, so that a job can validate them first."""
    solver = SOLVERS[settings.format]
    keyword = solver.resolve_keyword(data.target)
    if settings.vary and not solver.has_second_axis:
        raise InputError(
            f"a table for {solver.name} depends on the temperature alone. List each case as a "
            "specimen, or use another `format`.",
            "vary",
        )
    units = resolve_output_units(settings.output_units, data.target)
    return TableSpec(solver, keyword, units, build_input_grid(data, settings.vary))


def _load_specimens(
    study: Study, table: "Table | None", options: FormatOptions
) -> tuple[Specimens, Mapping[str, Bools]]:
    """Return the specimens with sorted points, and which have inputs that the study lacks."""
    if table is None:
        return study.repository.read_data(), {}
    result = read_query_specimens(table, study.ensemble.training_data, options)
    for notice in result.notices:
        log_notice(notice)
    if len(result.specimens.points) and not result.specimens.reference:
        log_notice(
            "Only the specimens' inputs are used. `temperatures` sets the range of the tables, "
            "and `measurements` updates a curve with measured points."
        )
    return sort_points(result.specimens), result.unseen_inputs


def _build_temperatures(
    study: Study, settings: ExportSettings, query: Specimens, units: OutputUnits
) -> TemperatureGrid:
    """Span `settings.temperatures`, or else the range of the study or of its reference."""
    axis, required_K = study.ensemble.axis, resolve_temperatures_K(study, settings)
    if not query.reference:
        required_K = required_K if settings.temperatures else required_K[[0, -1]]
        return build_temperature_grid(axis, required_K, np.empty(0), units)
    low, high = query.temperature_ranges_K[:, 0].max(), query.temperature_ranges_K[:, 1].min()
    required_K = required_K if settings.temperatures else np.array([low, high])
    validate_reference_range(query, required_K if low < high else np.empty(0))
    listed_K = np.unique(query.points.temperature_K)  # where an interpolated reference has corners
    listed_K = listed_K[select_spaced_indices(len(listed_K), _MAX_REFERENCE_TEMPERATURES)]
    return build_temperature_grid(axis, required_K, listed_K, units)


def _validate_size(
    specimen_count: int, temperatures: TemperatureGrid, input_grid: InputGrid | None, solver: Solver
) -> None:
    sample_count = len(temperatures.values) * (len(input_grid.values) if input_grid else 1)
    if specimen_count > (max_count := MAX_ROWS // sample_count):
        raise InputError(
            f"{specimen_count:,} specimens exceed the limit of {max_count:,} for tables that are "
            f"selected from {sample_count:,} points each; export them in several files"
        )
    if (count := temperatures.is_required.sum()) > (solver.max_point_count or np.inf):
        raise InputError(
            f"{count:,} exceed the {solver.max_point_count} points that {solver.name} takes; "
            "give only the first and the last",
            "temperatures",
        )


def _predict_on_grids(
    study: Study,
    settings: ExportSettings,
    query: Specimens,
    unseen_inputs: Mapping[str, Bools],
    measured: "Table | Points | None",
    temperatures: TemperatureGrid,
    input_grid: InputGrid | None,
) -> tuple[Prediction, SampledCurves]:
    """Return the prediction at the specimens' own inputs, and the samples on both grids."""

    def predict_specimens(specimens: Specimens, index: int | None = None) -> Prediction:
        """Predict `query` at any points or, given an index, variants of that one specimen."""
        rows = np.arange(len(query)) if index is None else np.full(len(specimens), index)
        unseen = {name: has_input[rows] for name, has_input in unseen_inputs.items()}
        return study.ensemble.predict(specimens, settings.level, settings.band, unseen)

    on_grid = assign_temperatures(query, temperatures.values_K)
    if measured is None:
        prediction = predict_specimens(on_grid)
    elif isinstance(measured, Points):
        conditioner = Conditioner(study.out_of_fold, study.ensemble.calibration)
        at_points = predict_specimens(replace(query, points=measured))
        prediction = conditioner.condition_prediction(predict_specimens(on_grid), at_points)
    else:
        prediction = predict_conditioned(study, predict_specimens, on_grid, measured, settings)
    if input_grid:
        return prediction, sample_surfaces(prediction, input_grid, predict_specimens)
    return prediction, sample_curves(prediction)


def _select_curves(
    study: Study, settings: ExportSettings, query: Specimens, sampled: SampledCurves
) -> Floats:
    curves = sampled.get_curves(settings.curve)
    for index in np.flatnonzero(np.isnan(curves).any(axis=(1, 2)))[:1]:
        raise InputError(
            f"{quote_text(query.names[index])} has no {settings.curve} bound, since "
            f"{'; '.join(study.summary.reasons)}",
            "curve",
        )
    return curves


def _describe_materials(materials: list[Material], solver: Solver, units: OutputUnits) -> str:
    first, last = materials[0].temperatures[[0, -1]]
    return (
        f"{format_count(len(materials), 'material')} for {solver.name}, from {first:g} to {last:g} "
        f"{units.temperature}, with up to {max(m.values.size for m in materials):,} points each."
    )
