"""The values that generated candidates may take."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import nan

import numpy as np

from kappa_tune.arrays import Bools, Floats
from kappa_tune.data.specimens import Input, Specimens
from kappa_tune.errors import InputError
from kappa_tune.formatting import quote_text, suggest_name
from kappa_tune.settings.suggest_options import Variation

# This fraction of the draws lies on each bound, since an optimum often does.
_BOUND_FRACTION = 0.05
_MAX_MAGNITUDE = 1e100


@dataclass(frozen=True)
class NumericRange:
    low: float
    high: float
    is_integer: bool

    def draw_values(self, quantiles: Floats, *, is_log: bool) -> Floats:
        """Return round values [N], with 100 to 1,000 steps in the range or in each decade."""
        if self.low == self.high:
            return np.full(len(quantiles), self.low)
        fractions = (quantiles - _BOUND_FRACTION) / (1 - 2 * _BOUND_FRACTION)
        if is_log and self.low > 0:
            values = self.low * (self.high / self.low) ** fractions
            steps = 10 ** np.floor(np.log10(values) - 2)
        else:
            values = self.low + (self.high - self.low) * fractions
            steps = 10 ** np.floor(np.log10(self.high - self.low) - 2)
        steps = np.maximum(steps, 1) if self.is_integer else steps
        return np.asarray(np.clip(np.round(values / steps) * steps, self.low, self.high))

    def contains_values(self, values: Floats) -> Bools:
        tolerance = 1e-9 * max(abs(self.low), abs(self.high))
        return (values >= self.low - tolerance) & (values <= self.high + tolerance)


@dataclass(frozen=True)
class CategoryRange:
    codes: Floats

    def draw_values(self, quantiles: Floats, *, is_log: bool) -> Floats:
        return np.asarray(self.codes[(quantiles * len(self.codes)).astype(int)])

    def contains_values(self, values: Floats) -> Bools:
        return np.isin(values, self.codes)


InputRange = NumericRange | CategoryRange


def get_observed_range(data: Specimens, input_index: int) -> InputRange:
    observed = data.values[:, input_index]
    if data.inputs[input_index].categories:
        return CategoryRange(np.unique(observed))
    return NumericRange(observed.min(), observed.max(), _is_integer(observed))


def resolve_ranges(data: Specimens, variations: Mapping[str, Variation]) -> dict[int, InputRange]:
    """Return the range of each input that `variations` names, by the input's index.

    Raises:
        InputError: A name is no input of `data`, or a range is malformed or reversed.
    """
    indices = {name: i for i, spec in enumerate(data.inputs) for name in (spec.name, spec.label)}
    ranges: dict[int, InputRange] = {}
    for name, variation in variations.items():
        if name not in indices:
            hint = suggest_name(name, (spec.name for spec in data.inputs))
            raise InputError(f"{quote_text(name)} is no input of the study. {hint}", "vary")
        index = indices[name]
        if index in ranges:
            raise InputError(f"{quote_text(name)} has two ranges; give it one", "vary")
        spec = data.inputs[index]
        ranges[index] = (
            _parse_categories(spec, variation)
            if spec.categories
            else _parse_bounds(spec, variation, data.values[:, index])
        )
    return ranges


def _parse_categories(spec: Input, variation: Variation) -> CategoryRange:
    if isinstance(variation, str):
        variation = (variation,) if variation in spec.categories else tuple(variation.split(","))
    names = [name.strip() for name in variation] or [""]
    for name in names:
        if name not in spec.categories:
            raise InputError(
                f"{quote_text(name)} is no category of {quote_text(spec.name)}. List its "
                f"categories with commas. {suggest_name(name, spec.categories)}",
                "vary",
            )
    return CategoryRange(np.unique([float(spec.categories.index(name)) for name in names]))


def _parse_bounds(spec: Input, variation: Variation, observed: Floats) -> NumericRange:
    parts = variation.split(":") if isinstance(variation, str) else variation
    location = f"the range {quote_text(':'.join(parts))} of {quote_text(spec.name)}"
    try:
        bounds = [float(part) for part in parts]
    except ValueError:
        bounds = [nan]
    if len(bounds) not in (1, 2) or not all(abs(bound) < _MAX_MAGNITUDE for bound in bounds):
        raise InputError(
            f"{location} must be one or two finite numbers, as in the study's own "
            f"{observed.min():.4g}:{observed.max():.4g}",
            "vary",
        )
    low, high = bounds[0], bounds[-1]
    if low > high:
        raise InputError(f"{location} is reversed; write {high:g}:{low:g}", "vary")
    has_integer_bounds = all(part.strip().lstrip("+-").isdigit() for part in parts)
    return NumericRange(low, high, has_integer_bounds and _is_integer(observed))


def _is_integer(values: Floats) -> bool:
    return bool((values == values.round()).all())
