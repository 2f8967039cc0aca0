"""The forward pass against TensorFlow's own layers, and the closed-form gradients numerically."""

import numpy as np
import pytest
import tensorflow as tf

from kappa_tune.models.mlp import MlpModel
from kappa_tune.training.mlp import layers, losses


def estimate_gradient(compute_loss, values, step=1e-6):
    offsets = step * np.eye(values.size).reshape(-1, *values.shape)
    differences = [compute_loss(values + d) - compute_loss(values - d) for d in offsets]
    return np.reshape(differences, values.shape) / (2 * step)


def sample_parameters(rng, batch_norm):
    def sample_tensors(*shapes):
        return tuple(tf.constant(rng.normal(size=(1, *shape))) for shape in shapes)

    norm_shapes = [(1, 5)] * 2 * batch_norm
    return layers.Parameters(
        sample_tensors((3, 5), (5, 5), (5, 4)),
        sample_tensors((1, 5), (1, 5), (1, 4)),
        sample_tensors(*norm_shapes),
        sample_tensors(*norm_shapes),
    )


@pytest.mark.parametrize("activation", ["relu", "elu"])
@pytest.mark.parametrize("batch_norm", [False, True])
def test_forward_passes_match_reference_layers(activation, batch_norm):
    rng = np.random.default_rng(0)
    p = sample_parameters(rng, batch_norm)
    hidden = inputs = tf.constant(rng.normal(size=(1, 20, 3)))
    for i in range(2):
        hidden = getattr(tf.nn, activation)(hidden @ p.weights[i] + p.biases[i])
        if batch_norm:
            moments = tf.nn.moments(hidden, 1, keepdims=True)
            hidden = tf.nn.batch_normalization(hidden, *moments, p.betas[i], p.gammas[i], 1e-3)
    expected = (hidden @ p.weights[2] + p.biases[2])[0]

    outputs, merged = layers.apply_layers(p, inputs, activation, 1.0)
    weights = [weight.numpy()[0] for weight in merged.weights]
    biases = [bias.numpy()[0, 0] for bias in merged.biases]
    model = MlpModel(None, None, activation, weights, biases)
    actual = [outputs[0], model.apply_layers(inputs.numpy()[0])]
    np.testing.assert_allclose(actual, [expected] * 2, atol=1e-4)


@pytest.mark.parametrize("batch_norm", [False, True])
def test_elu_gradient_matches_finite_differences(batch_norm):
    rng = np.random.default_rng(1)
    parameters = sample_parameters(rng, batch_norm)
    inputs = tf.constant(rng.normal(size=(1, 6, 3)))

    def compute_loss(values):
        outputs, _ = layers.apply_layers(parameters, tf.convert_to_tensor(values), "elu", 1.0)
        return tf.reduce_sum(tf.sin(outputs))

    with tf.GradientTape() as tape:
        tape.watch(inputs)
        loss = compute_loss(inputs)
    expected = estimate_gradient(compute_loss, inputs.numpy())
    np.testing.assert_allclose(tape.gradient(loss, inputs), expected, atol=1e-6)


@pytest.mark.parametrize("error_size", [0.01, 0.3, 5.0], ids=["quadratic", "linear", "outlier"])
def test_basis_gradient_matches_finite_differences(error_size):
    rng = np.random.default_rng(2)
    basis, scale = rng.normal(size=(9, 4)), 0.4
    target, outputs = error_size * rng.normal(size=9), error_size * rng.normal(size=4)

    def compute_squared_error(values):
        return np.mean((basis @ values - target) ** 2)

    def compute_loss(values):
        """The antiderivative of the Cauchy weight with respect to the pseudo-Huber loss."""
        pseudo_huber = np.sqrt(compute_squared_error(values) + losses.HUBER_DELTA**2)
        a = (scale / losses.OUTLIER_SCALE) ** 2
        b = 1 - a * losses.HUBER_DELTA**2
        return np.arctan(pseudo_huber * np.sqrt(a / b)) / np.sqrt(a * b)

    arguments = outputs, basis.T @ basis / 9, basis.T @ target / 9, [np.mean(target**2)], [scale]
    gradient, squared_error = losses.compute_basis_gradient(
        *(tf.constant(np.array(argument)[None, None]) for argument in arguments)
    )
    expected = estimate_gradient(compute_loss, outputs)
    np.testing.assert_allclose(gradient[0, 0], expected, rtol=1e-5)
    np.testing.assert_allclose(squared_error[0, 0], scale**2 * compute_squared_error(outputs))


@pytest.mark.parametrize("smoothness", [None, 1e-6])
def test_grid_gradient_matches_finite_differences(smoothness):
    outputs, weight, target = np.random.default_rng(3).random((3, 1, 1, 301))

    def compute_loss(values):
        curvature = np.diff(values, 2) * (300 / np.pi) ** 2
        penalty = (smoothness or 0) * 2 / 301 * np.sum(curvature**2)
        return np.sum(weight * (values - target) ** 2) + penalty

    gradient, _ = losses.compute_grid_gradient(tf.constant(outputs), weight, target, smoothness)
    expected = estimate_gradient(compute_loss, outputs, step=1e-4)
    np.testing.assert_allclose(gradient, expected, atol=1e-6)
