"""Recognizes the files that no output may replace, even if they were moved, renamed or edited."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from kappa_tune.api.manifests import hash_sources
from kappa_tune.atomic import resolve_path
from kappa_tune.data.specimens import Specimens
from kappa_tune.errors import InputError
from kappa_tune.settings.read_options import FormatOptions, ReadOptions
from kappa_tune.settings.space import SHIPPED
from kappa_tune.storage.discovery import STUDIES_DIRECTORY
from kappa_tune.storage.repository import DATA, MANIFEST, STUDY_FILES, StudyRepository
from kappa_tune.tabular import read_query_specimens, read_specimens
from kappa_tune.tabular.written_header import read_file_start
from kappa_tune.tracking.location import DATABASE, LOCAL_DIRECTORY

# How the files that commands write begin. Parsing an earlier result would only cost time.
_RESULT_START = re.compile(
    rb"specimen[,\t]temperature_[KC][,\t]predicted[,\t]lower[,\t]|input[,\t]method[,\t]"
    rb"|rank[,\t]specimen[,\t][^\n]*[,\t]upper[,\t]extrapolated(?:[,\t]provenance)?\r?\n"
    rb"|(?:\*\*|[#!%]) kappa-tune export |PK\x03\x04.{26}metadata\.json"
    rb'|\[\n\{"|\x89PNG|%PDF|<\?xml[^>]*>\s*<!DOCTYPE svg|\s*<!doctype html>.*kappa-tune report',
    re.DOTALL,
)


def validate_overwrite(
    output: Path, sources: Iterable[Path], repository: StudyRepository | None
) -> None:
    """Reject an output that is one of `sources`, a table of the study, or a file of any study."""
    target = resolve_path(output)
    protected = [*sources, STUDIES_DIRECTORY / "latest.txt", LOCAL_DIRECTORY / DATABASE]
    for directory in target.parents:
        if (directory / MANIFEST).is_file() and (directory / DATA).is_file():
            protected += list_study_files(directory)
    if repository:
        protected += [*list_study_files(repository.path), *_list_study_sources(repository)]
    cause = next((str(path) for path in protected if _is_part_of(target, path)), None)
    if not cause and repository and target.is_file() and _is_study_table(target, repository):
        cause = "a table that this study reads"
    if cause:
        raise InputError(
            f"{output} holds your data ({cause}), and writing there would destroy it. "
            "Choose another name for the output."
        )


def list_study_files(study_path: Path) -> list[Path]:
    return [study_path / name for name in STUDY_FILES]


def _list_study_sources(repository: StudyRepository) -> list[Path]:
    """Return the study's sources where they were searched, and as typed, relative to here."""
    manifest = repository.manifest
    typed = (manifest.options.get(name) for name in ("data", "curves", "space"))
    paths = [*manifest.sources, *(p for p in typed if isinstance(p, str) and p not in SHIPPED)]
    return [path for path in map(Path, paths) if path.exists()]


def _is_part_of(target: Path, source: Path) -> bool:
    """Return whether `target` is `source`, a file in that directory, or a link to either."""
    if not target.is_file():
        return target == resolve_path(source)
    if not source.is_dir():
        return source.exists() and target.samefile(source)
    return target.is_relative_to(resolve_path(source)) or any(
        path.exists() and target.samefile(path) for path in source.iterdir()
    )


def _is_study_table(path: Path, repository: StudyRepository) -> bool:
    """Recognize a table by its hash, or else by its name or content.

    The hash alone misses a table that was edited since the search, and format 1 stores none.
    """
    manifest, data = repository.manifest, repository.training_data
    if set(hash_sources([path])) & set(manifest.source_hashes):
        return True
    if _RESULT_START.match(read_file_start(path)):
        return False
    moved_names = {source.name for source in map(Path, manifest.sources) if not source.exists()}
    has_curves = "curves" in manifest.options
    if path.name in moved_names or (has_curves and path.parent.name in moved_names):
        return True
    if has_curves and path.stem in (*data.names, *repository.holdout.names):
        return True
    options = {name: v for name, v in manifest.options.items() if name in ReadOptions.model_fields}
    read_options = ReadOptions.model_validate(options | {"curves": None})
    format_options = {name: v for name, v in options.items() if name in FormatOptions.model_fields}
    return (
        _is_readable(lambda: read_query_specimens(path, data, FormatOptions(**format_options)))
        or _is_readable(lambda: read_specimens(path, read_options))
        or (has_curves and _is_readable(lambda: _read_curves(path, data, format_options)))
    )


def _read_curves(path: Path, data: Specimens, format_options: dict[str, str]) -> object:
    import pandas as pd

    table = pd.DataFrame({"specimen": data.names, "x": data.values[:, 0]})
    options = ReadOptions.model_validate(format_options | {"curves": path, "inputs": ["x"]})
    return read_specimens(table, options)


def _is_readable(read: Callable[[], object]) -> bool:
    with suppress(InputError):
        read()
        return True
    return False
