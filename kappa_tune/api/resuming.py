"""A search on a stored study, which supplies the data and every omitted option.

So no change of a default locks anyone out of a study. What is provided must agree with it.
"""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from kappa_tune.api.datasets import EXAMPLE_NAME, Table, list_paths, log_notice, read_table
from kappa_tune.api.manifests import create_identity, hash_sources, serialize_options
from kappa_tune.data.specimens import Specimens
from kappa_tune.errors import InputError
from kappa_tune.settings.hyperparameters import SEARCHED_FAMILY
from kappa_tune.settings.search_options import SearchSettings
from kappa_tune.settings.space import resolve_space_files
from kappa_tune.storage.errors import CorruptFileError
from kappa_tune.storage.identity import hash_data
from kappa_tune.storage.manifest import Manifest
from kappa_tune.storage.repository import StudyRepository

# The part of a study's identity that each option decides. Any other option is one of reading.
_IDENTITY_KEYS = {
    "folds": "folds",
    "kfold": "folds",
    "holdout": "holdout",
    "space": "space",
    "seed": "seed",
    "models": "families",
    "in_flight": "in_flight",
}


def resume_study(
    repository: StudyRepository, settings: SearchSettings, table: "Table | None"
) -> tuple[Manifest, Specimens]:
    """Return the manifest and the data with which to resume or extend a stored study.

    Raises:
        InputError: `table`, or an option that `settings` sets, would make another study.
    """
    manifest = repository.manifest
    stored_options = get_stored_options(manifest)
    provided = {
        name: value
        for name, value in serialize_options(settings).items()
        if name in settings.model_fields_set and value is not None and name != "data"
    }
    no_split = dict.fromkeys(["folds", "kfold"] if provided.keys() & {"folds", "kfold"} else [])
    merged = SearchSettings.model_validate(stored_options | no_split | provided)

    stored_data = None
    with suppress(CorruptFileError):
        stored_data = repository.read_data()
    is_table_read = table is not None or stored_data is None
    if table is None and stored_data is not None:
        data = stored_data
    else:
        table = _require_table(repository) if table is None else table
        data = _read_same_data(repository, table, merged, stored_data)

    for name, value in provided.items():
        if name in _IDENTITY_KEYS:
            is_same = _is_same_option(manifest, name, value, merged, data)
        else:
            is_same = is_table_read or value == stored_options[name]
        if not is_same:
            stored = stored_options[name]
            stored_text = "without it" if stored in (None, []) else f"with {json.dumps(stored):.80}"
            raise InputError(
                f"{repository.path} holds a study of other data or settings: it was searched "
                f"{stored_text}, which differs from {json.dumps(value):.80}. Omit the option to "
                "continue that study, or give `study` a new directory.",
                name,
            )
    sources = list_paths(table, merged.curves) if is_table_read else []
    is_extended = "trials" in settings.model_fields_set and SEARCHED_FAMILY in merged.models
    resumed = replace(
        manifest,
        trial_count=settings.trials if is_extended else manifest.trial_count,
        sources=[str(path.resolve()) for path in sources],
        source_hashes=list(hash_sources(sources)),
    )
    return resumed, data


def get_stored_options(manifest: Manifest) -> dict[str, Any]:
    """Return every option of a stored study, the omitted ones included."""
    identity = manifest.identity
    explicit = {"seed": identity.seed, "in_flight": identity.in_flight, "models": identity.families}
    return serialize_options(SearchSettings.model_validate({})) | manifest.options | explicit


def _is_same_option(
    manifest: Manifest, name: str, value: Any, merged: SearchSettings, data: Specimens
) -> bool:
    """Return whether an option is as it was typed for the study, or has the same effect."""
    stored = get_stored_options(manifest)[name]
    if name == "space":
        # A space file may have been edited, but the shipped space that it extends may change.
        entries = json.loads(json.dumps(resolve_space_files(value, Path())))
        is_same_source = value == stored or (isinstance(value, dict) and isinstance(stored, dict))
        if entries.pop("extends", None) and is_same_source:
            return all(manifest.identity.space[key] == entry for key, entry in entries.items())
    elif value == stored:
        return True
    else:
        merged = merged.model_copy(update={"space": manifest.identity.space})
    key = _IDENTITY_KEYS[name]
    return bool(getattr(create_identity(merged, data), key) == getattr(manifest.identity, key))


def warn_if_table_changed(repository: StudyRepository) -> None:
    """Log a notice if the study's table can be found, and no longer holds the study's data."""
    manifest = repository.manifest
    if not (table := _find_table(manifest)):
        return
    curves = manifest.options.get("curves")
    if curves and not Path(curves).exists():
        return
    if set(hash_sources(list_paths(table, curves and Path(curves)))) <= set(manifest.source_hashes):
        return
    try:  # it may only have been saved again
        settings = SearchSettings.model_validate(get_stored_options(manifest))
        _read_same_data(repository, table, settings, repository.read_data())
    except (InputError, OSError):
        log_notice(
            f"{table} has changed since this study was searched, and the study knows only what it "
            "held then. Search again to use the new data."
        )


def _find_table(manifest: Manifest) -> Path | None:
    """Return the file that a study was read from: where it was, or else as it was typed."""
    paths = map(Path, filter(None, [*manifest.sources, manifest.options.get("data")]))
    return next(
        (path for path in paths if path.name == manifest.data_name and path.is_file()), None
    )


def _require_table(repository: StudyRepository) -> Path | None:
    """Return the file that a study was read from, or None for the example."""
    table = _find_table(repository.manifest)
    if table is None and repository.manifest.data_name != EXAMPLE_NAME:
        raise InputError(
            f"the data of {repository.path} is damaged; give the table again to rebuild it"
        )
    return table


def _read_same_data(
    repository: StudyRepository,
    table: "Table | None",
    settings: SearchSettings,
    stored_data: Specimens | None,
) -> Specimens:
    """Read `table` with the study's own inputs and groups, which may no longer be the default."""
    if stored_data is not None and settings.inputs is None:
        settings = settings.model_copy(update={"inputs": tuple(i.name for i in stored_data.inputs)})
    data = read_table(table, settings).specimens
    ungrouped = replace(data, group_column=None, groups=None)
    for candidate in [data] if data.is_split_by_group else [data, ungrouped]:
        if hash_data(candidate) == repository.manifest.identity.data_hash:
            return candidate
    raise InputError(
        f"{repository.path} holds a study of other data or settings: the table, as it is read now, "
        "differs from the stored one. Omit the table to continue that study, or give a new "
        "directory.",
        "study",
    )
