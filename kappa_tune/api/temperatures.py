"""The temperatures at which to predict specimens that have none of their own."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from kappa_tune.api.datasets import log_notice
from kappa_tune.api.study import Study
from kappa_tune.arrays import Bools, Floats
from kappa_tune.data.features import ROUNDING_TOLERANCE
from kappa_tune.data.specimens import Specimens, from_kelvin, to_kelvin
from kappa_tune.errors import InputError
from kappa_tune.formatting import format_list, join_items, quote_text
from kappa_tune.settings.output_options import PredictSettings
from kappa_tune.settings.read_options import ReadOptions
from kappa_tune.tabular import read_specimens
from kappa_tune.tabular.units import convert_to_kelvin, format_unit, parse_temperature_unit

DEFAULT_TEMPERATURE_COUNT = 31
_SYMBOLS = {"K": "K", "C": "°C"}


def resolve_temperatures_K(study: Study, settings: PredictSettings) -> Floats:
    """Return `settings.temperatures` in K, or else a grid across the study's range.

    They are in `settings.temperature_unit`, or else in the unit of the study's table.

    Raises:
        InputError: No unit is provided, and the table's unit differs from that of the results.
    """
    result_unit = study.ensemble.training_data.temperature_unit
    if settings.temperatures is None:
        grid = from_kelvin(study.ensemble.axis.build_grid_K(DEFAULT_TEMPERATURE_COUNT), result_unit)
        grid[1:-1] = [float(f"{value:.5g}") for value in grid[1:-1]]
        return to_kelvin(grid, result_unit)
    if settings.temperature_unit is None:
        _validate_default_unit(study)
    unit, values = settings.temperature_unit or result_unit, np.array(settings.temperatures)
    temperatures_K = convert_to_kelvin(values, unit)
    symbol = _format_symbol(unit)
    if (is_invalid := temperatures_K <= 0).any():
        raise InputError(
            f"{values[is_invalid][0]:g} {symbol} is not above absolute zero; correct the value, "
            "or give its unit in `temperature_unit`",
            "temperatures",
        )
    if symbol != _SYMBOLS[result_unit]:
        converted = from_kelvin(temperatures_K, result_unit)
        log_notice(
            f"Converted `temperatures` from {_format_values(values)} {symbol} to "
            f"{_format_values(converted)} {_SYMBOLS[result_unit]}."
        )
    return temperatures_K


def validate_reference_range(query: Specimens, temperatures_K: Floats) -> None:
    """Require temperatures [T], each within the range of every specimen's reference."""
    lows, highs = query.temperature_ranges_K.T
    if not len(temperatures_K) or not is_in_reference_range(query, temperatures_K).all():
        first, last = (quote_text(query.names[i]) for i in (lows.argmax(), highs.argmin()))
        raise InputError(
            f"the study corrects {quote_text(str(query.reference))}, which every specimen needs "
            f"at the same temperatures, but {first} has none below {lows.max():.5g} K, and {last} "
            f"none above {highs.min():.5g} K. Add rows to the specimens, or change `temperatures`."
        )


def is_in_reference_range(query: Specimens, temperatures_K: Floats) -> Bools:
    lows, highs = query.temperature_ranges_K.T
    low, high = lows.max() * (1 - ROUNDING_TOLERANCE), highs.min() * (1 + ROUNDING_TOLERANCE)
    return np.asarray((temperatures_K >= low) & (temperatures_K <= high))


def _validate_default_unit(study: Study) -> None:
    data = study.ensemble.training_data
    if data.temperature_unit == "C":  # only a table wholly in °C has its results in °C
        return
    symbols = data.source_temperature_units or _read_source_units(study)
    if set(symbols) - {"K"}:
        hints = (f"`temperature_unit='{s.lstrip('°')}'`" for s in dict.fromkeys([*symbols, "K"]))
        raise InputError(
            f"their unit is ambiguous, since the study's table is in {join_items(symbols)} and "
            f"its results are in K. Pass {' or '.join(hints)}.",
            "temperatures",
        )


def _read_source_units(study: Study) -> tuple[str, ...]:
    """Return the units of a study of format 1, which stores none, if they can still be found."""
    manifest = study.repository.manifest
    options = {name: v for name, v in manifest.options.items() if name in ReadOptions.model_fields}
    if unit := options.get("temperature_unit"):
        return (_format_symbol(unit),)
    searched_paths = [Path(source) for source in manifest.sources]
    typed_paths = [Path(manifest.options[n]) for n in ("data", "curves") if n in manifest.options]
    for paths in searched_paths, typed_paths:
        if paths and paths[0].name == manifest.data_name and paths[0].is_file():
            options["curves"] = paths[1] if paths[1:] else None
            read_options = ReadOptions.model_validate(options)
            with suppress(InputError):
                return read_specimens(paths[0], read_options).specimens.source_temperature_units
    return ()


def _format_symbol(unit: str) -> str:
    return format_unit(parse_temperature_unit(unit) or unit)


def _format_values(values: Floats) -> str:
    if len(values) > 3:
        return f"{values[0]:.6g} … {values[-1]:.6g}"
    return format_list([f"{value:.6g}" for value in values])
