"""The terms of other inputs that a significance test adjusts for, chosen by forward selection."""

from functools import cached_property

import numpy as np

from kappa_tune.analysis.sensitivity.strata import EPSILON, Stratum
from kappa_tune.arrays import Floats, Ints

# An input is redundant if the covariates leave less than this share of its variance.
MIN_RESIDUAL_SHARE = 0.003
# What a linear, a quadratic and a cubic term must add to twice the log likelihood.
_PENALTIES = 5.0, 8.0, 11.0
_MAX_COVARIATE_COUNT = 24
_MAX_SHARE_OF_DEGREES_OF_FREEDOM = 0.4


def remove_projection(columns: Floats, basis: Floats) -> Floats:
    """Return the residuals of columns [N, ...] on an orthonormal basis [N, K]."""
    return columns - basis @ (basis.T @ columns)


class CovariateSelector:
    """Selects among the indicators and the powers of the inputs in one stratum."""

    def __init__(self, stratum: Stratum) -> None:
        self._stratum = stratum
        exponents = np.arange(len(_PENALTIES))[:, None]
        exponents, columns = np.nonzero(stratum.is_numeric | (exponents == 0))
        self._terms = stratum.remove_block_means(stratum.features[:, columns] ** (exponents + 1))
        self._input_indices = stratum.input_indices[columns]
        self._penalties = np.take(_PENALTIES, exponents)

    def select_basis(self, tested_inputs: Ints, tested_features: Floats) -> Floats:
        """Return an orthonormal basis [N, K] of the terms that predict without `tested_inputs`.

        `tested_features` [N, D] are their centered features.
        """
        basis, input_indices = self._overall_selection
        if np.isin(tested_inputs, input_indices).any():
            return self._select_terms(tested_inputs, tested_features)[0]
        return basis

    @cached_property
    def _overall_selection(self) -> tuple[Floats, Ints]:
        """The selection among all inputs, which is also that without any input that it omits."""
        return self._select_terms(np.empty(0, int), self._terms[:, :0])

    def _select_terms(self, tested_inputs: Ints, tested: Floats) -> tuple[Floats, Ints]:
        """Return the basis [N, K] of the selected terms, and their inputs [K].

        An input that would make the tested features redundant is skipped. Of fractions with a
        constant sum, the least predictive is thus left free to balance the tested one.
        """
        terms, stratum = self._terms, self._stratum
        max_count = int(_MAX_SHARE_OF_DEGREES_OF_FREEDOM * stratum.degrees_of_freedom)
        squared_norms = (terms**2).sum(axis=0)
        min_squared_norms = 1e-6 * squared_norms + EPSILON
        min_tested_variance = MIN_RESIDUAL_SHARE * (tested**2).sum()
        is_available = ~np.isin(self._input_indices, tested_inputs)
        residuals, basis, selected = stratum.centered_responses, terms[:, :0], []
        for count in range(min(max_count, _MAX_COVARIATE_COUNT)):
            is_available &= squared_norms > min_squared_norms
            explained = (np.hstack([residuals, tested]).T @ terms) ** 2
            explained /= np.maximum(squared_norms, min_squared_norms)
            is_redundant = (tested**2).sum() - explained[2:].sum(axis=0) < min_tested_variance
            is_available &= ~np.isin(
                self._input_indices, self._input_indices[is_redundant & is_available]
            )
            errors = stratum.add_error_floor((residuals**2).sum(axis=0, keepdims=True).T)
            log_ratios = -np.log(np.maximum(1 - explained[:2] / errors, EPSILON)).sum(axis=0)
            scores = (stratum.degrees_of_freedom - count) * log_ratios - self._penalties
            best = int(np.where(is_available, scores, -np.inf).argmax())
            if not is_available[best] or scores[best] < 0:
                break
            direction = remove_projection(terms[:, [best]], basis)
            direction /= np.linalg.norm(direction)
            residuals = remove_projection(residuals, direction)
            tested = remove_projection(tested, direction)
            squared_norms = squared_norms - (direction[:, 0] @ terms) ** 2
            basis = np.hstack([basis, direction])
            selected.append(best)
        return basis, self._input_indices[selected]
