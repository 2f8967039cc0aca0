"""The noise of the MLP's data augmentation."""

import numpy as np

from kappa_tune.arrays import Floats
from kappa_tune.models.scaling import Scaler
from kappa_tune.settings.hyperparameters import MlpHyperparameters

# Kautz et al. (2019) perturb a target by sd × N(0, ¼).
_TARGET_SD_FRACTION = 0.25


def compute_input_noise(
    scaler: Scaler, features: Floats, declared_sd: Floats, config: MlpHyperparameters
) -> Floats:
    """Return the noise [N, D] in scaled units: the declared sd, but at least `input_noise`."""
    sd = np.nan_to_num(declared_sd)
    scaled_sd = (scaler.transform(features + sd) - scaler.transform(features - sd)) / 2
    return np.maximum(scaled_sd, config.input_noise)


def compute_target_noise(declared_relative_sd: Floats, config: MlpHyperparameters) -> Floats:
    """Return the noise as a fraction of the target; `target_noise` where no sd is declared."""
    return np.nan_to_num(_TARGET_SD_FRACTION * declared_relative_sd, nan=config.target_noise)
