"""What a study is: its data, and the settings that decide its results."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kappa_tune.data.folds import Fold
from kappa_tune.settings.hyperparameters import SEARCHED_FAMILY
from kappa_tune.settings.space import Space, load_space
from kappa_tune.storage import schema
from kappa_tune.storage.archive import Record
from kappa_tune.storage.identity import compute_study_id


@dataclass(frozen=True)
class StudyIdentity:
    """Two searches with the same identity are the same study."""

    data_hash: str
    folds: dict[str, list[int]]  # indices among the specimens that are not in `holdout`
    holdout: list[str]
    space: dict[str, Any]
    seed: int
    in_flight: int
    families: list[str]
    group_folds: dict[str, list[int]]  # those that only members are trained on
    startup_trial_count: int  # the number of results until which proposals are random

    def to_record(self) -> Record:
        return {key: getattr(self, key) for key in schema.IDENTITY}


@dataclass(frozen=True)
class Manifest:
    identity: StudyIdentity
    trial_count: int  # of the searched family
    data_name: str
    sources: list[str]  # the absolute paths of the data files, which no output may overwrite
    source_hashes: list[str]  # the SHA-256 of each of those files, which outlasts a move
    options: dict[str, Any]  # those of `search` that repeat the study
    versions: dict[str, str]  # of the libraries that began the study
    later_versions: list[dict[str, str]]  # and of any others that went on training it

    @cached_property
    def study_id(self) -> str:
        return compute_study_id(self.identity.to_record())

    @cached_property
    def folds(self) -> tuple[Fold, ...]:
        return _build_folds(self.identity.folds)

    @cached_property
    def group_folds(self) -> tuple[Fold, ...]:
        return _build_folds(self.identity.group_folds)

    @cached_property
    def space(self) -> Space:
        return load_space(self.identity.space)

    @property
    def trial_counts(self) -> dict[str, int]:
        """How many trials each family has, once the search has finished."""
        families = self.identity.families
        return {name: self.trial_count if name == SEARCHED_FAMILY else 1 for name in families}


def _build_folds(held_out_indices: dict[str, list[int]]) -> tuple[Fold, ...]:
    return tuple(Fold(name, tuple(indices)) for name, indices in held_out_indices.items())
