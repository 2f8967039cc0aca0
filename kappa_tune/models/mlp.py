"""A trained multilayer perceptron (MLP), as plain arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kappa_tune.arrays import Arrays, Floats
from kappa_tune.models.axis import TemperatureAxis
from kappa_tune.models.scaling import Scaler
from kappa_tune.settings.hyperparameters import MlpHyperparameters


@dataclass(frozen=True)
class MlpModel:
    """A `FittedModel`. Batch normalization and target scaling are merged into the weights."""

    scaler: Scaler
    axis: TemperatureAxis
    activation: str
    weights: tuple[Floats, ...]  # each [in, out]
    biases: tuple[Floats, ...]  # each [out]

    def predict_coefficients(self, features: Floats) -> Floats:
        return self.apply_layers(self.scaler.transform(features))

    def apply_layers(self, scaled_features: Floats) -> Floats:
        hidden: Floats = scaled_features.astype(np.float32)
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            hidden = hidden @ weight
            hidden += bias
            negative_part = np.exp(np.minimum(hidden, 0)) - 1 if self.activation == "elu" else 0
            np.maximum(hidden, negative_part, out=hidden)
        return hidden @ self.weights[-1] + self.biases[-1]

    def to_arrays(self) -> Arrays:
        return {
            **self.axis.to_arrays(),
            "scaler": self.scaler.to_array(),
            **{f"weights_{layer}": weight for layer, weight in enumerate(self.weights)},
            **{f"biases_{layer}": bias for layer, bias in enumerate(self.biases)},
        }

    @classmethod
    def from_arrays(cls, config: MlpHyperparameters, arrays: Arrays) -> Self:
        layers = range(config.depth + 1)
        return cls(
            Scaler.from_array(arrays["scaler"]),
            TemperatureAxis.from_arrays(arrays),
            config.activation,
            tuple(arrays[f"weights_{layer}"] for layer in layers),
            tuple(arrays[f"biases_{layer}"] for layer in layers),
        )
