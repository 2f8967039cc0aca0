"""Validates settings, and turns Pydantic's errors into `InputError`s."""

import csv
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from kappa_tune.errors import InputError
from kappa_tune.formatting import quote_text

Model = TypeVar("Model", bound=BaseModel)


def validate_settings(
    model: type[Model], values: Mapping[str, object], location: str | None = None
) -> Model:
    """Build `model` from `values`. A field that is a tuple of names also takes one line of CSV.

    Args:
        location: The file or section that holds the values. Without one they are parameters.
    """
    validate_keys(values, model.model_fields, location or "options")
    values = {
        name: _split_names(value) if _is_name_list(model, name) else value
        for name, value in values.items()
    }
    try:
        return model.model_validate(values)
    except ValidationError as error:
        detail = error.errors()[0]
        rule = detail["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if not detail["loc"]:
            raise InputError(f"{location}: {rule}" if location else rule) from None
        name, value = str(detail["loc"][0]), detail["input"]
        if detail["type"] == "missing":
            raise InputError(f"{location or 'options'}, {name} is missing") from None
        value_text = quote_text(value) if isinstance(value, str) else str(value)[:80]
        message = f"{value_text} is not valid: {rule}"
        if location:
            raise InputError(f"{location}, {name}: {message}") from None
        raise InputError(message, name) from None


def validate_keys(keys: Iterable[object], valid_keys: Iterable[str], location: str) -> None:
    """Reject the first key that is not valid, and suggest the nearest valid one."""
    candidates = list(valid_keys)
    for key in keys:
        if key not in candidates:
            nearest = get_close_matches(str(key), candidates, n=1, cutoff=0)[0]
            raise InputError(
                f"{location}: {quote_text(str(key))} is not known; "
                f"the nearest is {quote_text(nearest)}"
            )


def _is_name_list(model: type[BaseModel], name: str) -> bool:
    return model.model_fields[name].annotation in (tuple[str, ...], tuple[str, ...] | None)


def _split_names(value: object) -> object:
    if not isinstance(value, str | int):
        return value
    return [name.strip() for name in next(csv.reader([str(value)], skipinitialspace=True))] or [""]
