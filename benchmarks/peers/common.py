"""What both peers share: the workload, and leave-one-out folds of a table."""

from collections.abc import Callable

import numpy as np
import pandas as pd

DEPTH, WIDTH, BATCH, STEPS = 3, 64, 64, 500
LEARNING_RATES = 0.001, 0.02
INPUT_NOISE = 0.1

# From training rows and their targets to the predictions for other rows.
Fit = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def load_table(path: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each point's inputs and temperature, its log k, and the index of its specimen."""
    table = pd.read_csv(path)
    x = table.select_dtypes("number").drop(columns="conductivity_W_mK").to_numpy("float32")
    return x, np.log(table.conductivity_W_mK.to_numpy("float32")), pd.factorize(table.specimen)[0]


def compute_fold_error(fit: Fit, x: np.ndarray, y: np.ndarray, is_held_out: np.ndarray) -> float:
    """Return the MAPE after one pass over noisy copies of the training points, in STEPS batches."""
    rng, is_training = np.random.default_rng(0), ~is_held_out
    x = (x - x[is_training].mean(axis=0)) / (x[is_training].std(axis=0) + 1e-9)
    mean, sd = y[is_training].mean(), y[is_training].std()
    rows = rng.choice(np.flatnonzero(is_training), STEPS * BATCH)
    samples = x[rows] + INPUT_NOISE * rng.standard_normal((len(rows), x.shape[1]), "float32")
    predicted = mean + sd * fit(samples, (y[rows] - mean) / sd, x[is_held_out]).ravel()
    return float(100 * np.abs(np.expm1(predicted - y[is_held_out])).mean())
