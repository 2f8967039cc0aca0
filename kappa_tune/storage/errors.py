"""The two ways in which a stored file can be unusable. Only the first leads to retraining."""

from pathlib import Path

from kappa_tune.errors import InputError


class CorruptFileError(InputError):
    """A file is missing, fails its checksum, or has another study's id. A search rebuilds it."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is missing, damaged or from another study; "
            "run the same search again to rebuild it"
        )


class StudyFormatError(InputError):
    """A file is intact, but does not match the schema. Nothing overwrites it."""

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(f"{path} is intact, but this kappa-tune cannot read it: {problem}")
