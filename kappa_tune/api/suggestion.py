"""The specimens to measure next, from a table of candidates or from ranges."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import count as count_from
from itertools import islice
from typing import NamedTuple

import numpy as np

from kappa_tune.analysis.acquisition.candidates import (
    assign_formulas,
    find_typical_specimen,
    generate_candidates,
)
from kappa_tune.analysis.acquisition.levels import assign_temperatures, sort_points
from kappa_tune.analysis.acquisition.ranges import resolve_ranges
from kappa_tune.analysis.acquisition.suggestion import (
    Suggestion,
    find_measured_candidates,
    select_picks,
)
from kappa_tune.api.datasets import Table, log_notice
from kappa_tune.api.resuming import warn_if_table_changed
from kappa_tune.api.study import Study
from kappa_tune.api.temperatures import (
    DEFAULT_TEMPERATURE_COUNT,
    is_in_reference_range,
    resolve_temperatures_K,
    validate_reference_range,
)
from kappa_tune.arrays import Bools, Floats, select_spaced_indices
from kappa_tune.data.features import get_feature_input_indices
from kappa_tune.data.specimens import Specimens
from kappa_tune.errors import InputError
from kappa_tune.formatting import format_count, format_names, quote_text
from kappa_tune.settings.output_options import DEFAULT_LEVEL
from kappa_tune.settings.suggest_options import DEFAULT_COUNT, SuggestSettings
from kappa_tune.tabular import read_query_specimens

MAX_CANDIDATES = 100_000
MAX_FEATURE_VALUES = 10_000_000
# Within this fraction of the inputs' ranges, a candidate repeats a measured specimen. A listed
# one may differ by rounding alone, and a generated one should not be a near copy either.
_LISTED_TOLERANCE, _GENERATED_TOLERANCE = 1e-4, 0.02


class CandidateSet(NamedTuple):
    specimens: Specimens  # with points only where they hold the study's reference
    pick_count: int
    unseen_inputs: Mapping[str, Bools]
    notices: tuple[str, ...]


def suggest_specimens(
    study: Study, settings: SuggestSettings, table: "Table | None" = None
) -> Suggestion:
    """Pick from `table`, or else from `settings.candidates`, or else from ranges of the inputs."""
    table = settings.candidates if table is None else table
    ensemble, data = study.ensemble, study.ensemble.training_data
    warn_if_table_changed(study.repository)
    candidates, count, unseen_inputs, notices = load_candidates(data, settings, table)
    for notice in notices:
        log_notice(notice)
    temperatures_K = _select_temperatures_K(study, settings, candidates)
    is_measured = find_measured_candidates(
        candidates,
        np.vstack([data.values, study.repository.holdout.values]),
        _GENERATED_TOLERANCE if table is None else _LISTED_TOLERANCE,
    )
    indices, scores = select_picks(
        ensemble, candidates, is_measured, settings.goal, temperatures_K, count
    )
    picks = sort_points(candidates.take(indices))
    if table is None:
        picks = replace(assign_formulas(picks), names=_create_names(count, study))
    prediction = ensemble.predict(
        assign_temperatures(picks, temperatures_K),
        DEFAULT_LEVEL,
        "pointwise",
        {name: has_input[indices] for name, has_input in unseen_inputs.items()},
    )
    if np.isnan(prediction.latent_half_width).any():
        log_notice(f"No interval: {study.summary.reasons[-1]}.")
    return Suggestion(
        settings.goal,
        candidates,
        tuple(resolve_ranges(data, settings.vary)),
        temperatures_K,
        prediction,
        scores,
        is_measured[indices],
    )


def load_candidates(
    data: Specimens, settings: SuggestSettings, table: "Table | None"
) -> CandidateSet:
    """Read or generate the candidates. This needs no finished study, so a job does it first.

    Raises:
        InputError: The table or a range is invalid, or there are too few or too many candidates.
    """
    unseen_inputs: Mapping[str, Bools] = {}
    if table is None:
        candidates, notices = _generate_with_notices(data, settings)
    elif settings.vary:
        raise InputError("a table of candidates and `vary` are alternatives; give one of them")
    else:
        result = read_query_specimens(table, data, settings)
        candidates, notices, unseen_inputs = result.specimens, result.notices, result.unseen_inputs
        if len(candidates.points) and not data.reference:
            notices += ("Only the candidates' inputs are used, and not their temperatures.",)
            candidates = candidates.replace_temperatures(np.empty(0))
    feature_count = len(get_feature_input_indices(data.inputs))
    if len(candidates) > (max_count := min(MAX_CANDIDATES, MAX_FEATURE_VALUES // feature_count)):
        raise InputError(
            f"{len(candidates):,} candidates are past the limit of {max_count:,} for this study. "
            "Use a sample of them, or give ranges in `vary`."
        )
    distinct_count = len(np.unique(candidates.values, axis=0))
    count = settings.count or min(DEFAULT_COUNT, distinct_count)
    if count > distinct_count:
        raise InputError(
            f"{count} is above the {format_count(distinct_count, 'candidate')} with distinct "
            "inputs; request fewer picks, or give more candidates",
            "count",
        )
    return CandidateSet(sort_points(candidates), count, unseen_inputs, notices)


def _generate_with_notices(
    data: Specimens, settings: SuggestSettings
) -> tuple[Specimens, tuple[str, ...]]:
    ranges, notices = resolve_ranges(data, settings.vary), []
    if data.reference:
        hint = (
            f"this study corrects {quote_text(data.reference)}, so it needs a table of candidates "
            "with that column and a temperature column"
        )
        if settings.goal != "explore":
            raise InputError(f"to {settings.goal}, {hint}")
        notices.append(f"No predictions: {hint}.")
    candidates = generate_candidates(data, ranges)
    if not ranges:
        return candidates, (*notices, "No candidates given: using the inputs' observed ranges.")
    typical = find_typical_specimen(data)
    is_held = np.isclose(candidates.values, data.values[typical], atol=0).all(axis=0)
    others = [i for i in range(len(data.inputs)) if i not in ranges]
    if names := format_names(data.inputs[i].name for i in others if is_held[i]):
        notices.append(
            f"Held as in the typical specimen {quote_text(data.names[typical])}: {names}."
        )
    if names := format_names(data.inputs[i].name for i in others if not is_held[i]):
        notices.append(f"Adjusted to keep the ties and sums of the data: {names}.")
    return candidates, tuple(notices)


def _select_temperatures_K(
    study: Study, settings: SuggestSettings, candidates: Specimens
) -> Floats:
    """Return the temperatures to compare at. Every candidate must have any reference there."""
    temperatures_K = resolve_temperatures_K(study, settings.to_predict_settings())
    if not len(candidates.points):
        return temperatures_K
    if not settings.temperatures:
        listed = np.unique(candidates.points.temperature_K)
        listed = listed[is_in_reference_range(candidates, listed)]
        temperatures_K = listed[select_spaced_indices(len(listed), DEFAULT_TEMPERATURE_COUNT)]
    validate_reference_range(candidates, temperatures_K)
    return temperatures_K


def _create_names(count: int, study: Study) -> tuple[str, ...]:
    """Return names that no specimen has, since earlier picks may have joined the study."""
    used = {*study.ensemble.training_data.names, *study.repository.holdout.names}
    names = (f"pick {number}" for number in count_from(1))
    return tuple(islice((name for name in names if name not in used), count))
