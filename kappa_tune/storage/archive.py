"""Records in .npz files that are written atomically, and whose corruption is detected.

A record is a tree of JSON values and arrays. Each array is an entry of the archive, named by its
path in the tree, and the entry `header` holds the rest as JSON.
"""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kappa_tune.atomic import write_file_atomically
from kappa_tune.storage.errors import CorruptFileError, StudyFormatError

Record = dict[str, Any]


def write_archive(path: Path, record: Record) -> None:
    arrays: dict[str, NDArray[Any]] = {}
    header = json.dumps(_extract_arrays(record, "", arrays)).encode()
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, header=np.frombuffer(header, np.uint8), **arrays)
    write_file_atomically(path, buffer.getvalue())


def read_archive(path: Path) -> Record:
    """Return the record in a file.

    Raises:
        CorruptFileError: The file is missing, or fails the archive's checksums.
        StudyFormatError: The file is intact, but holds no record.
        OSError: The file cannot be read.
    """
    entries = _unpack_entries(path)
    try:
        arrays = {
            name.removesuffix(".npy"): np.load(io.BytesIO(content), allow_pickle=False)
            for name, content in entries.items()
        }
        record = dict(json.loads(arrays.pop("header").tobytes()))
        for name, array in arrays.items():
            *parents, key = name.split("/")
            node: Any = record
            for parent in parents:
                node = node[int(parent)] if isinstance(node, list) else node.setdefault(parent, {})
            if key in node:  # format 1 has both a column name and an array under `reference`
                node[f"{key}_header"] = node[key]
            node[key] = array
    except (ValueError, LookupError, TypeError, AttributeError, EOFError) as error:
        raise StudyFormatError(path, "it is not a JSON header with plain arrays") from error
    return record


def _unpack_entries(path: Path) -> dict[str, bytes]:
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        raise CorruptFileError(path) from None
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            entries = {entry.filename: archive.read(entry) for entry in archive.infolist()}
    except MemoryError:
        raise
    except Exception as error:  # the bytes are in memory, so only their content can be the cause
        raise CorruptFileError(path) from error
    # No CRC covers the archive's directory, where a corrupt length hides the entries after it.
    if len(entries) != int.from_bytes(content[-12:-10], "little"):
        raise CorruptFileError(path)
    return entries


def _extract_arrays(node: Any, prefix: str, arrays: dict[str, NDArray[Any]]) -> Any:
    """Return `node` without the arrays among its mappings' values, and add those to `arrays`."""
    if isinstance(node, list):
        return [_extract_arrays(item, f"{prefix}{i}/", arrays) for i, item in enumerate(node)]
    if not isinstance(node, dict):
        return node
    arrays |= {prefix + key: item for key, item in node.items() if isinstance(item, np.ndarray)}
    return {
        key: _extract_arrays(item, f"{prefix}{key}/", arrays)
        for key, item in node.items()
        if not isinstance(item, np.ndarray)
    }
