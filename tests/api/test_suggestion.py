"""`suggest`. benchmarks/backtest.py measures its gain on real curves."""

import subprocess
import sys
from dataclasses import replace
from io import StringIO

import numpy as np
import pandas as pd
import pytest

import kappa_tune
from kappa_tune import InputError
from kappa_tune.api import suggestion as suggestion_module
from kappa_tune.api.jobs import validate_job
from kappa_tune.api.outputs import validate_outputs
from kappa_tune.api.suggestion import suggest_specimens
from kappa_tune.data.example import simulate
from kappa_tune.report.figures import render_svg
from kappa_tune.report.suggestions import plot_suggestion
from kappa_tune.settings.job import load_job
from kappa_tune.settings.read_options import ReadOptions
from kappa_tune.settings.suggest_options import SuggestSettings
from kappa_tune.tabular import read_specimens
from kappa_tune.tabular.csv_writer import to_columns
from tests.support.studies import search_table
from tests.support.system import ROOT, run_command

INPUTS = ["level", "slope", "idle_1", "idle_2"]
RESULTS = ["score", "predicted", "lower", "upper", "extrapolated"]
POOL = pd.DataFrame(to_columns(simulate(200, seed=1).replace_temperatures(np.empty(0))))


def search_frame(path, specimens, conductivity, *, model="gaussian_process", **read_options):
    """Search a table with a row for each specimen, whose k falls as 1/T from its value at 300 K."""
    table = pd.DataFrame(specimens).assign(k=conductivity)
    table = table.assign(specimen=[f"S{i}" for i in range(len(table))])
    table = table.merge(pd.DataFrame({"temperature_K": [300.0, 400, 500, 600]}), how="cross")
    table["conductivity_W_mK"] = table.pop("k") * 300 / table.temperature_K
    if "reference" in read_options:
        table["k_model_W_mK"] = 600 / table.temperature_K
    names = tuple(header.split()[0] for header in specimens)
    data = read_specimens(table, ReadOptions(inputs=names, **read_options)).specimens
    return search_table(path, data, models=[model], kfold=2)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    path, specimens = tmp_path_factory.mktemp("study"), simulate(14, seed=0, points=6)
    return search_table(path, specimens, models=["gaussian_process"], kfold=4)


@pytest.fixture(scope="module")
def mixed_study(tmp_path_factory):
    """It has a unit, a category, an input named like a result, and no Gaussian process."""
    dose, route = np.arange(8) * 1.5, ["cast", "=rolled"] * 4
    inputs = {"dose (dpa)": dose, "route": route, "score": [3, 1, 4, 1, 5, 9, 2, 6]}
    conductivity = np.exp(-dose / 10) * np.tile([10, 20], 4)
    return search_frame(tmp_path_factory.mktemp("mixed"), inputs, conductivity, model="extra_trees")


@pytest.mark.parametrize("goal", ["explore", "minimize", "maximize"])
def test_table_agrees_with_predict_and_is_deterministic(study, goal):
    options = {"count": 6, "goal": goal, "temperatures": [400, 900]}
    picks = kappa_tune.suggest(study, POOL, **options)
    assert list(picks) == ["rank", "specimen", *INPUTS, *RESULTS, "provenance"]
    assert picks["rank"].tolist() == [1, 2, 3, 4, 5, 6]
    assert picks.score.is_monotonic_decreasing
    assert set(picks.provenance) == {"simulated"}
    curves = kappa_tune.predict(study, picks, temperatures=[400, 900])
    for name in "predicted", "lower", "upper":
        expected = np.sqrt(curves[name].to_numpy().reshape(6, 2).prod(axis=1))
        np.testing.assert_allclose(picks[name], expected, rtol=1e-6)
    assert picks.extrapolated.all()  # the data end at 800 K
    pd.testing.assert_frame_equal(picks, kappa_tune.suggest(study, POOL, **options))


@pytest.mark.parametrize(
    ("goal", "temperature", "level", "slope"),
    [("minimize", 300, 0, 1), ("minimize", 800, 0, 0), ("maximize", 800, 1, 1)],
)
def test_optimum_depends_on_goal_and_temperature(study, goal, temperature, level, slope):
    vary = {"level": (0, 1), "slope": "0:1"}
    best = kappa_tune.suggest(study, vary=vary, goal=goal, temperatures=[temperature]).iloc[0]
    assert (best.level, best.slope) == pytest.approx((level, slope), abs=0.1)


def test_exploration_fills_the_gap_in_the_data(tmp_path):
    x = np.array([1.0, 1.1, 1.2, 1.3, 2.9, 3.0])
    picks = kappa_tune.suggest(search_frame(tmp_path, {"x": x}, x), count=2)
    assert picks.x.between(1.5, 2.7).all()


