"""Whether the measured curves tell an input's effect from that of an irrelevant input.

This is a conditional randomization test (Candès et al. 2018). A regression predicts each curve's
level and slope from the other inputs, and the statistic is how much the tested input reduces its
leave-one-out error. The null distribution comes from irrelevant copies of the input, which keep
its regression on the other inputs and permute the residuals. Least squares has this error in closed
form, whereas the ensemble would have to be trained again for every copy.
"""

from collections.abc import Sequence

import numpy as np

from kappa_tune.analysis.sensitivity.collinearity import CollinearGroup
from kappa_tune.analysis.sensitivity.covariates import (
    MIN_RESIDUAL_SHARE,
    CovariateSelector,
    remove_projection,
)
from kappa_tune.analysis.sensitivity.strata import EPSILON, Stratum, build_strata
from kappa_tune.arrays import Floats
from kappa_tune.data.specimens import Specimens

SIGNIFICANCE_LEVEL = 0.05
# Bounds the time: copies times rows times collinear groups, within `_COPY_COUNT_RANGE`.
_CELL_BUDGET = 2_000_000
_COPY_COUNT_RANGE = 100, 1000
_NULL_QUANTILE = 0.9


def compute_p_values(specimens: Specimens, groups: Sequence[CollinearGroup]) -> Floats:
    """Test each collinear group, given the other inputs.

    Returns:
        For each group [G], the share of copies that predict the measured curves as well as it
        does. It is 1 for a group that does not reduce the leave-one-out error at all.
    """
    p_values, strata = np.ones(len(groups)), build_strata(specimens, groups)
    if not strata:
        return p_values
    cell_count = len(groups) * sum(len(stratum.responses) for stratum in strata)
    copy_count = int(np.clip(_CELL_BUDGET / cell_count, *_COPY_COUNT_RANGE))
    tests = [_StratumTest(stratum, copy_count) for stratum in strata]
    # A response weighs as much as it varies, and a linear effect twice as much as a curved one.
    responses = np.vstack([stratum.centered_responses for stratum in strata])
    log_priors = np.log(np.outer([2, 1], responses.std(axis=0) + EPSILON))[..., None]
    for g, group in enumerate(groups):
        # Linear gains are signed, so strata support each other only if they agree in direction.
        gains = np.abs(np.sum([test.compute_gains(group) for test in tests], axis=0))
        if gains[..., 0].max() > EPSILON:
            # An outlier in one response gives many copies large gains, which would mask the other.
            gains /= np.maximum(np.quantile(gains, _NULL_QUANTILE, axis=2, keepdims=True), 1)
            scores = np.logaddexp.reduce(gains + log_priors, axis=(0, 1))
            p_values[g] = np.mean(scores >= scores[0] - 1e-6)
    return p_values


class _StratumTest:
    """Scores B copies of an input in one stratum. The first copy is the input itself."""

    def __init__(self, stratum: Stratum, copy_count: int) -> None:
        self._stratum, self._selector = stratum, CovariateSelector(stratum)
        blocks = stratum.block_indices[:, None]
        sort_keys = blocks + np.random.default_rng(0).random((len(blocks), copy_count))
        self._permutations = np.argsort(sort_keys, axis=0)  # [N, B] within blocks
        self._permutations[:, 0] = np.arange(len(blocks))

    def compute_gains(self, group: CollinearGroup) -> Floats:
        """Return each copy's gain [2, 2, B] in the leave-one-out log likelihood.

        The first axis is the effect: linear, with the sign of its coefficient; then quadratic or
        by category. The second is the response.
        """
        stratum = self._stratum
        is_tested = stratum.input_indices == group.representative
        features = stratum.features[:, is_tested]
        centered = stratum.remove_block_means(features)
        basis = self._selector.select_basis(group.indices, centered)
        residuals = remove_projection(centered, basis)
        is_free = (residuals**2).sum(axis=0) > MIN_RESIDUAL_SHARE * (centered**2).sum(
            axis=0
        ) + EPSILON
        # What a single row alone has cannot be checked with that row left out.
        is_free &= (np.abs(features - np.median(features, axis=0)) > EPSILON).sum(axis=0) > 1
        if not is_free.any():
            return np.zeros((2, 2, self._permutations.shape[1]))
        terms = [
            (feature - residual)[:, None] + residual[self._permutations]
            for feature, residual in zip(features.T[is_free], residuals.T[is_free], strict=True)
        ]
        if stratum.is_numeric[is_tested].all() and len(np.unique(features.round(9))) > 2:
            terms.append(terms[0] ** 2)
        gains = self._add_terms(basis, terms)
        return np.stack([gains[0], np.abs(gains[-1])])

    def _add_terms(self, basis: Floats, terms: Sequence[Floats]) -> list[Floats]:
        """Return the signed gain [2, B] as each of the terms [N, B] joins the covariates [N, K]."""
        stratum, responses = self._stratum, self._stratum.centered_responses
        degrees_of_freedom = stratum.degrees_of_freedom - basis.shape[1]
        intercept_leverage = np.repeat(1 / stratum.block_sizes, stratum.block_sizes)
        leverage = (intercept_leverage + (basis**2).sum(axis=1))[:, None]
        residuals = remove_projection(responses, basis).T[..., None]
        base_errors = self._compute_errors(residuals, leverage)
        directions: list[Floats] = []
        gains = []
        for term in terms[: max(degrees_of_freedom // 2, 1)]:
            direction = remove_projection(stratum.remove_block_means(term), basis)
            for previous in directions:
                direction -= previous * (previous * direction).sum(axis=0)
            direction /= np.sqrt((direction**2).sum(axis=0) + EPSILON)
            directions.append(direction)
            coefficients = responses.T @ direction
            residuals = residuals - coefficients[:, None] * direction
            leverage = leverage + direction**2
            log_ratios = np.log(base_errors / self._compute_errors(residuals, leverage))
            gains.append(np.sign(coefficients) * np.maximum(degrees_of_freedom / 2 * log_ratios, 0))
        return gains

    def _compute_errors(self, residuals: Floats, leverage: Floats) -> Floats:
        """Return the sum [2, B] of squared standardized leave-one-out errors.

        Of a residual e [2, N, B] with leverage h [N, B], the leave-one-out error is e / (1 - h),
        and its variance is proportional to 1 / (1 - h).
        """
        weights = 1 / np.maximum(1 - leverage, 1e-6)
        errors = np.einsum("rnb,rnb,nb->rb", residuals, residuals, weights)
        return self._stratum.add_error_floor(errors)
