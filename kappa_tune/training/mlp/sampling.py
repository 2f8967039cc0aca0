"""The random samples of training. No fold's samples depend on the other folds in its stack."""

from itertools import pairwise

import numpy as np

from kappa_tune.arrays import Floats, Ints
from kappa_tune.settings.hyperparameters import MlpHyperparameters

_MASK_OFFSET_COUNT = 1024
_FIRST_BIAS_SD = 0.5


def sample_initial_layers(
    rng: np.random.Generator, config: MlpHyperparameters, feature_count: int, output_count: int
) -> tuple[list[Floats], list[Floats]]:
    """Return one fold's initial weights, each [in, out], and biases, each [1, out]."""
    sizes = [feature_count, *[config.width] * config.depth, output_count]
    shapes = list(pairwise(sizes))
    biases: list[Floats] = [np.zeros((1, size)) for size in sizes[1:]]
    if config.head == "grid":  # Glorot and Bengio 2010, the default of the paper's Keras
        return [rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape)) for shape in shapes], biases
    # He et al. 2015. The last layer is zero, so training starts from the mean curve.
    weights = [rng.standard_normal(s, np.float32) * (2 / s[0]) ** 0.5 for s in shapes[:-1]]
    biases[0] = rng.normal(0, _FIRST_BIAS_SD, biases[0].shape)
    return [*weights, np.zeros(shapes[-1])], biases


def sample_batch_rows(
    rng: np.random.Generator, specimen_count: int, batch_count: int, batch_size: int
) -> Ints:
    """Return the specimen index [E, B] of each augmented sample, as consecutive permutations."""
    sample_count = batch_count * batch_size
    indices = np.tile(np.arange(specimen_count), (-(-sample_count // specimen_count), 1))
    return rng.permuted(indices, axis=1).ravel()[:sample_count].reshape(batch_count, batch_size)


def sample_dropout_masks(
    rng: np.random.Generator, config: MlpHyperparameters
) -> tuple[Floats, Ints]:
    """Return a table of mask rows [more than B, width], and each step's offset [steps] into it."""
    uniform = rng.random((config.batch_size + _MASK_OFFSET_COUNT, config.width), np.float32)
    offsets = rng.integers(_MASK_OFFSET_COUNT, size=config.steps)
    return (uniform >= config.dropout) / (1 - config.dropout), offsets
