from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from kappa_tune.settings.read_options import ReadOptions
from kappa_tune.tabular import ReadResult, read_specimens


@pytest.fixture
def write(tmp_path: Path) -> Callable[..., Path]:
    def write_file(content: str | bytes, name: str = "fuel.csv") -> Path:
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def read(write: Callable[..., Path]) -> Callable[..., ReadResult]:
    def read_content(content: str | bytes, **options: Any) -> ReadResult:
        return read_specimens(write(content), ReadOptions(**options))

    return read_content
