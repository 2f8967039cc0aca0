"""The property that a study models against temperature."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from kappa_tune.arrays import Floats

Transform = Literal["log", "negative_log", "identity"]
Metric = Literal["mape", "mae"]

# Keeps a decoded logarithm finite and nonzero at any temperature, however extreme.
_MAX_LOGARITHM = 150


@dataclass(frozen=True)
class TargetSpec:
    """How tables, plots and messages name a target, and its latent space, where models work."""

    name: str  # in sentences, such as "conductivity"
    symbol: str  # where space is short, such as "k"
    unit: str  # as shown; empty if there is none
    column: str  # its header in the canonical table
    transform: Transform = "log"

    @property
    def label(self) -> str:
        return f"{self.name}, {self.unit}" if self.unit else self.name

    @property
    def is_conductivity(self) -> bool:
        return self.column == CONDUCTIVITY.column

    @property
    def is_logarithmic(self) -> bool:
        return self.transform != "identity"

    @property
    def metric(self) -> Metric:
        """Relative errors are unbounded near zero, so a signed target has absolute ones."""
        return "mape" if self.is_logarithmic else "mae"

    @property
    def metric_name(self) -> str:
        return self.metric.upper()

    @property
    def error_unit(self) -> str:
        return "%" if self.is_logarithmic else self.unit

    def select_transform(self, values: Floats) -> Self:
        """Return this target with the transform that the signs of measured values [P] allow."""
        is_positive, is_negative = (values > 0).all(), (values < 0).all()
        transform: Transform = (
            "log" if is_positive else "negative_log" if is_negative else "identity"
        )
        return replace(self, transform=transform)

    def encode_values(self, values: Floats) -> Floats:
        """Map values in the target's unit to the latent space, in the same order.

        A value whose sign the transform excludes gives NaN or an infinity.
        """
        if not self.is_logarithmic:
            return values
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.log(values) if self.transform == "log" else -np.log(-values)

    def decode_values(self, latent: Floats) -> Floats:
        """Invert `encode_values`."""
        if not self.is_logarithmic:
            return latent
        latent = np.clip(latent, -_MAX_LOGARITHM, _MAX_LOGARITHM)
        return np.exp(latent) if self.transform == "log" else -np.exp(-latent)

    def compute_slopes(self, values: Floats) -> Floats:
        """Return the derivative of `decode_values` at these values, which converts an sd."""
        return np.abs(values) if self.is_logarithmic else np.ones_like(values)

    def compute_errors(self, predicted: Floats, measured: Floats) -> Floats:
        """Return each point's absolute error in `error_unit`."""
        return self.scale_differences(np.abs(predicted - measured), measured)

    def scale_differences(self, differences: Floats, values: Floats) -> Floats:
        """Convert differences from `values`, both in the target's unit, to `error_unit`."""
        return 100 * differences / np.abs(values) if self.is_logarithmic else differences

    def format_error(self, error: float, decimals: int = 1) -> str:
        """Return an error with its unit, such as "3.1%" or "12.5 µV/K"."""
        if self.is_logarithmic:
            return f"{error:.{decimals}f}%"
        rounded = float(f"{error:.{decimals + 2}g}")
        return f"{rounded:g} {self.unit}".rstrip()


CONDUCTIVITY = TargetSpec("conductivity", "k", "W/(m·K)", "conductivity_W_mK")
