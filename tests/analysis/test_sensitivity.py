from dataclasses import replace

import numpy as np
import pytest
from matplotlib.container import BarContainer

import kappa_tune
from kappa_tune.analysis.sensitivity.collinearity import find_collinear_groups
from kappa_tune.analysis.sensitivity.ranking import Ranking
from kappa_tune.analysis.sensitivity.ranking_text import list_conclusions
from kappa_tune.analysis.sensitivity.response import GRID_NODES, Response
from kappa_tune.analysis.sensitivity.shapley import compute_shapley_effects, select_shapley_samples
from kappa_tune.analysis.sensitivity.sweep import SweepPlanner, compute_sweep_effects
from kappa_tune.analysis.sensitivity.tables import build_ranking_tables
from kappa_tune.api.analysis import rank_inputs
from kappa_tune.api.datasets import read_example
from kappa_tune.data.example import simulate
from kappa_tune.data.specimens import Input
from kappa_tune.data.target import CONDUCTIVITY
from kappa_tune.report.sensitivity import plot_sensitivity
from kappa_tune.settings.output_options import SensitivitySettings

SPECIMENS = simulate(20, seed=0)
LEVEL, SLOPE, NOISE, _ = SPECIMENS.values.T
UNIT_SWEEP_VARIANCE = np.linspace(0, 1, 100).var()


def replace_inputs(*columns, categories=None):
    values = np.column_stack(columns)
    inputs = [Input(f"x{i}", categories=(categories or {}).get(i, ())) for i in range(len(columns))]
    return replace(SPECIMENS, inputs=tuple(inputs), values=values, values_sd=values * np.nan)


def build_response(function, *variant_functions, weights=(1,)):
    def predict_variants(values):
        targets = [f(values) for f in (function, *(variant_functions or [function]))]
        return np.repeat(np.array(targets)[..., None], len(GRID_NODES), axis=2)

    return Response(predict_variants, np.array([0, *weights]))


def rank_by_sweep(specimens, response, sweep_range="observed"):
    groups = find_collinear_groups(specimens)
    planner = SweepPlanner(specimens, groups, sweep_range)
    effects = compute_sweep_effects(response, planner, groups, lambda *_: None)
    return Ranking(specimens, response, groups, "sweep", effects)


def build_sweep_rows(specimens, sweep_range="observed"):
    groups = find_collinear_groups(specimens)
    planner = SweepPlanner(specimens, groups, sweep_range)
    return [planner.build_group_rows(group) for group in groups]


@pytest.mark.parametrize("method", ["sweep", "shapley"])
def test_ranking_recovers_the_simulated_effects(study, method):
    table = kappa_tune.sensitivity(study, method=method)
    assert table.input[:2].tolist() == ["level", "slope"]
    assert table["rank"].tolist() == [1, 2, 3, 4]
    assert table.importance[1] > 3 * table.importance[2]
    assert table.significant.tolist() == [True, True, False, False]
    assert table.direction.tolist() == ["raises k", "raises k when hot, else lowers it", "", ""]
    assert table.rank_stability[:2].tolist() == [1, 1]
    assert 0 < table.spread[0] < table.importance[0] / 2
    assert set(table.provenance) == {"simulated"}


def test_input_that_only_the_model_relies_on_is_no_main_input(study):
    ranking = rank_by_sweep(SPECIMENS, build_response(lambda v: v[:, 0] + 9 * v[:, 2]))
    table = build_ranking_tables(ranking)["input"]
    assert (table["input"][0], table["significant"][0], table["direction"][0]) == (
        "idle_1",
        False,
        "",
    )
    assert list_conclusions(ranking, study.summary) == ["The main inputs: level."]
    summary = replace(study.summary, versus_baselines={"mean_curve": "worse"})
    assert "mean little" in list_conclusions(ranking, summary)[1]


def test_conclusions_state_that_no_input_is_significant(study):
    ranking = rank_by_sweep(replace_inputs(NOISE), build_response(lambda v: v[:, 0]))
    (sentence,) = list_conclusions(ranking, study.summary)
    assert sentence.startswith("No input is significant")


def test_shapley_values_match_the_closed_form():
    specimens, x = simulate(9, seed=0), np.array([1.0, 2, -1, 5])
    response = build_response(lambda v: 3 * v[:, 0] + v[:, 1] * v[:, 2])
    a, b, c, _ = specimens.values.T
    interactions = (x[1] - b) * (x[2] + c) / 2, (x[2] - c) * (x[1] + b) / 2
    expected = np.mean([3 * (x[0] - a), *interactions, 0 * a], axis=1)
    effects = compute_shapley_effects(
        response, x[None], specimens.values, find_collinear_groups(specimens), lambda *_: None
    )
    assert [changes[0, 0, 0] for changes in effects.input_changes] == pytest.approx(expected)


