"""The units of a table to predict, relative to the study's. They convert only where certain."""

import re

import numpy as np

from kappa_tune.arrays import Floats
from kappa_tune.data.specimens import Input
from kappa_tune.errors import InputError
from kappa_tune.formatting import quote_text
from kappa_tune.settings.read_options import FormatOptions
from kappa_tune.tabular.inference.headers import Quantity, split_unit
from kappa_tune.tabular.inference.quantities import resolve_unit
from kappa_tune.tabular.read_log import ReadLog
from kappa_tune.tabular.table import Column
from kappa_tune.tabular.table_schema import normalize_name
from kappa_tune.tabular.units import (
    CELSIUS,
    IDENTITY,
    KELVIN,
    Conversion,
    convert_values,
    find_conversion,
    parse_temperature_unit,
)

# These match a normalized name, in which Δ is δ.
_DIFFERENCE = re.compile(
    r"δ|delta|diff(?!us)|(?:super|sub|under|over)_?(?:heat|cool)|(?:^|_)(?:d_?t|dtemp[a-z]*|rise"
    r"|drop|gradient|span|range|swing|increase|decrease|change|offset|excess|amplitude|step|margin"
    r"|interval|window|hysteresis|shift|spread)(?:_|$)"
)
_ABSOLUTE_TEMPERATURE = re.compile(r"temp|^t(?:_|[a-z]?$)|_t$|point")
_MAX_MAGNITUDE_RATIO = 10  # the smallest step between two prefixes of a unit


def infer_input_conversion(
    input_: Input, column: Column, known_values: Floats, log: ReadLog
) -> Conversion:
    """Return the conversion from `column` to `input_`, whose study has `known_values` [S]."""
    header = column.header
    if header.text == input_.name and input_.unit is None:
        return IDENTITY
    unit = split_unit(header.name, header.unit)[1]
    study_unit = split_unit(input_.name, input_.unit)[1] or ("%" if "%" in input_.name else None)
    if input_.unit is None and _is_unit_in_name(header.text, unit, input_.name):
        return IDENTITY
    if unit and study_unit:
        return _convert_declared_unit(input_, column, (unit, study_unit), known_values)
    if unit:
        raise InputError(
            f"{column.location}: the study's input {quote_text(input_.name)} has no unit, so "
            f"{quote_text(unit)} cannot be converted to it. Give the values as in the study, from "
            f"{known_values.min():.4g} to {known_values.max():.4g}, and remove the unit."
        )
    if study_unit:
        if _is_other_unit_likely(column.parsed.values, known_values, study_unit):
            raise InputError(
                f"{column.location}: the input has no unit, and its values do not look like the "
                f"study's {known_values.min():.4g} to {known_values.max():.4g} {study_unit}. Add "
                f"the unit to the header, as in {quote_text(f'{header.name} ({study_unit})')}."
            )
        log.add_notice(f"{quote_text(header.text)} has no unit, and is read in {study_unit}.")
    return IDENTITY


def validate_reference_unit(
    reference: Column, known_values: Floats, options: FormatOptions, log: ReadLog
) -> None:
    """Accept a reference without a unit as W/(m·K) if that, and no other prefix, fits the study."""
    median = np.median(reference.require_numbers())
    low, high = known_values.min(), known_values.max()
    has_other_fit = any(low <= median * factor <= high for factor in (0.001, 0.1, 100, 1000))
    if median < low / 2 or median > high * 2 or has_other_fit:
        resolve_unit(reference, Quantity.CONDUCTIVITY, None, options)
    header = quote_text(reference.header.text)
    log.add_notice(f"{header} has no unit, and is read in W/(m·K).")


def _is_unit_in_name(text: str, unit: str | None, name: str) -> bool:
    """Return whether the header only repeats the input's name, as "mo_wtpct (wt%)" does."""
    text_key, unit_key, name_key = (
        normalize_name(re.sub("%|percent", "pct", part)).replace("_", "")
        for part in (text, unit or "", name)
    )
    is_suffix = len(unit_key) > 2 and name_key.endswith(unit_key)  # not the m of "alum"
    return text_key == name_key or (is_suffix and text_key == name_key + unit_key)


def _convert_declared_unit(
    input_: Input, column: Column, units: tuple[str, str], known_values: Floats
) -> Conversion:
    unit, study_unit = units
    key = normalize_name(input_.name.replace("∆", "Δ"))
    is_temperature = bool(parse_temperature_unit(unit))
    is_difference = is_temperature and bool(_DIFFERENCE.search(key))
    if not (conversion := find_conversion(unit, study_unit, is_difference=is_difference)):
        raise InputError(
            f"{column.location}: {quote_text(unit)} cannot be converted to the study's unit with "
            f"certainty. Give this input in {study_unit}."
        )
    if is_temperature and not is_difference and not _ABSOLUTE_TEMPERATURE.search(key):
        values = column.require_numbers()
        absolute, difference = (
            conversion.convert_values(values),
            conversion.convert_differences(values),
        )
        if _measure_gap(difference, known_values) < _measure_gap(absolute, known_values):
            raise InputError(
                f"{column.location}: this could be a temperature or a temperature difference, "
                f"which convert differently. Give this input in {study_unit}."
            )
    return conversion


def _is_other_unit_likely(values: Floats, known_values: Floats, study_unit: str) -> bool:
    """Return whether every value is off by a unit's prefix, or between K and °C."""
    if (unit := parse_temperature_unit(study_unit)) in (KELVIN, CELSIUS):
        converted = convert_values(values, CELSIUS if unit == KELVIN else KELVIN, unit)
        return 2 * _measure_gap(converted, known_values) < _measure_gap(values, known_values)
    actual, known = (np.abs(v[np.nan_to_num(v) != 0]) for v in (values, known_values))
    if not (len(actual) and len(known)):
        return False
    gap = _measure_gap(np.log(actual), np.log(known))
    return bool(gap > np.log(_MAX_MAGNITUDE_RATIO))


def _measure_gap(values: Floats, known_values: Floats) -> float:
    """Return how far the nearest of `values` is outside the range of `known_values`."""
    gaps = np.abs(values - values.clip(known_values.min(), known_values.max()))
    return float(np.min(gaps[~np.isnan(gaps)], initial=np.inf))
