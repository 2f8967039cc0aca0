"""The reader and writer of one study directory."""

from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from kappa_tune.analysis.result import StudyResult
from kappa_tune.arrays import Floats
from kappa_tune.data.folds import split_holdout
from kappa_tune.data.specimens import Specimens
from kappa_tune.ensemble.fold_layout import FoldLayout
from kappa_tune.errors import InputError
from kappa_tune.models.trial import TrialResult
from kappa_tune.settings.hyperparameters import SEARCHED_FAMILY
from kappa_tune.storage import serialization
from kappa_tune.storage.archive import Record
from kappa_tune.storage.errors import CorruptFileError
from kappa_tune.storage.files import T, read_manifest, read_record, write_record

MANIFEST, DATA, BASELINES, ENSEMBLE = "manifest.json", "data.npz", "baselines.npz", "ensemble.npz"
TRIALS, REPORT = "trials", "report.html"
STUDY_FILES = MANIFEST, DATA, BASELINES, ENSEMBLE, TRIALS


class StudyRepository:
    """Reading raises `CorruptFileError` or `StudyFormatError`, unless a method says otherwise."""

    def __init__(self, path: Path) -> None:
        if not (path / MANIFEST).exists() and not (path / DATA).exists():
            raise InputError(f"{path} is not a study: it has no {MANIFEST}", "study")
        self.path = path
        self.manifest = read_manifest(path / MANIFEST)

    @property
    def name(self) -> str:
        return self.path.resolve().name

    @property
    def training_data(self) -> Specimens:
        """The specimens that the search sees."""
        return self._split_data[0]

    @property
    def holdout(self) -> Specimens:
        return self._split_data[1]

    @cached_property
    def layout(self) -> FoldLayout:
        return FoldLayout(self.training_data, self.manifest.folds)

    def write_data(self, data: Specimens) -> None:
        self._write_record(DATA, serialization.serialize_data(data))

    def read_data(self) -> Specimens:
        """Return all the specimens, those of the holdout included."""
        return self._read_record(DATA, "data", serialization.deserialize_data)

    def write_trial(self, trial: TrialResult) -> None:
        name = _format_trial_name(trial.family, trial.index)
        self._write_record(name, serialization.serialize_trial(trial))

    def read_trial(self, family: str, index: int) -> TrialResult:
        name = _format_trial_name(family, index)
        return self._read_record(name, "trial", serialization.deserialize_trial)

    def read_trials(self, family: str, count: int) -> list[TrialResult]:
        """Return the first `count` trials of a family, all of which must exist."""
        return [self.read_trial(family, index) for index in range(count)]

    def iter_intact_trials(self, skipped: Container[tuple[str, int]] = ()) -> Iterator[TrialResult]:
        """Yield the trials stored so far, but for corrupt ones and `skipped` (family, index)."""
        for family in self.manifest.identity.families:
            for index in list_trial_indices(self.path, family):
                if (family, index) not in skipped:
                    with suppress(CorruptFileError):
                        yield self.read_trial(family, index)

    def write_baselines(self, errors: dict[str, Floats]) -> None:
        self._write_record(BASELINES, serialization.serialize_baselines(errors))

    def read_baselines(self) -> dict[str, Floats]:
        """Return each baseline's MAPE [H] on the held-out specimens."""
        return self._read_record(BASELINES, "baselines", serialization.deserialize_baselines)

    def write_result(self, result: StudyResult) -> None:
        (self.path / REPORT).unlink(missing_ok=True)  # it describes an earlier result
        self._write_record(ENSEMBLE, serialization.serialize_result(result))

    def read_result(self) -> StudyResult:
        """Return the result of the search that finished last. An extension may be under way."""
        if not (self.path / ENSEMBLE).exists():
            raise InputError(
                f"the search in {self.path} has not finished "
                f"({len(list_trial_indices(self.path, SEARCHED_FAMILY))} of "
                f"{self.manifest.trial_count} trials are done); run the same search to resume it"
            )
        deserialize = partial(serialization.deserialize_result, layout=self.layout)
        return self._read_record(ENSEMBLE, "ensemble", deserialize)

    def is_finished(self) -> bool:
        """Return whether there is an intact result for the manifest's number of trials."""
        with suppress(CorruptFileError):
            has_result = (self.path / ENSEMBLE).exists()
            return has_result and self.read_result().summary.trials == self.manifest.trial_count
        return False

    def is_complete(self) -> bool:
        """Return whether the search has finished, and every one of its files is intact."""
        with suppress(CorruptFileError):
            if self.is_finished():
                self.read_baselines()
                for family, count in self.manifest.trial_counts.items():
                    self.read_trials(family, count)
                return True
        return False

    @cached_property
    def _split_data(self) -> tuple[Specimens, Specimens]:
        return split_holdout(self.read_data(), self.manifest.identity.holdout)

    def _read_record(self, name: str, kind: str, deserialize: Callable[[Record], T]) -> T:
        return read_record(self.path / name, self.manifest.study_id, kind, deserialize)

    def _write_record(self, name: str, record: Record) -> None:
        write_record(self.path / name, self.manifest.study_id, record)


def list_trial_indices(study_path: Path, family: str) -> list[int]:
    paths = (study_path / TRIALS).glob(f"{_get_trial_prefix(family)}{'[0-9]' * 5}.npz")
    return sorted(int(path.stem[-5:]) for path in paths)


def _format_trial_name(family: str, index: int) -> str:
    return f"{TRIALS}/{_get_trial_prefix(family)}{index:05d}.npz"


def _get_trial_prefix(family: str) -> str:
    return "" if family == SEARCHED_FAMILY else f"{family}-"