def test_shapley_value_of_a_collinear_group_ignores_impossible_combinations():
    specimens = replace_inputs(LEVEL, SLOPE, LEVEL)
    response = build_response(lambda v: v[:, 0] + 50 * (v[:, 0] - v[:, 2]) ** 2 * v[:, 1])
    values, groups = specimens.values, find_collinear_groups(specimens)
    effects = compute_shapley_effects(response, values, values, groups, lambda *_: None)
    actual = [changes[0, :, 0] for changes in effects.group_changes]
    np.testing.assert_allclose(actual, [LEVEL - LEVEL.mean(), 0 * LEVEL], atol=1e-9)


@pytest.mark.parametrize("explains_one", [False, True])
def test_shapley_samples_are_bounded_on_a_wide_table(explains_one):
    values = np.random.default_rng(0).random((2000, 1000))
    explained, background = select_shapley_samples(values, explains_one=explains_one)
    assert 4 <= max(len(explained), 1) * len(background) <= 32


def test_specimen_values_add_up_to_its_distance_from_the_mean(study):
    specimens = study.repository.training_data
    table = kappa_tune.sensitivity(study, specimen=specimens.names[4], by="temperature")
    query = specimens.replace_temperatures(np.unique(table.temperature_K))
    k = study.ensemble.predict(query, 0.9, "pointwise").predicted.reshape(len(specimens), -1)
    np.testing.assert_allclose(
        table.groupby("temperature_K").value.sum(), k[4] - k.mean(axis=0), atol=1e-4
    )


def test_specimen_has_signed_bars_and_the_directions_of_the_overall_ranking(study):
    specimens = study.repository.training_data
    name = specimens.names[specimens.values[:, 0].argmin()]
    table = kappa_tune.sensitivity(study, specimen=name).set_index("input")
    assert table.value["level"] < 0
    expected = kappa_tune.sensitivity(study).set_index("input").direction
    assert table.direction.to_dict() == expected.to_dict()

    bar_axes, line_axes = plot_sensitivity(
        rank_inputs(study, SensitivitySettings(specimen=name))
    ).axes
    widths = [bars[0].get_width() for bars in bar_axes.containers if isinstance(bars, BarContainer)]
    assert widths == pytest.approx(table.value.tolist())
    assert [text.get_text() for text in line_axes.get_legend().get_texts()] == list(table.index)


@pytest.mark.parametrize("sweep_range", ["observed", "paper"])
def test_sweep_importance_is_the_variance_over_the_range(sweep_range):
    specimens = replace_inputs(LEVEL + 10, SLOPE)
    ranking = rank_by_sweep(specimens, build_response(lambda v: 2 * v[:, 0]), sweep_range)
    span = np.ptp(LEVEL) if sweep_range == "observed" else LEVEL.max() + 10
    assert ranking.importance[0] == pytest.approx([4 * span**2 * UNIT_SWEEP_VARIANCE, 0])


def test_collinear_inputs_share_a_rank_and_a_constant_is_last():
    specimens = replace_inputs(LEVEL, SLOPE, 1 - LEVEL, 0 * LEVEL + 7)
    response = build_response(lambda v: v[:, 0] + 1.5 * v[:, 1] - v[:, 2])
    table = build_ranking_tables(rank_by_sweep(specimens, response))["input"]
    assert table["input"] == ["x0", "x2", "x1", "x3"]
    assert table["rank"].tolist() == [1, 1, 2, 3]
    assert table["tied_with"] == ["x2", "x0", "", ""]
    assert table["importance"][0] == pytest.approx(4 * table["own_importance"][0])
    assert table["direction"] == ["raises k", "lowers k", "raises k", "constant"]


def test_collinear_inputs_have_the_effect_and_direction_of_their_joint_change():
    specimens = replace_inputs(LEVEL, 2 * LEVEL)
    response = build_response(lambda v: v[:, 0] * v[:, 1] - 0.1 * v[:, 0])
    ranking = rank_by_sweep(specimens, response)
    x = np.linspace(LEVEL.min(), LEVEL.max(), 100)
    assert ranking.importance[0] == pytest.approx([np.var(2 * x**2 - 0.1 * x)])
    opposed = rank_by_sweep(specimens, build_response(lambda v: v[:, 1] - v[:, 0]))
    assert opposed.directions == ["raises k", "raises k"]


