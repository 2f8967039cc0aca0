"""Search spaces: the values that each hyperparameter of a trial may take."""

from collections.abc import Mapping
from math import inf, prod
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, model_validator

from kappa_tune.errors import InputError
from kappa_tune.settings.hyperparameters import MlpHyperparameters
from kappa_tune.settings.validation import validate_keys, validate_settings
from kappa_tune.settings.yaml_file import read_yaml

Value = bool | int | float | str
SHIPPED = ("default", "quick", "medium", "large", "paper")
# The files that `default` stands for, each with its maximum number of training specimens.
_DEFAULT_SPACES = ("default", 30), ("medium", 150), ("large", inf)


class Range(BaseModel):
    """A numeric range that includes both bounds."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _validate_bounds(self) -> Self:
        if self.low > self.high:
            raise ValueError(f"low ({self.low}) is above high ({self.high}); swap them")
        if self.log and self.low <= 0:
            raise ValueError(f"a log range needs low above 0, not {self.low}")
        return self


SpaceEntry = Range | tuple[Value, ...]  # a tuple of one choice fixes the hyperparameter
Space = dict[str, SpaceEntry]  # has every field of `MlpHyperparameters`


def load_space(
    source: str | Mapping[str, object], directory: Path = Path(), *, specimen_count: int = 0
) -> Space:
    """Read a search space, with an entry for every hyperparameter.

    Args:
        source: The name of a shipped space, the path of a YAML file, or such a file's mapping.
        directory: The directory that a relative path starts from.
        specimen_count: The number of training specimens, which selects the shipped file that the
            name `default` stands for, in `extends` too.

    Raises:
        InputError: A file is missing, or a key or value is invalid.
    """
    entries, base_name = _read_entries(source, directory, ())
    if base_name is None:
        fields = MlpHyperparameters.model_fields
        return {name: (field.default,) for name, field in fields.items()} | entries
    if base_name == "default":
        base_name = next(name for name, limit in _DEFAULT_SPACES if specimen_count <= limit)
    package = Path(__file__).parents[1]
    # A wheel has the spaces inside the package, and a checkout has them beside it.
    root = package if (package / "search_spaces").is_dir() else package.parent
    base = load_space(f"{base_name}.yaml", root / "search_spaces", specimen_count=specimen_count)
    return base | entries


def select_startup_trial_count(specimen_count: int) -> int:
    """Return the number of results until which a new study's proposals are random.

    On few specimens the scores are noisy, and a sampler that exploits them early overfits them.
    So Optuna's default of 10 is doubled there.
    """
    return 10 if specimen_count > 100 else 20


def resolve_space_files(source: str | Mapping[str, object], directory: Path) -> dict[str, object]:
    """Return an equivalent mapping that names no file. It may still extend a shipped space."""
    entries, base_name = _read_entries(source, directory, ())
    return ({"extends": base_name} if base_name else {}) | serialize_space(entries)


def list_searched_hyperparameters(space: Space) -> list[str]:
    """Return the names of the hyperparameters that can take more than one value."""
    return [name for name, entry in space.items() if isinstance(entry, Range) or len(entry) > 1]


def count_combinations(space: Space, names: tuple[str, ...]) -> int:
    """Return the number of combinations of the named integer or categorical hyperparameters."""
    entries = [space[name] for name in names]
    return prod(int(e.high - e.low + 1) if isinstance(e, Range) else len(e) for e in entries)


def serialize_space(space: Space) -> dict[str, object]:
    """Return the space as the mapping that its YAML file would hold."""
    return {
        name: entry.model_dump() if isinstance(entry, Range) else entry if entry[1:] else entry[0]
        for name, entry in space.items()
    }


def _read_entries(
    source: object, directory: Path, visited: tuple[Path, ...]
) -> tuple[Space, str | None]:
    """Follow `extends` through files; return their entries, and the shipped name that ends it."""
    if isinstance(source, Mapping):
        location, provided = "space", dict(source)
    elif source in SHIPPED:
        return {}, str(source)
    else:
        path = directory / str(source)
        if not path.is_file():
            names = ", ".join(SHIPPED)
            raise InputError(f'the space "{source}" is neither a file nor one of {names}')
        if path.resolve() in visited:
            raise InputError(f"{path}: extends leads back to this file; remove one of the links")
        location, provided = str(path), read_yaml(path)
        directory, visited = path.parent, (*visited, path.resolve())
    validate_keys(provided, [*MlpHyperparameters.model_fields, "extends"], location)
    entries: Space = {}
    base_name = None
    if "extends" in provided:
        entries, base_name = _read_entries(provided.pop("extends"), directory, visited)
    entries |= {name: _parse_entry(name, value, location) for name, value in provided.items()}
    return entries, base_name


def _parse_entry(name: str, provided: object, location: str) -> SpaceEntry:
    def validate_value(value: object) -> Value:
        config = validate_settings(MlpHyperparameters, {name: value}, location)
        validated: Value = getattr(config, name)
        return validated

    if isinstance(provided, Mapping):
        if MlpHyperparameters.model_fields[name].annotation not in (int, float):
            raise InputError(
                f"{location}, {name}: only numbers have ranges; give a list of choices"
            )
        bounds = validate_settings(Range, provided, f"{location}, {name}")
        low, high = validate_value(bounds.low), validate_value(bounds.high)
        return (low,) if low == high else bounds.model_copy(update={"low": low, "high": high})
    choices = provided if isinstance(provided, list | tuple) else [provided]
    if not choices:
        raise InputError(f"{location}, {name}: the list is empty; give at least one value")
    return tuple(dict.fromkeys(map(validate_value, choices)))
