"""The manifest of a new study, from its settings and its data."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from kappa_tune.api.datasets import EXAMPLE_NAME, Table, list_paths
from kappa_tune.data.folds import Fold, make_folds, make_group_folds, resolve_holdout, split_holdout
from kappa_tune.data.specimens import Specimens
from kappa_tune.settings.hyperparameters import SEARCHED_FAMILY
from kappa_tune.settings.search_options import SearchSettings
from kappa_tune.settings.space import load_space, select_startup_trial_count, serialize_space
from kappa_tune.storage.identity import hash_data
from kappa_tune.storage.manifest import Manifest, StudyIdentity

_LIBRARIES = "kappa-tune", "numpy", "optuna", "ray", "scikit-learn", "tensorflow", "tensorflow-cpu"
# Where a search runs and is tracked does not change its result, and may hold credentials.
_UNRECORDED_OPTIONS = {"study", "workers", "address", "tracking_uri", "trials"}


def create_manifest(settings: SearchSettings, table: "Table | None", data: Specimens) -> Manifest:
    """Describe a search on `data`, which was read from `table`; None stands for the example."""
    name = table.name if isinstance(table, Path) else EXAMPLE_NAME if table is None else "dataframe"
    sources = list_paths(table, settings.curves)
    return Manifest(
        identity=create_identity(settings, data),
        trial_count=settings.trials if SEARCHED_FAMILY in settings.models else 0,
        data_name=name,
        sources=[str(path.resolve()) for path in sources],
        source_hashes=list(hash_sources(sources)),
        options=serialize_options(settings, exclude_defaults=True),
        versions=get_library_versions(),
        later_versions=[],
    )


def create_identity(settings: SearchSettings, data: Specimens) -> StudyIdentity:
    holdout_names = resolve_holdout(data, settings.holdout)
    training_data, _ = split_holdout(data, holdout_names)
    folds = make_folds(
        training_data, names=settings.folds, kfold=settings.kfold, seed=settings.seed
    )
    space = load_space(settings.space, specimen_count=len(training_data))
    return StudyIdentity(
        data_hash=hash_data(data),
        folds=_serialize_folds(folds),
        holdout=holdout_names,
        # Through JSON, so that it compares equal to a stored one.
        space=json.loads(json.dumps(serialize_space(space))),
        seed=settings.seed,
        in_flight=settings.in_flight,
        startup_trial_count=select_startup_trial_count(len(training_data)),
        families=list(settings.models),
        group_folds=_serialize_folds(make_group_folds(training_data, folds, settings.seed)),
    )


def serialize_options(
    settings: SearchSettings, *, exclude_defaults: bool = False
) -> dict[str, Any]:
    """Return the options that decide a study's results, as JSON values."""
    return settings.model_dump(
        mode="json", exclude_defaults=exclude_defaults, exclude=_UNRECORDED_OPTIONS
    )


def hash_sources(sources: list[Path]) -> Iterator[str]:
    """Yield the SHA-256 of each regular file among `sources`, or in a directory among them."""
    for source in sources:
        for path in sorted(source.iterdir()) if source.is_dir() else [source]:
            if path.is_file():
                with suppress(PermissionError), path.open("rb") as file:
                    yield hashlib.file_digest(file, "sha256").hexdigest()


def get_library_versions() -> dict[str, str]:
    versions = {}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):  # only one build of TensorFlow is installed
            versions[name.removesuffix("-cpu")] = version(name)
    return versions


def _serialize_folds(folds: tuple[Fold, ...]) -> dict[str, list[int]]:
    return {fold.name: list(fold.held_out_indices) for fold in folds}
