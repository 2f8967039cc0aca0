"""What the ensemble and the storage need of a fitted model, and the class of each family."""

from typing import Any, Protocol, Self

from kappa_tune.arrays import Arrays, Floats
from kappa_tune.models.axis import TemperatureAxis
from kappa_tune.models.gaussian_process import GaussianProcessModel
from kappa_tune.models.mlp import MlpModel
from kappa_tune.models.trees import ExtraTreesModel


class FittedModel(Protocol):
    """A model with everything that was fitted on its training specimens, as NumPy arrays."""

    @property
    def axis(self) -> TemperatureAxis:
        """The temperature range of the training specimens."""

    def predict_coefficients(self, features: Floats) -> Floats:
        """Return the coefficients [N, K] of each curve on `axis`, for features [N, D].

        The `curve_basis` of the model's hyperparameters says what they mean.
        """

    def to_arrays(self) -> Arrays:
        """Return the model's state, under the keys of `storage.schema.MODEL_ARRAY_KEYS`."""

    @classmethod
    def from_arrays(cls, config: Any, arrays: Arrays) -> Self:
        """Invert `to_arrays`, given the family's hyperparameters."""


MODEL_CLASSES: dict[str, type[FittedModel]] = {
    "mlp": MlpModel,
    "gaussian_process": GaussianProcessModel,
    "extra_trees": ExtraTreesModel,
}
