"""A ranking as the tables that `sensitivity` writes and returns."""

import numpy as np

from kappa_tune.analysis.sensitivity.ranking import Ranking
from kappa_tune.arrays import Column

Table = dict[str, Column]


def build_ranking_tables(ranking: Ranking) -> dict[str, Table]:
    """Return the tables by input, by temperature and, for Shapley values, by specimen."""
    tables = {
        "input": _build_input_table(ranking),
        "temperature": _build_temperature_table(ranking),
    }
    if ranking.explained_names:
        tables["specimen"] = _build_specimen_table(ranking)
    if provenance := ranking.training_data.provenance_label:
        for table in tables.values():
            table["provenance"] = [provenance] * len(table["input"])
    return tables


def _build_input_table(ranking: Ranking) -> Table:
    order = ranking.input_order
    group_indices = ranking.group_indices[order]
    tied_indices = [
        np.setdiff1d(ranking.groups[ranking.group_indices[i]].indices, i) for i in order
    ]
    table: Table = {
        "input": ranking.get_input_names(order),
        "method": [ranking.method] * len(order),
        "importance": ranking.importance[0, group_indices],
        "spread": ranking.response.compute_spread(ranking.importance)[group_indices],
        "rank": ranking.ranks[0, group_indices],
        "best_rank": ranking.rank_ranges[0, group_indices],
        "worst_rank": ranking.rank_ranges[1, group_indices],
        "rank_stability": ranking.rank_stability[group_indices],
        "direction": [ranking.directions[i] for i in order],
        "tied_with": ["; ".join(ranking.get_input_names(indices)) for indices in tied_indices],
        "own_importance": ranking.own_importance[order],
        "unit": [ranking.unit] * len(order),
        "significant": ranking.is_significant[group_indices],
        "p_value": ranking.p_values[group_indices],
    }
    if ranking.explains_one_specimen:
        table["value"] = ranking.shapley_values[0, 0, order]
    return table


def _build_temperature_table(ranking: Ranking) -> Table:
    data, temperatures = ranking.training_data, ranking.temperatures
    importance = ranking.importance_by_temperature[:, ranking.group_indices]
    table: Table = {
        "input": np.repeat([spec.name for spec in data.inputs], len(temperatures)),
        data.temperature_column: np.tile(temperatures, len(data.inputs)),
        "importance": importance[0].ravel(),
        "spread": ranking.response.compute_spread(importance).ravel(),
        "significant": np.repeat(ranking.is_significant[ranking.group_indices], len(temperatures)),
    }
    if ranking.explains_one_specimen:
        table["value"] = np.concatenate(
            [changes[0, 0] for changes in ranking.effects.input_changes]
        )
    return table


def _build_specimen_table(ranking: Ranking) -> Table:
    """A specimen's values add up to `predicted` - `mean_predicted`."""
    values, inputs = ranking.shapley_values, ranking.training_data.inputs
    mean, specimen_count = ranking.effects.baselines[0].mean(), len(ranking.explained_names)
    return {
        "specimen": np.repeat(ranking.explained_names, len(inputs)),
        "input": [spec.name for spec in inputs] * specimen_count,
        "value": values[0].ravel(),
        "spread": ranking.response.compute_spread(values).ravel(),
        "predicted": np.repeat(mean + values[0].sum(axis=1), len(inputs)),
        "mean_predicted": np.full(values[0].size, mean),
        "significant": np.tile(ranking.is_significant[ranking.group_indices], specimen_count),
    }
