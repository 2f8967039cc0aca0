"""Whether XLA saves more time than its compilation takes.

XLA rounds differently from plain TensorFlow, so the decision depends on the study alone, never on a
timing or on what a worker has compiled before. The constants are rough estimates, and are frozen:
other values would change the results of a stored study that is extended.
"""

from kappa_tune.models.axis import GRID_POINT_COUNT
from kappa_tune.settings.hyperparameters import MlpHyperparameters
from kappa_tune.settings.space import Space, count_combinations

# XLA compiles once for each combination of these.
_SHAPE_HYPERPARAMETERS = (
    *("depth", "width", "activation", "batch_norm", "head"),
    *("basis_size", "batch_size", "steps", "copies"),
)
_TYPICAL_WORKER_COUNT = 2
_COMPILE_TIME_S = 0.45
_SAVED_S_PER_STEP = 4e-6
_SAVED_S_PER_MULTIPLY = 4e-11


def should_use_xla(
    config: MlpHyperparameters, fold_count: int, space: Space, call_count: int
) -> bool:
    """Decide for one of `call_count` fits from `space`, among which a shape may recur."""
    shape_count = count_combinations(space, _SHAPE_HYPERPARAMETERS)
    use_count = max(1, call_count / _TYPICAL_WORKER_COUNT / shape_count)
    output_count = GRID_POINT_COUNT if config.head == "grid" else config.basis_size
    multiply_count = (
        config.batch_size * config.width * ((config.depth - 1) * config.width + output_count)
    )
    saved_s_per_step = _SAVED_S_PER_STEP + multiply_count * _SAVED_S_PER_MULTIPLY
    return use_count * (config.steps * fold_count * saved_s_per_step) > _COMPILE_TIME_S