def test_exploration_tries_a_dopant_that_no_specimen_has(tmp_path):
    x = np.linspace(0, 1, 6)
    study = search_frame(tmp_path, {"x": x, "y": 0.0}, 1 + x)
    candidates = pd.DataFrame({"x": [0.1, 0.3, 0.5, 0.4], "y": [0, 0, 0, 0.5]})
    assert kappa_tune.suggest(study, candidates, count=1).y[0] == 0.5


@pytest.mark.parametrize("goal", ["explore", "minimize"])
def test_picks_are_never_neighbors(study, goal):
    picks = kappa_tune.suggest(study, vary="level=0:1", count=5, goal=goal)
    assert np.diff(np.sort(picks.level)).min() > 0.1
    assert (picks[INPUTS[1:]].nunique() == 1).all()


@pytest.mark.parametrize("goal", ["explore", "minimize"])
def test_measured_specimens_come_last_and_duplicates_once(study, goal):
    measured = pd.DataFrame(study.ensemble.training_data.values, columns=INPUTS)
    new = pd.DataFrame(0.9, index=range(3), columns=INPUTS).assign(idle_1=[0.5, 0.5, 0.501])
    candidates = pd.concat([measured, new], ignore_index=True)
    picks = kappa_tune.suggest(study, candidates, count=3, goal=goal)
    assert sorted(picks.idle_1[:2]) == [0.5, 0.501]
    assert picks.level[2] in measured.level.to_numpy()
    with pytest.raises(InputError, match="17 is above the 16 candidates with distinct inputs"):
        kappa_tune.suggest(study, candidates, count=17)


def test_rounded_constant_does_not_make_a_measured_specimen_new(tmp_path):
    x = np.array([1.0, 1.1, 1.2, 1.3, 3.0])
    study = search_frame(tmp_path, {"x": x, "y": 1 / 3}, 1 / x)
    candidates = pd.DataFrame({"x": [3.0, 1.15], "y": 0.3333333333})
    assert kappa_tune.suggest(study, candidates, goal="minimize").x.tolist() == [1.15, 3.0]


def test_measurements_in_the_candidates_are_not_used(study):
    curves = pd.DataFrame(to_columns(simulate(200, seed=1)))
    actual, expected = (kappa_tune.suggest(study, t, goal="minimize") for t in (curves, POOL))
    pd.testing.assert_frame_equal(actual, expected)


def test_categories_units_and_clashing_names(mixed_study):
    picks = kappa_tune.suggest(mixed_study, count=4, temperatures=400)
    assert list(picks)[2:6] == ["dose [dpa]", "route", "score", "pick_score"]
    assert set(picks.route) == {"cast", "=rolled"}
    assert (picks.score == picks.score.round()).all()
    expected = kappa_tune.predict(mixed_study, picks, temperatures=[400])
    np.testing.assert_allclose(picks.predicted, expected.predicted)
    fixed = kappa_tune.suggest(mixed_study, vary={"route": "cast", "dose": (2, 4)})
    assert set(fixed.route) == {"cast"}
    assert fixed["dose [dpa]"].between(2, 4).all()
    with pytest.raises(InputError, match='"0:1" is no category of "route"'):
        kappa_tune.suggest(mixed_study, vary="route=0:1")


def test_reference_enters_the_goal(tmp_path):
    x = np.linspace(1, 2, 6)
    study = search_frame(tmp_path, {"x": x}, x, reference="k_model_W_mK")
    candidates = pd.DataFrame({"specimen": ["A", "B"], "x": [1.1, 1.9], "k_model_W_mK": [2, 0.2]})
    candidates = candidates.merge(pd.DataFrame({"temperature_K": [500, 300]}), how="cross")
    picks = kappa_tune.suggest(study, candidates, goal="minimize", temperatures=400)
    assert picks.specimen.tolist() == ["B", "A"]
    np.testing.assert_allclose(picks.predicted, [0.19, 1.1], rtol=0.05)
    np.testing.assert_allclose(picks.predicted, kappa_tune.predict(study, picks).predicted)
    assert kappa_tune.suggest(study, candidates).predicted.notna().all()
    assert kappa_tune.suggest(study).predicted.isna().all()
    assert render_svg(plot_suggestion(suggest_specimens(study, SuggestSettings())))
    with pytest.raises(InputError, match="none above 500 K"):
        kappa_tune.suggest(study, candidates, temperatures=600)
    with pytest.raises(InputError, match="needs a table of candidates"):
        kappa_tune.suggest(study, goal="minimize")


def test_study_without_an_interval(tmp_path):
    study = search_frame(tmp_path, {"x": [1.0, 2.5, 4.0]}, [3, 2, 1.5])
    picks = kappa_tune.suggest(study, goal="minimize")
    assert picks.lower.isna().all()
    assert (picks[["score", "predicted"]] > 0).all(axis=None)


