"""The forward pass of a stack of networks, one for each fold, that share only a graph."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

_BATCH_NORM_EPSILON = 1e-3


class Parameters(NamedTuple):
    weights: tuple[tf.Tensor, ...]  # each [F, in, out]
    biases: tuple[tf.Tensor, ...]  # each [F, 1, out]
    gammas: tuple[tf.Tensor, ...]  # each [F, 1, width]; empty without batch normalization
    betas: tuple[tf.Tensor, ...]


def apply_layers(
    parameters: Parameters, inputs: tf.Tensor, activation: str, dropout_mask: tf.Tensor
) -> tuple[tf.Tensor, Parameters]:
    """Run the forward pass on inputs [F, B, D], with `dropout_mask` on the last hidden layer.

    Batch normalization is affine, so it is merged into the next layer's small weights, which saves
    a pass over the large activations.

    Returns:
        The outputs [F, B, K], and the parameters with this batch's statistics merged in.
    """
    activate = {"relu": tf.nn.relu, "elu": tf.custom_gradient(_apply_elu)}[activation]
    weights, biases = list(parameters.weights), list(parameters.biases)
    hidden = normalized = inputs
    for layer in range(len(weights) - 1):
        hidden = normalized = activate(hidden @ weights[layer] + biases[layer])
        if parameters.gammas:
            mean = _average_over_batch(hidden)
            variance = tf.nn.relu(_average_over_batch(tf.square(hidden)) - tf.square(mean))
            scale = parameters.gammas[layer] * tf.math.rsqrt(variance + _BATCH_NORM_EPSILON)
            shift = parameters.betas[layer] - mean * scale
            normalized = hidden * scale + shift
            biases[layer + 1] += shift @ weights[layer + 1]
            weights[layer + 1] *= tf.linalg.matrix_transpose(scale)
    outputs = (normalized * dropout_mask) @ parameters.weights[-1] + parameters.biases[-1]
    return outputs, Parameters(tuple(weights), tuple(biases), (), ())


def apply_merged_layers(parameters: Parameters, inputs: tf.Tensor, activation: str) -> tf.Tensor:
    """Run inference on parameters without batch normalization, in few operations to trace."""
    activate = {"relu": tf.nn.relu, "elu": tf.nn.elu}[activation]
    hidden = inputs
    for weight, bias in zip(parameters.weights[:-1], parameters.biases[:-1], strict=True):
        hidden = activate(hidden @ weight + bias)
    return hidden @ parameters.weights[-1] + parameters.biases[-1]


def _apply_elu(values: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
    """Under XLA `tf.nn.elu` uses the slow expm1, and its gradient evaluates another exponential."""
    result = tf.maximum(values, tf.exp(tf.minimum(values, 0.0)) - 1)
    return result, lambda gradient: gradient * tf.minimum(result + 1, 1.0)


def _average_over_batch(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(values, axis=1, keepdims=True)
