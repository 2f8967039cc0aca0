"""Peer B: Optuna over scikit-learn's MLPRegressor, with the fits spread by joblib."""

import json
import sys
import warnings
from functools import partial

import numpy as np
import optuna
from joblib import Parallel, delayed
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from benchmarks.peers import common as c

TRIAL_BATCH_SIZE = 4
SPACE = {
    "alpha": optuna.distributions.FloatDistribution(1e-5, 1, log=True),
    "learning_rate_init": optuna.distributions.FloatDistribution(*c.LEARNING_RATES, log=True),
}


def fit(
    params: dict[str, float], rows: np.ndarray, targets: np.ndarray, query: np.ndarray
) -> np.ndarray:
    model = MLPRegressor(
        hidden_layer_sizes=[c.WIDTH] * c.DEPTH,
        batch_size=c.BATCH,
        max_iter=1,
        shuffle=False,
        **params,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(rows, targets).predict(query)


if __name__ == "__main__":
    (x, y, specimen_indices), trial_count = c.load_table(sys.argv[1]), int(sys.argv[2])
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    with Parallel(n_jobs=-1) as parallel:
        while remaining_count := trial_count - len(study.trials):
            trials = [study.ask(SPACE) for _ in range(min(remaining_count, TRIAL_BATCH_SIZE))]
            errors = parallel(
                delayed(c.compute_fold_error)(
                    partial(fit, trial.params), x, y, specimen_indices == s
                )
                for trial in trials
                for s in np.unique(specimen_indices)
            )
            for trial, fold_errors in zip(
                trials, np.reshape(errors, (len(trials), -1)), strict=True
            ):
                study.tell(trial, fold_errors.mean())
    print(json.dumps({"best_trial_mape": study.best_value}))
