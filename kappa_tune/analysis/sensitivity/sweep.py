"""Sweeps of one collinear group at a time, after Kautz et al. (2019)."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from kappa_tune.analysis.sensitivity.collinearity import CollinearGroup, find_log_inputs
from kappa_tune.analysis.sensitivity.response import Effects, ProgressCallback, Response
from kappa_tune.arrays import Floats, Ints
from kappa_tune.data.features import apply_logs, find_fraction_inputs
from kappa_tune.data.specimens import Specimens
from kappa_tune.settings.output_options import SweepRange

# Bounds the time: the values in the rows of all sweeps, with steps within `_STEP_COUNT_RANGE`.
_CELL_BUDGET = 1_000_000
_SWEEPS_PER_BATCH = 20  # one sweep alone has too few rows to repay a call of each model
_STEP_COUNT_RANGE = 20, 100
_MIN_VALUES_FOR_CURVATURE = 5


class SweepPlanner:
    """Builds the rows of input values that the sweep of a collinear group visits.

    In the observed range, the group follows its representative as it does in the data, and
    fractions keep their sum. In the paper's range, each input of the group runs between 0 and its
    extreme value, and the other inputs are held at half of theirs.
    """

    def __init__(
        self, specimens: Specimens, groups: Sequence[CollinearGroup], sweep_range: SweepRange
    ) -> None:
        values = specimens.values
        self._values, self._is_paper = values, sweep_range == "paper"
        self._step_count = int(np.clip(_CELL_BUDGET / values.shape[1] ** 2, *_STEP_COUNT_RANGE))
        self._is_categorical = np.array([bool(spec.categories) for spec in specimens.inputs])
        self._fraction_indices = find_fraction_inputs(values, specimens.inputs)
        self._is_log = find_log_inputs(specimens)
        self._reference_row = np.empty(values.shape[1])
        for group in groups:
            center = self._compute_center(group.representative)
            self._reference_row[group.indices] = self._follow_representative(group, center)[0]
        if self._is_paper:
            for i in np.flatnonzero(~self._is_categorical).tolist():
                self._reference_row[i] = self._build_steps(i).mean()

    def build_group_rows(self, group: CollinearGroup) -> Floats:
        """Return the rows [N, I] in which `group` is swept as a whole."""
        rows = self.build_input_rows(group.representative)
        if self._is_paper and not self._is_categorical[group.representative]:
            for i, sign in zip(group.indices, group.signs, strict=True):
                rows[:, i] = self._build_steps(i)[:: int(sign)]
        else:
            rows[:, group.indices] = self._follow_representative(
                group, rows[:, group.representative]
            )
        if not self._is_paper and len(self._fraction_indices):
            self._restore_fraction_sum(rows, group.indices)
        return rows

    def build_input_rows(self, input_index: int) -> Floats:
        """Return the rows [N, I] in which one input is swept, and no other moves."""
        rows = np.tile(self._reference_row, (self._step_count, 1))
        rows[:, input_index] = self._build_steps(input_index)
        return rows

    def _build_steps(self, input_index: int) -> Floats:
        observed, count = self._values[:, input_index], self._step_count
        if self._is_categorical[input_index]:
            codes = np.unique(observed)
            return codes[np.arange(count) * len(codes) // count]
        if self._is_paper:
            return np.sort(np.linspace(0, observed[np.abs(observed).argmax()], count))
        build_range = np.geomspace if self._is_log[input_index] else np.linspace
        return build_range(observed.min(), observed.max(), count)

    def _compute_center(self, input_index: int) -> Floats:
        """Return an input's most frequent category, or its mean [1]."""
        observed = self._values[:, input_index]
        if self._is_categorical[input_index]:
            return np.array([_find_mode(observed)])
        if self._is_log[input_index]:
            return np.exp([np.log(observed).mean()])
        return np.array([observed.mean()])

    def _follow_representative(self, group: CollinearGroup, steps: Floats) -> Floats:
        """Return the group's typical values [N, len(group)] at its representative's steps [N]."""
        if len(group.indices) == 1:
            return steps[:, None]
        observed = self._values[:, group.indices]
        predictor = self._values[:, group.representative]
        if self._is_categorical[group.representative]:
            return np.array(
                [
                    np.where(
                        self._is_categorical[group.indices],
                        [_find_mode(column) for column in observed[predictor == code].T],
                        observed[predictor == code].mean(axis=0),
                    )
                    for code in steps
                ]
            )
        is_log = self._is_log[group.indices]
        is_representative = group.indices == group.representative
        columns = apply_logs(observed, is_log)
        x, new_x = columns[:, is_representative][:, 0], apply_logs(steps, is_log[is_representative])
        degree = 2 if len(np.unique(x)) >= _MIN_VALUES_FOR_CURVATURE else 1
        powers, new_powers = (np.vander((v - x.mean()) / x.std(), degree + 1) for v in (x, new_x))
        fitted = new_powers @ np.linalg.lstsq(powers, columns)[0]
        fitted[:, is_log] = np.exp(fitted[:, is_log])
        fitted[:, is_representative] = steps[:, None]
        return np.asarray(np.clip(fitted, observed.min(axis=0), observed.max(axis=0)))

    def _restore_fraction_sum(self, rows: Floats, swept_indices: Ints) -> None:
        """Offset the swept fractions' change by the fractions that they displace in the data."""
        fractions = self._fraction_indices
        total = self._values[:, fractions].sum(axis=1).mean()
        others = np.setdiff1d(fractions, swept_indices)
        observed = self._values[:, others]
        swept_sums = self._values[:, np.intersect1d(fractions, swept_indices)].sum(axis=1)
        shares = np.maximum(-(swept_sums - swept_sums.mean()) @ observed, 0)
        if shares.any():
            excess = rows[:, fractions].sum(axis=1, keepdims=True) - total
            rows[:, others] = np.clip(
                rows[:, others] - excess * shares / shares.sum(),
                observed.min(axis=0),
                observed.max(axis=0),
            )
        # What the observed ranges did not allow is spread over the other fractions or, failing
        # that, over all.
        for adjusted in others, fractions:
            sums = rows[:, adjusted].sum(axis=1, keepdims=True)
            excess = rows[:, fractions].sum(axis=1, keepdims=True) - total
            rows[:, adjusted] *= np.maximum(1 - excess / np.maximum(sums, 1e-12), 0)


