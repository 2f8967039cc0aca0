"""One training step of the paper's network at batch 4000, on one core: ours, Keras's, and the peak.

Each step time is the difference between a long fit and a short one, which excludes the setup.
Each implementation runs in a separate process, with its own TensorFlow settings.
"""

import sys
import time
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from kappa_tune.api.datasets import read_example
from kappa_tune.data.folds import make_folds
from kappa_tune.settings.hyperparameters import MlpHyperparameters
from kappa_tune.settings.space import Range, load_space
from kappa_tune.training.mlp.runtime import start_tensorflow

SHORT_STEP_COUNT, LONG_STEP_COUNT = 10, 50
LAYER_SIZES = [12, *[128] * 7, 301]


def measure_min_seconds(function: Callable[[], object]) -> float:
    durations_s = []
    for _ in range(4):
        start_time = time.perf_counter()
        function()
        durations_s.append(time.perf_counter() - start_time)
    return min(durations_s)


def measure_step_seconds(fit: Callable[[int], object]) -> float:
    return (
        measure_min_seconds(lambda: fit(LONG_STEP_COUNT))
        - measure_min_seconds(lambda: fit(SHORT_STEP_COUNT))
    ) / (LONG_STEP_COUNT - SHORT_STEP_COUNT)


def measure_kappa_tune_step() -> float:
    start_tensorflow()
    from kappa_tune.training.mlp.trainer import MlpTrainer

    specimens = read_example().specimens
    trainer = MlpTrainer(specimens, {})
    folds = make_folds(specimens, names=["F"], kfold=None, seed=0)
    paper = {name: e[0] for name, e in load_space("paper").items() if not isinstance(e, Range)}

    def fit_network(steps: int) -> object:
        config = MlpHyperparameters(**paper | {"steps": steps, "stop_patience": LONG_STEP_COUNT})
        return list(trainer.fit_folds(config, folds, seed=0, use_xla=True))

    return measure_step_seconds(fit_network)


def measure_keras_step() -> float:
    import keras

    model = keras.Sequential([keras.Input(LAYER_SIZES[:1])])
    for width in LAYER_SIZES[1:-1]:
        model.add(keras.layers.Dense(width, activation="elu"))
        model.add(keras.layers.BatchNormalization())
    model.add(keras.layers.Dropout(0.2))
    model.add(keras.layers.Dense(LAYER_SIZES[-1]))
    model.compile("adam", "mse", steps_per_execution=SHORT_STEP_COUNT)
    rng = np.random.default_rng(0)
    x, y = (
        rng.random((4000 * SHORT_STEP_COUNT, size), "float32")
        for size in (LAYER_SIZES[0], LAYER_SIZES[-1])
    )
    return measure_step_seconds(
        lambda steps: model.fit(
            x, y, batch_size=4000, epochs=steps // SHORT_STEP_COUNT, shuffle=False, verbose=0
        )
    )


def estimate_matmul_step() -> float:
    """Return the seconds of the step's matmuls, at the rate of one large matmul."""
    square = np.ones((2048, 2048), "float32")
    multiplies_per_second = len(square) ** 3 / measure_min_seconds(lambda: square @ square)
    sizes = [a * b for a, b in pairwise(LAYER_SIZES)]
    return 4000 * (3 * sum(sizes) - sizes[0]) / multiplies_per_second


if __name__ == "__main__":
    print(
        {
            "ours": measure_kappa_tune_step,
            "keras": measure_keras_step,
            "floor": estimate_matmul_step,
        }[sys.argv[1]]()
    )
