"""The options of `search` and `cross-validate`."""

from pathlib import Path
from typing import Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from kappa_tune.settings.hyperparameters import HYPERPARAMETER_CLASSES
from kappa_tune.settings.output_options import OutputOptions
from kappa_tune.settings.read_options import ReadOptions

DEFAULT_TRIALS = 40
DEFAULT_IN_FLIGHT = 8


class SearchSettings(ReadOptions):
    """docs/commands.md explains each option."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    data: Path | None = None
    folds: tuple[str, ...] | None = None
    kfold: int | None = Field(None, ge=2)
    holdout: tuple[str, ...] = ()
    models: tuple[str, ...] = tuple(HYPERPARAMETER_CLASSES)
    space: str | dict[str, object] = "default"
    trials: int = Field(DEFAULT_TRIALS, ge=1, le=100_000)
    seed: int = Field(0, ge=0, lt=2**32)
    in_flight: int = Field(DEFAULT_IN_FLIGHT, ge=1, le=4096)
    workers: int | None = Field(None, ge=1)
    study: Path | None = None
    address: str | None = None
    tracking_uri: str | None = Field(None, repr=False)

    @field_validator("models")
    @classmethod
    def _sort_models(cls, models: tuple[str, ...]) -> tuple[str, ...]:
        if not models or set(models) - HYPERPARAMETER_CLASSES.keys():
            raise ValueError(f"give one or more of {', '.join(HYPERPARAMETER_CLASSES)}")
        return tuple(family for family in HYPERPARAMETER_CLASSES if family in models)

    @model_validator(mode="after")
    def _validate_split(self) -> Self:
        if self.kfold is not None and self.folds is not None:
            raise ValueError("`folds` and `kfold` are two ways to split; give one of them")
        return self


class CrossValidationOptions(OutputOptions):
    """The options that `cross-validate` adds to those of `search`."""

    outer_folds: int | None = Field(None, ge=2)
    measured_points: int | None = Field(None, ge=1)
    plot: Path | None = None


class CrossValidationSettings(SearchSettings, CrossValidationOptions):
    """All the options of `cross-validate`."""

    def to_search_settings(self) -> SearchSettings:
        return SearchSettings(**{name: getattr(self, name) for name in SearchSettings.model_fields})
