"""The hyperparameters of one trial, with a class for each model family."""

from abc import abstractmethod
from typing import ClassVar, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field


class CurveBasis(NamedTuple):
    """What a model's K coefficients mean. `models.curves.decode_curves` applies it."""

    size: int | None  # K functions of the sine basis; None for the target itself at each grid node
    sma_window: int = 1


class Hyperparameters(BaseModel):
    """One configuration of a model family."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    family: ClassVar[str]

    @property
    @abstractmethod
    def curve_basis(self) -> CurveBasis: ...

    def remove_smoothing(self) -> Self:
        """Return what training depends on. Trials that agree on it can share their models."""
        return self

    def format_value(self, name: str) -> str:
        value = getattr(self, name)
        return f"{value:.2g}" if isinstance(value, float) else str(value)


class MlpHyperparameters(Hyperparameters):
    """One point of a search space. docs/search-spaces.md explains each hyperparameter."""

    family = "mlp"

    depth: int = Field(2, ge=1, le=16)
    width: int = Field(32, ge=1, le=2048)
    activation: Literal["relu", "elu"] = "elu"
    batch_norm: bool = False
    dropout: float = Field(0.1, ge=0, lt=1)

    scaling: Literal["bounded", "composition", "maxabs", "standard"] = "composition"
    input_power: float = Field(0.7, gt=0, le=1)
    head: Literal["basis", "grid"] = "basis"
    basis_size: int = Field(12, ge=2, le=32)
    smoothness: float = Field(0.0, ge=0)
    sma_window: int = Field(1, ge=1, le=301)

    copies: int = Field(4096, ge=1, le=100_000)
    input_noise: float = Field(0.05, ge=0)
    target_noise: float = Field(0.0, ge=0)

    batch_size: int = Field(32, ge=2, le=16_384)
    steps: int = Field(300, ge=1, le=1_000_000)
    learning_rate: float = Field(0.01, gt=0)
    schedule: Literal["triangle", "constant"] = "triangle"
    weight_decay: float = Field(1.0, ge=0)
    stop_tolerance: float = Field(0.0, ge=0)
    stop_patience: int = Field(10, ge=1)
    slope_penalty: float = Field(0.0, ge=0)

    @property
    def curve_basis(self) -> CurveBasis:
        return CurveBasis(self.basis_size if self.head == "basis" else None, self.sma_window)

    def remove_smoothing(self) -> Self:
        return self.model_copy(update={"sma_window": 1})


class CurveRegressionHyperparameters(Hyperparameters):
    """Common to the families that regress each specimen's completed curve on its features."""

    dose_power: ClassVar[float]

    basis_size: int = Field(24, ge=2, le=32)
    max_specimens: int = Field(2000, ge=1)  # a larger training set is subsampled

    @property
    def curve_basis(self) -> CurveBasis:
        return CurveBasis(self.basis_size)


class GaussianProcessHyperparameters(CurveRegressionHyperparameters):
    """The kernel's own hyperparameters are fitted on each fold, and stored in its model."""

    family = "gaussian_process"
    dose_power = 0.6  # the first increment of a dopant or of a dose has the largest effect


class ExtraTreesHyperparameters(CurveRegressionHyperparameters):
    family = "extra_trees"
    dose_power = 1.0  # unlike the other families, so that its errors differ from theirs

    max_specimens: int = Field(5000, ge=1, le=100_000)
    tree_count: int = Field(200, ge=1)


# The family whose hyperparameters are searched. Any other has one trial, with its defaults.
SEARCHED_FAMILY = MlpHyperparameters.family
HYPERPARAMETER_CLASSES: dict[str, type[Hyperparameters]] = {
    "mlp": MlpHyperparameters,
    "gaussian_process": GaussianProcessHyperparameters,
    "extra_trees": ExtraTreesHyperparameters,
}
