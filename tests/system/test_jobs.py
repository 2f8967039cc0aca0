"""The shipped jobs, reduced to a test's size."""

import shutil

import numpy as np
import pandas as pd
import pytest
import yaml

import kappa_tune
from kappa_tune.api.inline import finish_inline
from kappa_tune.api.search import prepare_study
from kappa_tune.settings.job import load_job
from tests.support import system as s


def write_job(directory, name, **changes):
    """Return the path of a changed copy of a job, and the directory of its outputs."""
    ignore = shutil.ignore_patterns("output")
    path = shutil.copytree(s.ROOT / "jobs", directory / "jobs", ignore=ignore) / f"{name}.yaml"
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | changes))
    return path, path.parent / "output" / name


def run_job_without_ray(path):
    """Search in this process, so that the command finds its study finished."""
    settings = load_job(path).search
    finish_inline(*prepare_study(settings, None), settings.study)
    return s.run_command("run", path)


def test_default_job_writes_every_output(working_directory):
    path, output_directory = write_job(working_directory, "default", trials=4, workers=1)
    assert "simulated" in s.run_command("run", path).stderr.splitlines()[0]
    assert len(list(output_directory.iterdir())) == 6
    for name in "held-out.csv", "sensitivity.csv", "sensitivity_by_temperature.csv", "report.html":
        assert "simulated" in (output_directory / name).read_text()


def test_paper_job_labels_its_split_and_keeps_it_out_of_mape(working_directory):
    space = {"extends": "paper", "depth": 2, "width": 16, "batch_size": 200, "copies": 200}
    changes = {"space": space | {"learning_rate": 0.05}, "trials": 3, "study": "study"}
    path, output_directory = write_job(working_directory, "paper", **changes)
    result = run_job_without_ray(path)
    scores = pd.read_csv(output_directory / "scores.csv")
    assert scores.scored_on.tolist() == [
        "80/20 split of noisy copies, each specimen on both sides",
        "holdout: F",
    ]
    assert scores.after_sma[0] < 10
    study = kappa_tune.open_study(path.parent / "study")
    rows = kappa_tune.predict(study)
    errors = (100 * (rows.predicted / rows.measured - 1).abs()).groupby(rows.specimen).mean()
    assert errors.index.tolist() == list("ABCEHI")
    assert study.summary.mape == pytest.approx(errors.mean())
    assert not np.isclose(study.summary.mape, scores[["before_sma", "after_sma"]]).any()
    assert f"error of {errors.mean():.1f}%" in result.stdout


def test_planning_job_predicts_a_grid(working_directory):
    path, output_directory = write_job(working_directory, "planning", trials=4, study="study")
    run_job_without_ray(path)
    rows = pd.read_csv(output_directory / "predictions.csv")
    assert len(rows) == 12 * 9
    mean = rows.groupby("specimen").predicted.mean()
    # The simulated loss is exp(-0.075) for each 1e21 fissions/cm³.
    assert mean["20% U-235 at 6e21"] / mean["20% U-235 at 5e21"] == pytest.approx(0.93, abs=0.04)
