"""The options of `suggest`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from kappa_tune.formatting import quote_text
from kappa_tune.settings.output_options import OutputOptions, PredictSettings
from kappa_tune.settings.read_options import FormatOptions

Goal = Literal["explore", "minimize", "maximize"]
# Text such as "0:1" or "cast,rolled", or its parts. Only the study tells numbers from categories.
Variation = str | tuple[str, ...]

DEFAULT_COUNT = 3
MAX_COUNT = 100


class SuggestSettings(FormatOptions, OutputOptions):
    """docs/suggest.md explains each option."""

    candidates: Path | None = None
    vary: dict[str, Variation] = Field(default_factory=dict)
    count: int | None = Field(None, ge=1, le=MAX_COUNT)
    goal: Goal = "explore"
    temperatures: tuple[float, ...] | None = None
    plot: Path | None = None

    @field_validator("temperatures", mode="before")
    @classmethod
    def _parse_temperatures(cls, value: object) -> object:
        return PredictSettings.model_validate({"temperatures": value}).temperatures

    @field_validator("vary", mode="before")
    @classmethod
    def _parse_variations(cls, value: object) -> object:
        """Accept a mapping, or one or more texts of the form NAME=LOW:HIGH."""
        if value is None:
            return {}
        if isinstance(value, Mapping):
            return {str(name): _format_variation(variation) for name, variation in value.items()}
        variations = {}
        for text in value if isinstance(value, list | tuple) else [value]:
            name, _, variation = (part.strip() for part in str(text).rpartition("="))
            if not (name and variation):
                raise ValueError(f"write {quote_text(str(text))} as NAME=LOW:HIGH")
            if name in variations:
                raise ValueError(f"{quote_text(name)} has two ranges; give it one")
            variations[name] = variation
        return variations

    def to_predict_settings(self) -> PredictSettings:
        names = [*FormatOptions.model_fields, "temperatures"]
        return PredictSettings(**{name: getattr(self, name) for name in names})


def _format_variation(value: object) -> Variation:
    is_sequence = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(map(str, value)) if isinstance(value, Iterable) and is_sequence else str(value)
