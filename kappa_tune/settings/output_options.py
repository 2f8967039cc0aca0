"""The options of the commands that read a finished study."""

from itertools import chain, islice
from math import floor, isfinite
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, field_validator, model_validator

from kappa_tune.atomic import is_stream
from kappa_tune.settings.read_options import FormatOptions

Band = Literal["pointwise", "curve"]
Method = Literal["sweep", "shapley"]
SweepRange = Literal["observed", "paper"]

DEFAULT_LEVEL = 0.9
MAX_TEMPERATURES = 10_000


class OutputOptions(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True
    )

    output: Path | None = None


class PredictSettings(FormatOptions, OutputOptions):
    specimens: Path | None = None
    measurements: Path | None = None
    temperatures: tuple[FiniteFloat, ...] | None = Field(
        None, min_length=1, max_length=MAX_TEMPERATURES
    )
    level: float = Field(DEFAULT_LEVEL, gt=0, lt=1)
    band: Band = "pointwise"
    plot: Path | None = None

    @field_validator("temperatures", mode="before")
    @classmethod
    def _parse_temperatures(cls, value: object) -> object:
        """Expand numbers and ranges that are typed as text, alone or in a list."""
        if isinstance(value, str | int | float):
            value = str(value).split(",")
        if not isinstance(value, list | tuple):
            return value
        try:
            numbers = chain.from_iterable(
                _expand_range(part) if isinstance(part, str) else [part] for part in value
            )
            return list(islice(numbers, MAX_TEMPERATURES + 1))
        except (ValueError, OverflowError):
            raise ValueError(
                "give numbers such as 25,100, or a range first:last:step such as 0:300:10, "
                f"with a positive step and at most {MAX_TEMPERATURES:,} temperatures"
            ) from None


class SensitivitySettings(OutputOptions):
    method: Method | None = None  # the sweep, unless a specimen is named
    sweep_range: SweepRange = "observed"
    specimen: str | None = None
    plot: Path | None = None

    @model_validator(mode="after")
    def _validate_method(self) -> Self:
        if self.specimen is not None and self.method == "sweep":
            raise ValueError("`specimen` requires `method='shapley'`")
        if self.sweep_range != "observed" and self.is_shapley:
            raise ValueError("`sweep_range` requires `method='sweep'`")
        return self

    @property
    def is_shapley(self) -> bool:
        return self.method == "shapley" or self.specimen is not None

    def get_table_paths(self) -> dict[str, Path]:
        """Return the path of each table: `output` and, unless that is a stream, its siblings."""
        if self.output is None:
            return {}
        paths, stem, suffix = {"input": self.output}, self.output.stem, self.output.suffix
        if not is_stream(self.output):
            for by in ["temperature", "specimen"] if self.is_shapley else ["temperature"]:
                paths[by] = self.output.parent / f"{stem}_by_{by}{suffix}"
        return paths


def _expand_range(text: str) -> list[float]:
    if ":" not in text:
        return [float(text)]
    first, last, step = map(float, text.split(":"))
    if not (isfinite(step) and step > 0 and 0 <= (last - first) / step <= MAX_TEMPERATURES):
        raise ValueError(text)
    return [round(first + i * step, 9) for i in range(floor((last - first) / step + 1e-9) + 1)]