@pytest.mark.parametrize("goal", ["explore", "maximize"])
def test_released_study_of_format_1(goal):
    study = kappa_tune.open_study(ROOT / "tests/storage/released/format-1/study")
    picks = kappa_tune.suggest(study, goal=goal, temperatures=400, temperature_unit="K")
    expected = kappa_tune.predict(study, picks, temperatures=[400], temperature_unit="K")
    pd.testing.assert_frame_equal(picks[RESULTS[1:]], expected[RESULTS[1:]], rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vary": "level=1:0"}, "is reversed; write 0:1"),
        ({"vary": "level"}, "as NAME=LOW:HIGH"),
        ({"vary": "level=0:1:2"}, "one or two finite numbers"),
        ({"vary": "level=0:"}, "one or two finite numbers"),
        ({"vary": {"level": (0, np.inf)}}, "one or two finite numbers"),
        ({"vary": {"level": "nan:1"}}, "one or two finite numbers"),
        ({"vary": ["level=0:1", "level=0:2"]}, "has two ranges"),
        ({"vary": "levl=0:1"}, 'Did you mean "level"'),
        ({"vary": "level=0.5", "count": 2}, "above the 1 candidate"),
        ({"vary": "level=0:1", "candidates": POOL}, "give one of them"),
        ({"candidates": POOL[:0]}, "no "),
        ({"candidates": POOL.drop(columns="slope")}, 'no column for "slope"'),
        ({"count": 0}, "`count`"),
        ({"goal": "lowest"}, "`goal`"),
        ({"temperatures": "hot"}, "`temperatures`.*give numbers"),
    ],
)
def test_invalid_input_is_rejected(study, options, message):
    with pytest.raises(InputError, match=message):
        kappa_tune.suggest(study, **options)


def test_candidates_past_the_limit_are_rejected(study, monkeypatch):
    monkeypatch.setattr(suggestion_module, "MAX_CANDIDATES", 199)
    with pytest.raises(InputError, match="200 candidates are past the limit of 199"):
        kappa_tune.suggest(study, POOL)


def test_generated_names_differ_from_the_study_s(tmp_path):
    specimens = replace(simulate(4, seed=0, points=4), names=("a", "b", "pick 1", "pick 3"))
    study = search_table(tmp_path, specimens, models=["gaussian_process"], kfold=2)
    assert kappa_tune.suggest(study).specimen.tolist() == ["pick 2", "pick 4", "pick 5"]


@pytest.mark.parametrize("vary", [["route=cast,=rolled"], ["dose=0:5", "score=1:9"], []])
def test_plot_labels_its_inputs(mixed_study, vary):
    variations = dict(text.split("=", 1) for text in vary)
    suggestion = suggest_specimens(mixed_study, SuggestSettings(vary=variations))
    svg = render_svg(plot_suggestion(suggestion)).decode()
    assert all(name in svg for name in [*(variations or ["dose", "route", "score"]), "measured"])


def test_earlier_picks_can_be_overwritten_until_they_hold_data(study, working_directory, caplog):
    picks, path = kappa_tune.suggest(study), working_directory / "next.csv"
    picks.to_csv(path, index=False)
    validate_outputs(tables=[path], repository=study.repository)
    kappa_tune.predict(study, path)
    assert "never saw" not in caplog.text
    picks.assign(temperature_K=300, conductivity_W_mK=9.0).to_csv(path, index=False)
    with pytest.raises(InputError, match="holds your data"):
        validate_outputs(tables=[path], repository=study.repository)


def test_command_writes_a_table_and_loads_no_training_library(study, working_directory):
    code = (
        "import sys; from kappa_tune.cli.app import app; app(sys.argv[1:], standalone_mode=False); "
        "assert not {'tensorflow', 'sklearn', 'ray', 'mlflow'} & sys.modules.keys()"
    )
    arguments = "suggest", "--study", study.path, "--vary", "level=0:1", "--goal", "minimize"
    piped = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert piped.returncode == 0, piped.stderr
    result = run_command(*arguments, "-o", "next.csv", "--plot", "next.svg")
    pd.testing.assert_frame_equal(pd.read_csv("next.csv"), pd.read_csv(StringIO(piped.stdout)))
    assert '1. "pick 1" is predicted' in result.stdout
    assert "simulated" in result.stdout
    assert "simulated" in (working_directory / "next.svg").read_text()


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("{vary: {u235_bol_wtpct: 40:20}}", "is reversed; write 20:40"),
        ("{vary: [unknown=0:1]}", "is no input of the study"),
        ("{candidates: pool.csv, output: pool.csv}", "would destroy it"),
    ],
)
def test_job_step_is_validated_before_the_search(working_directory, step, message):
    path = working_directory / "job.yaml"
    path.write_text(f"suggest: {step}")
    POOL.to_csv("pool.csv")
    with pytest.raises(InputError, match=message):
        validate_job(load_job(path))
