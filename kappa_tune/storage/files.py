"""The path from a stored file to an object: verify, migrate, validate, deserialize."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from kappa_tune.atomic import write_file_atomically
from kappa_tune.storage.archive import Record, read_archive, write_archive
from kappa_tune.storage.errors import CorruptFileError, StudyFormatError
from kappa_tune.storage.identity import hash_json
from kappa_tune.storage.manifest import Manifest
from kappa_tune.storage.migrations import migrate_record
from kappa_tune.storage.schema import FORMAT_VERSION, SCHEMAS, validate_value
from kappa_tune.storage.serialization import deserialize_manifest, serialize_manifest

T = TypeVar("T")


def write_manifest(path: Path, manifest: Manifest) -> None:
    record = serialize_manifest(manifest)
    content = {"format_version": FORMAT_VERSION, "checksum": hash_json(record), **record}
    write_file_atomically(path, json.dumps(content, indent=1).encode())


def read_manifest(path: Path) -> Manifest:
    try:
        record = json.loads(path.read_bytes())
        version = record.pop("format_version")
        # A later format may compute its checksum differently.
        is_intact = version > FORMAT_VERSION or record.pop("checksum") == hash_json(record)
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise CorruptFileError(path) from error
    if not is_intact or version < 1:
        raise CorruptFileError(path)
    return _load_record(path, record, "manifest", version, deserialize_manifest)


def write_record(path: Path, study_id: str, record: Record) -> None:
    write_archive(path, {"format_version": FORMAT_VERSION, "study_id": study_id, **record})


def read_record(path: Path, study_id: str, kind: str, deserialize: Callable[[Record], T]) -> T:
    """Return the object in an archive of the study `study_id`, whose schema is that of `kind`."""
    record = read_archive(path)
    if record.pop("study_id", study_id) != study_id:
        raise CorruptFileError(path)
    return _load_record(path, record, kind, record.pop("format_version", 1), deserialize)


def _load_record(
    path: Path, record: Record, kind: str, version: int, deserialize: Callable[[Record], T]
) -> T:
    if version not in range(1, FORMAT_VERSION + 1):
        problem = f"it has format {version}, and the latest known is {FORMAT_VERSION}"
        raise StudyFormatError(path, f"{problem}; upgrade kappa-tune to open it")
    try:
        record = migrate_record(record, kind, version)
        validate_value(record, SCHEMAS[kind], kind)
        return deserialize(record)
    except KeyError as error:
        raise StudyFormatError(path, f"the key {error} is missing or unknown") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise StudyFormatError(path, " ".join(str(error).split())[:200]) from error