def compute_sweep_effects(
    response: Response,
    planner: SweepPlanner,
    groups: Sequence[CollinearGroup],
    on_progress: ProgressCallback,
) -> Effects:
    """Sweep each collinear group, and then each input of a larger group alone."""
    tied_indices = [i for group in groups if len(group.indices) > 1 for i in group.indices]
    input_values: dict[int, Floats] = {}

    def iter_sweeps() -> Iterator[Floats]:
        for group in groups:
            rows = planner.build_group_rows(group)
            input_values.update(zip(group.indices, rows.T[group.indices], strict=True))
            yield rows
        yield from map(planner.build_input_rows, tied_indices)

    sweeps = iter_sweeps()
    curves: list[Floats] = []  # each [V, N, T]
    while batch := list(islice(sweeps, _SWEEPS_PER_BATCH)):
        curves += np.split(response.predict_variants(np.concatenate(batch)), len(batch), axis=1)
        on_progress(len(curves), len(groups) + len(tied_indices))
    baselines = np.array([each[0].mean(axis=0) for each in curves[: len(groups)]])
    for each in curves:
        each -= each.mean(axis=1, keepdims=True)
    input_changes = {group.representative: curves[g] for g, group in enumerate(groups)}
    input_changes.update(zip(tied_indices, curves[len(groups) :], strict=True))
    return Effects(
        np.array([input_values[i] for i in sorted(input_values)]),
        curves[: len(groups)],
        [input_changes[i] for i in sorted(input_changes)],
        baselines,
    )


def _find_mode(column: Floats) -> float:
    values, counts = np.unique(column, return_counts=True)
    return float(values[counts.argmax()])
