"""The training loop as one TensorFlow graph: batches, dropout, AdamW and early stopping.

Sizes and rates are tensors, so one trace serves every trial with the same `GraphOptions` and depth.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from kappa_tune.training.mlp.layers import Parameters, apply_layers, apply_merged_layers
from kappa_tune.training.mlp.losses import compute_basis_gradient, compute_grid_gradient

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.99, 1e-7


class GraphOptions(NamedTuple):
    """The options that change the structure of the graph."""

    activation: str
    head: str
    use_early_stopping: bool
    use_xla: bool


class AugmentedBatches(NamedTuple):
    """One epoch of augmented samples, in E batches. The folds share the standard normal noise."""

    rows: tf.Tensor  # [E, F, B] each sample's row in the tables below
    inputs: tf.Tensor  # [rows, D]
    input_sd: tf.Tensor  # [rows, D]
    input_noise: tf.Tensor  # [E, 1, B, D]
    target_sd: tf.Tensor  # [rows, K]
    target_noise: tf.Tensor  # [E, 1, B, K], or [E, 1, B, 1] where only the level is perturbed
    loss_terms: tuple[tf.Tensor, ...]  # each [rows, ...]


class TrainingSchedule(NamedTuple):
    """The values that each step uses. Sampling a mask per step would cost more than the matmuls."""

    learning_rates: tf.Tensor  # [steps]
    mask_offsets: tf.Tensor  # [steps] the row of `masks` at which each step's dropout mask starts
    masks: tf.Tensor  # [more than B, width]
    weight_decay: tf.Tensor
    loss_arguments: tuple[tf.Tensor, ...]  # the last arguments of the head's gradient function
    stop_tolerance: tf.Tensor
    stop_patience: tf.Tensor
    checkpoint_steps: tf.Tensor  # [C] increasing; training ends at the last


class TrainedStack(NamedTuple):
    parameters: Parameters  # with any batch normalization merged in
    checkpoint_outputs: tf.Tensor  # [C, F, N, K] for the evaluation inputs, without dropout


class _EarlyStoppingState(NamedTuple):
    """Every tensor is [F, 1, 1]."""

    epoch_error: tf.Tensor
    previous_epoch_error: tf.Tensor
    plateau_epoch_count: tf.Tensor


class _TrainingState(NamedTuple):
    step: tf.Tensor
    parameters: Parameters
    first_moments: Parameters
    second_moments: Parameters
    early_stopping: _EarlyStoppingState


def train_stack(
    options: GraphOptions,
    initial_parameters: Parameters,
    batches: AugmentedBatches,
    schedule: TrainingSchedule,
    evaluation_inputs: tf.Tensor,
) -> TrainedStack:
    """Train a stack of networks. `evaluation_inputs` [F, N, D] affect only the recorded outputs."""
    arguments = tf.nest.map_structure(
        _convert_to_tensor, (initial_parameters, batches, schedule, evaluation_inputs)
    )
    signature = tf.nest.map_structure(lambda t: tf.TensorSpec([None] * t.ndim, t.dtype), arguments)
    # A worker has one core, where dispatching each small operation to a thread pool only adds time.
    with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
        return _get_graph_function(options, None if options.use_xla else signature)(*arguments)


def _convert_to_tensor(value: ArrayLike) -> tf.Tensor:
    array = np.asarray(value)
    return tf.constant(array.astype(np.int32 if array.dtype.kind == "i" else np.float32))


@cache
def _get_graph_function(options: GraphOptions, signature: object) -> Callable[..., TrainedStack]:
    function: Callable[..., TrainedStack] = tf.function(
        partial(_run_training_loop, options),
        input_signature=signature,
        jit_compile=options.use_xla,
        autograph=False,
    )
    return function


def _run_training_loop(
    options: GraphOptions,
    initial_parameters: Parameters,
    batches: AugmentedBatches,
    schedule: TrainingSchedule,
    evaluation_inputs: tf.Tensor,
) -> TrainedStack:
    batch_count, fold_count, batch_size = tf.unstack(tf.shape(batches.rows))
    mask_rows = tf.range(batch_size)
    inputs = tf.gather(batches.inputs, batches.rows)
    inputs += tf.gather(batches.input_sd, batches.rows) * batches.input_noise
    target_noise = tf.gather(batches.target_sd, batches.rows) * batches.target_noise
    compute_gradient = compute_basis_gradient if options.head == "basis" else compute_grid_gradient

    def is_fold_active(state: _TrainingState) -> tf.Tensor:
        return state.early_stopping.plateau_epoch_count < schedule.stop_patience

    def should_continue(end_step: tf.Tensor, state: _TrainingState) -> tf.Tensor:
        has_steps = state.step < end_step
        if options.use_early_stopping:
            return has_steps & tf.reduce_any(is_fold_active(state))
        return has_steps

    def run_step(state: _TrainingState) -> tuple[_TrainingState]:
        batch_index = state.step % batch_count
        # Not a slice: XLA would treat its start as a constant, and recompile for each seed.
        mask = tf.gather(schedule.masks, tf.gather(schedule.mask_offsets, state.step) + mask_rows)
        batch_inputs = tf.gather(inputs, batch_index)
        outputs, _ = apply_layers(state.parameters, batch_inputs, options.activation, mask)
        rows = tf.gather(batches.rows, batch_index)
        output_gradient, squared_errors = compute_gradient(
            outputs - tf.gather(target_noise, batch_index),
            *(tf.gather(term, rows) for term in batches.loss_terms),
            *schedule.loss_arguments,
        )
        gradients = tf.gradients(outputs, tf.nest.flatten(state.parameters), output_gradient)
        learning_rate = tf.gather(schedule.learning_rates, state.step)
        if options.use_early_stopping:
            learning_rate *= tf.cast(is_fold_active(state), tf.float32)
            early_stopping = _update_early_stopping(
                state.early_stopping, squared_errors, batch_index, batch_count, schedule
            )
            state = state._replace(early_stopping=early_stopping)
        return (_apply_adamw(state, gradients, learning_rate, schedule.weight_decay),)

    def run_to_checkpoint(
        index: tf.Tensor, state: _TrainingState, recorded: tf.TensorArray
    ) -> tuple[tf.Tensor, _TrainingState, tf.TensorArray]:
        condition = partial(should_continue, tf.gather(schedule.checkpoint_steps, index))
        (state,) = tf.while_loop(condition, run_step, (state,), parallel_iterations=1)
        parameters = state.parameters
        if parameters.gammas:  # the statistics of one batch, as an epoch would cost too much
            _, parameters = apply_layers(parameters, inputs[0], options.activation, 1.0)
        outputs = apply_merged_layers(parameters, evaluation_inputs, options.activation)
        return index + 1, state, recorded.write(index, outputs)

    moments = tf.nest.map_structure(tf.zeros_like, initial_parameters)
    zeros = tf.zeros([fold_count, 1, 1])
    early_stopping = _EarlyStoppingState(zeros, zeros - 1e30, zeros)
    state = _TrainingState(tf.constant(0), initial_parameters, moments, moments, early_stopping)
    checkpoint_count = tf.size(schedule.checkpoint_steps)
    _, state, recorded = tf.while_loop(
        lambda index, *_: index < checkpoint_count,
        run_to_checkpoint,
        (0, state, tf.TensorArray(tf.float32, checkpoint_count)),
        parallel_iterations=1,
    )
    if not initial_parameters.gammas:
        return TrainedStack(state.parameters, recorded.stack())
    # Statistics of the entire epoch: a moving average has not converged after a few hundred steps.
    epoch_shape = [fold_count, batch_count * batch_size, -1]
    epoch_inputs = tf.reshape(tf.transpose(inputs, [1, 0, 2, 3]), epoch_shape)
    _, parameters = apply_layers(state.parameters, epoch_inputs, options.activation, 1.0)
    return TrainedStack(parameters, recorded.stack())


def _apply_adamw(
    state: _TrainingState,
    flat_gradients: list[tf.Tensor],
    learning_rate: tf.Tensor,
    weight_decay: tf.Tensor,
) -> _TrainingState:
    """Take one step of Adam with decoupled weight decay (Loshchilov and Hutter 2019).

    The moments are stored as unnormalized sums, so their constant factors are in the step size.
    """
    count = tf.cast(state.step + 1, tf.float32)
    bias_correction = (
        tf.sqrt((1 - _BETA_2**count) / (1 - _BETA_2)) * (1 - _BETA_1) / (1 - _BETA_1**count)
    )
    step_size, decay_factor = learning_rate * bias_correction, 1 - learning_rate * weight_decay
    parameters = state.parameters._replace(
        weights=tuple(weight * decay_factor for weight in state.parameters.weights)
    )
    # Each use of a Python float would add an operation to trace.
    beta_1, beta_2, epsilon = map(tf.constant, (_BETA_1, _BETA_2, _EPSILON))
    gradients = tf.nest.pack_sequence_as(parameters, flat_gradients)
    first_moments = tf.nest.map_structure(
        lambda moment, gradient: beta_1 * moment + gradient, state.first_moments, gradients
    )
    second_moments = tf.nest.map_structure(
        lambda moment, gradient: beta_2 * moment + tf.square(gradient),
        state.second_moments,
        gradients,
    )
    parameters = tf.nest.map_structure(
        lambda value, first, second: value - step_size * first * tf.math.rsqrt(second + epsilon),
        parameters,
        first_moments,
        second_moments,
    )
    return _TrainingState(
        state.step + 1, parameters, first_moments, second_moments, state.early_stopping
    )


def _update_early_stopping(
    state: _EarlyStoppingState,
    squared_errors: tf.Tensor,
    batch_index: tf.Tensor,
    batch_count: tf.Tensor,
    schedule: TrainingSchedule,
) -> _EarlyStoppingState:
    """Count each fold's consecutive epochs whose training error changed by under the tolerance."""
    batch_error = tf.reduce_mean(squared_errors, axis=1, keepdims=True)
    epoch_error = state.epoch_error + batch_error / tf.cast(batch_count, tf.float32)
    is_plateau = tf.abs(epoch_error - state.previous_epoch_error) < schedule.stop_tolerance
    is_plateau |= state.plateau_epoch_count >= schedule.stop_patience
    plateau_epoch_count = tf.where(is_plateau, state.plateau_epoch_count + 1, 0)
    after_epoch = _EarlyStoppingState(0 * epoch_error, epoch_error, plateau_epoch_count)
    within_epoch = state._replace(epoch_error=epoch_error)
    is_last_batch = batch_index == batch_count - 1
    return _EarlyStoppingState(*map(partial(tf.where, is_last_batch), after_epoch, within_epoch))
