"""Acquisition functions, and the greedy selection of a batch by one."""

from typing import Protocol

import numpy as np

from kappa_tune.analysis.acquisition.posterior import CandidatePosterior
from kappa_tune.arrays import Bools, Floats, Ints, sample_indices

_MAX_INTEGRATION_POINT_COUNT = 512
_CHUNK_SIZE = 1024
_MIN_Z_SCORE = -30  # below it the expected improvement underflows, and would rank nothing
# Candidates are neighbors if no feature differs by more than this fraction of its range.
_NEIGHBOR_DISTANCE = 0.1001


class Criterion(Protocol):
    def compute_scores(self) -> Floats:
        """Return each candidate's gain [N], given the picks so far."""

    def add_pick(self, index: int) -> None:
        """Count a candidate as measured."""


class VarianceReduction:
    """The fraction of the candidates' present mean variance that a pick removes (Cohn 1996)."""

    def __init__(self, posterior: CandidatePosterior) -> None:
        self._posterior = posterior
        rng = np.random.default_rng(0)
        self._points = sample_indices(len(posterior.variances), _MAX_INTEGRATION_POINT_COUNT, rng)
        self._covariance = posterior.compute_covariance(self._points)
        self._total_variance = posterior.variances[self._points].sum()

    def compute_scores(self) -> Floats:
        squares = np.einsum("nr,nr->n", self._covariance, self._covariance)
        return np.asarray(squares / self._posterior.variances / self._total_variance)

    def add_pick(self, index: int) -> None:
        factor = self._posterior.add_pick(index).astype(np.float32)
        for start in range(0, len(factor), _CHUNK_SIZE):
            rows = slice(start, start + _CHUNK_SIZE)
            self._covariance[rows] -= np.outer(factor[rows], factor[self._points])


class ExpectedImprovement:
    """The expected fall of the lowest value so far (Jones, Schonlau and Welch 1998).

    A pick is taken to measure as predicted: the kriging believer of Ginsbourger et al. (2010).
    """

    def __init__(self, posterior: CandidatePosterior, measured: Floats, predicted: Floats) -> None:
        """Take the values to minimize, of the measured specimens [S] and the candidates [N]."""
        self._posterior, self._predicted = posterior, predicted
        self._amplitude = posterior.estimate_amplitude(measured)
        self._best = float(measured.min())

    def compute_scores(self) -> Floats:
        from scipy.special import ndtr

        sd = self._amplitude * np.sqrt(self._posterior.variances)
        z_scores = np.maximum((self._best - self._predicted) / sd, _MIN_Z_SCORE)
        density = np.exp(-(z_scores**2) / 2) / np.sqrt(2 * np.pi)
        return np.asarray(sd * (z_scores * ndtr(z_scores) + density))

    def add_pick(self, index: int) -> None:
        self._posterior.add_pick(index)
        self._best = min(self._best, float(self._predicted[index]))


def select_batch(
    criterion: Criterion, coordinates: Floats, is_measured: Bools, count: int
) -> tuple[Ints, Floats]:
    """Return the indices and the scores [count] of the picks, the best first.

    Args:
        criterion: Scores the candidates, and is updated with each pick.
        coordinates: The candidates' features [N, D], as fractions of their ranges. At least
            `count` rows must be distinct.
        is_measured: Which candidates [N] to pick only when no other remains.
        count: The number of picks.
    """
    distances = np.full(len(coordinates), np.inf)  # to the nearest pick
    indices, scores = np.empty(count, int), np.empty(count)
    for rank in range(count):
        is_eligible = distances > 0
        if (is_eligible & ~is_measured).any():
            is_eligible &= ~is_measured
        # Once only neighbors remain, the farther half of them is still preferred.
        max_distance = distances[is_eligible].max()
        is_eligible &= distances >= (
            _NEIGHBOR_DISTANCE if max_distance >= _NEIGHBOR_DISTANCE else max_distance / 2
        )
        gains = np.where(is_eligible, criterion.compute_scores(), -np.inf)
        indices[rank], scores[rank] = gains.argmax(), gains.max()
        criterion.add_pick(indices[rank])
        offsets = np.abs(coordinates - coordinates[indices[rank]])
        distances = np.minimum(distances, offsets.max(axis=1))
    order = np.lexsort((-scores, is_measured[indices]))
    return indices[order], scores[order]
