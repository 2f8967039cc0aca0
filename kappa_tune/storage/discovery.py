"""Finding a study's directory, and locking it for one search."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from kappa_tune.atomic import PARTIAL_SUFFIX, write_file_atomically
from kappa_tune.data.specimens import Specimens
from kappa_tune.errors import InputError
from kappa_tune.settings.hyperparameters import SEARCHED_FAMILY
from kappa_tune.storage.archive import read_archive
from kappa_tune.storage.errors import CorruptFileError
from kappa_tune.storage.files import read_manifest, write_manifest
from kappa_tune.storage.manifest import Manifest
from kappa_tune.storage.repository import (
    DATA,
    MANIFEST,
    TRIALS,
    StudyRepository,
    list_trial_indices,
)

STUDIES_DIRECTORY = Path("studies")
_LATEST = STUDIES_DIRECTORY / "latest.txt"
_LOCK = ".lock"


def get_default_path(data_name: str, study_id: str) -> Path:
    stem = re.sub(r"[^\w-]+", "-", Path(data_name).stem).strip("-")[:60]
    return STUDIES_DIRECTORY / f"{stem or 'data'}-{study_id[:8]}"


def write_latest_path(path: Path) -> None:
    STUDIES_DIRECTORY.mkdir(exist_ok=True)
    write_file_atomically(_LATEST, bytes(path))


def read_latest_path() -> Path:
    """Return the study that finished last in the working directory."""
    if not _LATEST.is_file():
        raise InputError(
            "no search has finished in this directory; run kappa-tune search, or give `study`"
        )
    return Path(_LATEST.read_text(encoding="utf-8", errors="surrogateescape"))


def list_study_paths() -> list[Path]:
    """Return the studies in the working directory, and the latest one wherever it is."""
    paths = [path.parent for path in sorted(STUDIES_DIRECTORY.glob(f"*/{MANIFEST}"))]
    if _LATEST.is_file() and (read_latest_path() / MANIFEST).is_file():
        paths.append(read_latest_path())
    return list({path.resolve(): path for path in reversed(paths)}.values())[::-1]


def iter_finished_studies() -> Iterator[Path]:
    for path in list_study_paths():
        with suppress(InputError):
            if StudyRepository(path).is_finished():
                yield path


def find_manifest(path: Path) -> Manifest | None:
    """Return the manifest of the study at `path`, or None if there is no intact one."""
    with suppress(CorruptFileError):
        return read_manifest(path / MANIFEST) if path.is_dir() else None
    return None


@contextmanager
def lock_study(path: Path, manifest: Manifest, data: Specimens) -> Iterator[StudyRepository]:
    """Create or reopen the study at `path`, and keep other searches out of it meanwhile."""
    from filelock import FileLock, Timeout

    _validate_directory(path, manifest)
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"another search is running in {path}; wait for it, or stop it") from None
    with lock:
        _validate_directory(path, manifest)  # another search may have run in between
        for directory in path, path / TRIALS:
            for partial_path in directory.glob(f"*{PARTIAL_SUFFIX}"):
                partial_path.unlink(missing_ok=True)
        stored = find_manifest(path)
        # A study never shrinks: fewer trials than it has would discard results.
        indices = list_trial_indices(path, SEARCHED_FAMILY)
        trial_count = max([manifest.trial_count, *(index + 1 for index in indices)])
        merged = replace(_merge_history(stored, manifest), trial_count=trial_count)
        if merged != stored:
            write_manifest(path / MANIFEST, merged)
        repository = StudyRepository(path)
        try:
            repository.read_data()
        except CorruptFileError:
            repository.write_data(data)
        (path / TRIALS).mkdir(exist_ok=True)
        yield repository


def record_versions(repository: StudyRepository, versions: dict[str, str]) -> None:
    """Note in a locked study that these library versions are about to train it."""
    manifest = repository.manifest
    if versions not in [manifest.versions, *manifest.later_versions]:
        repository.manifest = replace(manifest, later_versions=[*manifest.later_versions, versions])
        write_manifest(repository.path / MANIFEST, repository.manifest)


def _merge_history(stored: Manifest | None, manifest: Manifest) -> Manifest:
    """Keep what `stored` says of the study's origin, and add the files that were read now."""
    if stored is None:
        return manifest
    return replace(
        stored,
        sources=list(dict.fromkeys(stored.sources + manifest.sources)),
        source_hashes=list(dict.fromkeys(stored.source_hashes + manifest.source_hashes)),
    )


def _validate_directory(path: Path, manifest: Manifest) -> None:
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file; give a directory", "study")
    if all(file.name == _LOCK or file.suffix == PARTIAL_SUFFIX for file in path.glob("*")):
        return
    stored_id = _find_study_id(path)
    if stored_id is None:
        raise InputError(f"{path} holds files but no readable study; give a new directory", "study")
    if stored_id != manifest.study_id:
        raise InputError(
            f"{path} holds the study {stored_id[:8]}, of other data or settings than "
            f"{manifest.study_id[:8]}; give a new directory, or omit it",
            "study",
        )


def _find_study_id(path: Path) -> str | None:
    if manifest := find_manifest(path):
        return manifest.study_id
    with suppress(CorruptFileError):
        return read_archive(path / DATA).get("study_id")
    return None
