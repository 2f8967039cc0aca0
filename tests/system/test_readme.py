"""The README's commands, from a table to a prediction, a ranking and a report."""

import re
import shlex

import pandas as pd
import pytest

from tests.support import system as s


def read_code_blocks(language):
    page = (s.ROOT / "README.md").read_text()
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def test_readme_commands_succeed(working_directory):
    for name, text in zip(["new.csv", "measured.csv"], read_code_blocks("csv"), strict=True):
        (working_directory / name).write_text(text)
    for line in "".join(read_code_blocks("sh")).splitlines():
        s.run_command(*shlex.split(line, comments=True)[1:])
    curve = pd.read_csv("predicted.csv")
    assert curve.temperature_C.tolist() == list(range(25, 301, 25))
    # The example's simulated segments run from about 7 to 13 W/(m·K).
    assert curve.predicted.iloc[[0, -1]].tolist() == pytest.approx([7, 13], rel=0.1)
    updated = pd.read_csv("updated.csv")
    assert (updated.upper - updated.lower).mean() < (curve.upper - curve.lower).mean()
    assert len(pd.read_csv("picks.csv")) == 2
    assert pd.read_csv("ranking.csv").input[0] == "fission_density_per_cm3"
    assert "fuel.csv" in (working_directory / "report.html").read_text()
