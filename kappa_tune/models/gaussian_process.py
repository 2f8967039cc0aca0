"""The posterior mean of a hierarchical Gaussian process, from plain arrays.

Specimens with warped features x and x' have curve coefficients whose covariance is
`(kernel(x, x') + specimen_variance · [same specimen]) · curve_covariance`. The term for the same
specimen makes a specimen, not a point, the unit of evidence (Hensman et al. 2013).
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from kappa_tune.arrays import Arrays, Floats
from kappa_tune.data.neighbors import compute_distances
from kappa_tune.models.axis import TemperatureAxis
from kappa_tune.models.warping import FeatureWarp
from kappa_tune.settings.hyperparameters import GaussianProcessHyperparameters

# A broad prior on the mean curve, so that a cluster of similar specimens does not dominate it.
_CONSTANT_VARIANCE = 100.0
# Elements of a kernel matrix evaluated at a time: few enough to stay in the processor's cache.
_CHUNK_ELEMENT_COUNT = 1 << 17


class KernelTerms(NamedTuple):
    """Each is [N, S], for N query specimens and S training specimens."""

    dot_product: Floats
    distance: Floats  # in length scales
    covariance: Floats


@dataclass(frozen=True)
class Kernel:
    """An exponential (Matérn 1/2) kernel of variance 1, plus a quadratic polynomial kernel.

    See Rasmussen and Williams 2006, section 4.2.
    """

    length_scale: float
    linear_variance: float
    quadratic_variance: float
    specimen_variance: float
    feature_scales: Floats  # [D] automatic relevance determination

    @classmethod
    def from_prior(cls, feature_count: int) -> Self:
        """Return the medians of the hyperparameters' priors."""
        return cls(1.0, 6.0, 0.5, 0.04, np.ones(feature_count))

    def compute_terms(self, query_features: Floats, training_features: Floats) -> KernelTerms:
        """Compare warped features [N, D] with [S, D], without `specimen_variance`."""
        left, right = query_features * self.feature_scales, training_features * self.feature_scales
        dot_product = left @ right.T
        distance = compute_distances(left, right, dot_product) / self.length_scale
        polynomial = dot_product * (self.linear_variance + self.quadratic_variance * dot_product)
        covariance = np.exp(-distance) + polynomial + _CONSTANT_VARIANCE
        return KernelTerms(dot_product, distance, covariance)

    def to_array(self) -> Floats:
        """Return the stored layout [4 + D], which is the order of the fields."""
        variances = [self.linear_variance, self.quadratic_variance, self.specimen_variance]
        return np.concatenate([[self.length_scale], variances, self.feature_scales])

    @classmethod
    def from_array(cls, array: Floats) -> Self:
        length_scale, linear_variance, quadratic_variance, specimen_variance = array[:4].tolist()
        return cls(length_scale, linear_variance, quadratic_variance, specimen_variance, array[4:])


@dataclass(frozen=True)
class GaussianProcessModel:
    """A `FittedModel`."""

    axis: TemperatureAxis
    warp: FeatureWarp
    kernel: Kernel
    curve_covariance: Floats  # [K, K] scales the posterior variance; the mean does not need it
    training_features: Floats  # [S, D] warped
    mean_coefficients: Floats  # [K]
    dual_coefficients: Floats  # [S, K]

    def predict_coefficients(self, features: Floats) -> Floats:
        coefficients = np.tile(self.mean_coefficients, (len(features), 1))
        chunk_size = max(_CHUNK_ELEMENT_COUNT // max(self.training_features.shape), 1)
        for start in range(0, len(features), chunk_size):
            rows = slice(start, start + chunk_size)
            warped = self.warp.transform(features[rows])
            covariance = self.kernel.compute_terms(warped, self.training_features).covariance
            coefficients[rows] += covariance @ self.dual_coefficients
        return coefficients

    def to_arrays(self) -> Arrays:
        return {
            **self.axis.to_arrays(),
            **self.warp.to_arrays(),
            "kernel": self.kernel.to_array(),
            "curve_covariance": self.curve_covariance,
            "training_features": self.training_features,
            "mean_coefficients": self.mean_coefficients,
            "dual_coefficients": self.dual_coefficients,
        }

    @classmethod
    def from_arrays(cls, config: GaussianProcessHyperparameters, arrays: Arrays) -> Self:
        return cls(
            TemperatureAxis.from_arrays(arrays),
            FeatureWarp.from_arrays(arrays),
            Kernel.from_array(arrays["kernel"]),
            arrays["curve_covariance"],
            arrays["training_features"],
            arrays["mean_coefficients"],
            arrays["dual_coefficients"],
        )