@pytest.mark.parametrize(
    ("first", "relation"),
    [(LEVEL, lambda x: 5 - 3 * x), (LEVEL + 1, np.square), (10 ** (4 * LEVEL), lambda x: 7 / x)],
)
def test_every_sweep_keeps_the_relation_of_collinear_inputs(first, relation):
    group_rows, other_rows = build_sweep_rows(replace_inputs(first, relation(first), SLOPE))
    for rows in group_rows, other_rows:
        np.testing.assert_allclose(rows[:, 1], relation(rows[:, 0]), rtol=1e-6)
    assert np.ptp(group_rows[:, 0]) == pytest.approx(np.ptp(first))


def test_one_value_near_zero_does_not_make_an_input_logarithmic():
    x = np.append(1e-6, LEVEL[1:])
    (rows,) = build_sweep_rows(replace_inputs(x, 3 - x))
    np.testing.assert_allclose(rows[:, 0], np.linspace(x.min(), x.max(), 100))


def test_numeric_input_follows_the_category_that_it_is_collinear_with():
    codes = (LEVEL > 0.5).astype(float)
    specimens = replace_inputs(3 + 2 * codes, codes, SLOPE, categories={1: ("a", "b")})
    group_rows, other_rows = build_sweep_rows(specimens)
    assert {(x, code) for x, code, _ in group_rows} == {(3, 0), (5, 1)}
    assert (other_rows[:, 0] == 3 + 2 * other_rows[:, 1]).all()


@pytest.mark.parametrize("total", [1, 100])
@pytest.mark.parametrize("seed", range(5))
def test_sweeps_of_fractions_visit_only_valid_compositions(seed, total):
    fractions = total * np.random.default_rng(seed).dirichlet([0.3, 0.5, 1, 4], len(LEVEL))
    columns = fractions[:, 0] / 2, fractions[:, 0] / 2, *fractions.T[1:]
    specimens = replace_inputs(*columns, 500 + 100 * LEVEL)
    for group, rows in zip(
        find_collinear_groups(specimens), build_sweep_rows(specimens), strict=True
    ):
        np.testing.assert_allclose(rows[:, :5].sum(axis=1), total)
        assert rows.min() >= 0
        expected_span = np.ptp(specimens.values[:, group.representative])
        assert np.ptp(rows[:, group.representative]) == pytest.approx(expected_span, rel=0.01)


def test_paper_range_sweeps_collinear_inputs_together_and_holds_others_at_half():
    rows, _ = build_sweep_rows(replace_inputs(LEVEL, 3 - LEVEL, SLOPE), "paper")
    expected = [[0, 3 - LEVEL.min(), SLOPE.max() / 2], [LEVEL.max(), 0, SLOPE.max() / 2]]
    np.testing.assert_allclose(rows[[0, -1]], expected)


def test_spread_and_ranks_respect_the_weights_of_variants():
    functions = [lambda v, c=c: c * v[:, 0] + v[:, 1] for c in (2, 2, 0, 100)]
    specimens = replace_inputs(LEVEL, SLOPE)
    ranking = rank_by_sweep(specimens, build_response(*functions, weights=(0.9, 0.1, 0)))
    table = build_ranking_tables(ranking)["input"]
    assert table["rank_stability"] == pytest.approx([0.9, 0.9])
    assert table["spread"][0] == pytest.approx(0.3 * table["importance"][0])
    assert (table["best_rank"][0], table["worst_rank"][0]) == (1, 2)
    ranking = rank_by_sweep(specimens, build_response(*functions, weights=(0.999, 0.001, 0)))
    assert ranking.rank_ranges.tolist() == [[1, 2], [1, 2]]


def test_members_share_half_the_weight_in_proportion(study):
    weights = Response.from_ensemble(study.ensemble).variant_weights
    assert weights[1 : 1 + len(study.ensemble.members)] == pytest.approx(study.ensemble.weights / 2)
    assert (weights[0], weights.sum()) == pytest.approx((0, 1))


def test_labels_name_the_target():
    specimens = replace(SPECIMENS, target=replace(CONDUCTIVITY, symbol="α", unit="mm²/s"))
    table = build_ranking_tables(rank_by_sweep(specimens, build_response(lambda v: v[:, 0])))[
        "input"
    ]
    assert (table["direction"][0], table["unit"][0]) == ("raises α", "(mm²/s)²")


def test_initial_mo_and_enrichment_are_collinear_in_the_example():
    specimens = read_example().specimens
    groups = [
        {specimens.inputs[i].name for i in group.indices}
        for group in find_collinear_groups(specimens)
    ]
    assert any(names >= {"mo_bol_wtpct", "u235_bol_wtpct"} for names in groups)
