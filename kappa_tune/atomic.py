"""Files that are either complete or unchanged, whenever a process is killed or a disk fills up."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PARTIAL_SUFFIX = ".partial"
_MAX_PARTIAL_STEM_LENGTH = 40  # the longest valid name must leave room for the suffix


def write_file_atomically(path: Path, content: bytes) -> None:
    """Replace `path` in one step. An `OSError` names `path`."""
    with _add_path_to_errors(path), _open_replacement(path) as file:
        file.write(content)


@contextmanager
def open_output(path: Path) -> Iterator[BinaryIO]:
    """Open a user's output file, which is replaced in one step if the block succeeds.

    Missing directories are created, and a symbolic link is followed. A stream, which cannot be
    replaced, is written directly. An `OSError` names `path`.
    """
    with _add_path_to_errors(path):
        if is_stream(path):
            # Reopening a redirected stdout would truncate it, and lose its offset.
            with os.fdopen(os.dup(1), "wb") if is_stdout(path) else path.open("ab") as file:
                yield file
        else:
            target = resolve_path(path)
            target.parent.mkdir(parents=True, exist_ok=True)
            with _open_replacement(target) as file:
                yield file


def resolve_path(path: Path) -> Path:
    """Return the path that `open_output` replaces. Unlike `Path.resolve`, never raise."""
    return Path(os.path.realpath(path))


def is_stream(path: Path) -> bool:
    """Return whether `path` is a device, a pipe or this process's standard output."""
    with suppress(OSError):
        mode = path.stat().st_mode
        return is_stdout(path) or not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))
    return False


def is_stdout(path: Path) -> bool:
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.fstat(1))
    return False


@contextmanager
def _open_replacement(path: Path) -> Iterator[BinaryIO]:
    stem = path.name[:_MAX_PARTIAL_STEM_LENGTH]
    partial_path = path.with_name(f"{stem}.{os.urandom(4).hex()}{PARTIAL_SUFFIX}")
    try:
        with partial_path.open("xb") as file:
            # Before any content, since the file may be private. It may also not exist yet.
            with suppress(OSError):
                status = path.stat()
                os.fchmod(file.fileno(), stat.S_IMODE(status.st_mode))
                os.fchown(file.fileno(), status.st_uid, status.st_gid)
            yield file
        partial_path.replace(path)
    finally:
        if partial_path.exists():
            partial_path.unlink()


@contextmanager
def _add_path_to_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
