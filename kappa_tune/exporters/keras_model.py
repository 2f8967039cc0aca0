"""The MLP members as one Keras model of stock layers and operations.

Each function mirrors the NumPy code that its docstring names. Everything is in double precision,
since single precision loses an input whose range is small against its values.
"""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from kappa_tune.arrays import Floats
from kappa_tune.data.specimens import Specimens
from kappa_tune.data.target import TargetSpec
from kappa_tune.ensemble.predictor import EnsemblePredictor, Member
from kappa_tune.exporters.keras_text import REFERENCE_INPUT, TEMPERATURE_INPUT, create_input_names
from kappa_tune.models.axis import GRID_POINT_COUNT, TemperatureAxis
from kappa_tune.models.curves import MIN_GRID_MAGNITUDE, build_sma_matrix, decode_curves
from kappa_tune.models.mlp import MlpModel
from kappa_tune.models.scaling import Scaler
from kappa_tune.settings.hyperparameters import SEARCHED_FAMILY

Tensor = Any
_DTYPE = "float64"
_MIN_POSITIVE = 1e-300


def build_keras_model(ensemble: EnsemblePredictor) -> keras.Model:
    """Return a model from a dict of inputs [N] to the MLP members' prediction [N, 1].

    This sets the process's Keras to double precision.
    """
    keras.config.set_floatx(_DTYPE)
    keras.config.set_dtype_policy(_DTYPE)
    data, axis = ensemble.training_data, ensemble.axis
    dtypes = {
        name: "string" if spec.categories else _DTYPE
        for name, spec in zip(create_input_names(data), data.inputs, strict=True)
    }
    dtypes |= dict.fromkeys([TEMPERATURE_INPUT, *[REFERENCE_INPUT] * bool(data.reference)], _DTYPE)
    inputs = {name: keras.Input((1,), dtype=dtype, name=name) for name, dtype in dtypes.items()}

    features = _encode_features(inputs, data)
    members = ensemble.select_family(SEARCHED_FAMILY).members
    curves = layers.Average()([_predict_curves(features, m, axis, data.target) for m in members])
    latent = _interpolate_curves(curves, inputs[TEMPERATURE_INPUT], axis)
    if data.reference:
        latent = latent + _encode_values(inputs[REFERENCE_INPUT], data.target)
    return keras.Model(inputs, _decode_values(latent, data.target), name="kappa_tune_mlps")


def _encode_features(inputs: Mapping[str, Tensor], data: Specimens) -> Tensor:
    """`encode_model_features`. An unknown category is an error."""
    columns, fractions = [], []
    for name, spec in zip(create_input_names(data), data.inputs, strict=True):
        column = inputs[name]
        if spec.categories:
            lookup = layers.StringLookup(
                vocabulary=list(spec.categories), num_oov_indices=0, output_mode="multi_hot"
            )
            column = ops.cast(lookup(column), _DTYPE)
        columns.append(column)
        fractions += [column] * spec.is_element
    if fractions:
        x = layers.ReLU()(ops.concatenate(fractions, axis=1))
        columns.append(ops.sum(x * _apply_log(x), axis=1, keepdims=True))
    return ops.concatenate(columns, axis=1)


def _scale_features(features: Tensor, scaler: Scaler) -> Tensor:
    """`Scaler.transform`."""
    if scaler.is_log.any():
        features = _apply_affine(features, 1.0 - scaler.is_log) + _apply_affine(
            _apply_log(features), 1.0 * scaler.is_log
        )
    coordinates = _apply_affine(_apply_affine(features, 1, -scaler.low), 1 / scaler.span)
    clipped = layers.ReLU(max_value=1)(coordinates)
    powers = ops.exp(_apply_affine(_apply_log(clipped), scaler.power))
    excess = ops.tanh(_apply_affine(coordinates - clipped, 1 / scaler.saturation_margin))
    warped = powers + _apply_affine(excess, scaler.saturation_margin)
    return _apply_affine(warped, scaler.factor, -scaler.center * scaler.factor)


def _predict_curves(
    features: Tensor, member: Member, axis: TemperatureAxis, target: TargetSpec
) -> Tensor:
    """`MlpModel.predict_coefficients` and `decode_curves`, for latent curves [N, nodes]."""
    model, basis = member.models[0], member.config.curve_basis
    assert isinstance(model, MlpModel)
    hidden = _scale_features(features, model.scaler)
    for weight, bias in zip(model.weights[:-1], model.biases[:-1], strict=True):
        hidden = _apply_dense(hidden, weight, bias, model.activation)
    coefficients = _apply_dense(hidden, model.weights[-1], model.biases[-1])
    if basis.size:
        decoder = decode_curves(np.eye(basis.size), basis, model.axis, axis, target)
        return _apply_dense(coefficients, decoder)
    values = _apply_dense(coefficients, build_sma_matrix(basis.sma_window))
    return _encode_values(values, target, MIN_GRID_MAGNITUDE)


def _interpolate_curves(curves: Tensor, temperature_K: Tensor, axis: TemperatureAxis) -> Tensor:
    """`TemperatureAxis.build_stencil` and `Stencil.interpolate_curves`, for values [N, 1]."""
    last_node, grid_K = GRID_POINT_COUNT - 1, axis.build_grid_K()
    low, high = np.log(grid_K[[0, -1]]) if axis.is_log else grid_K[[0, -1]]
    offsets = _apply_affine(ops.log(temperature_K) if axis.is_log else temperature_K, 1, -low)
    coordinates = _apply_affine(offsets, last_node / (high - low))
    clipped = layers.ReLU(max_value=last_node)(coordinates)
    distances = _apply_dense(clipped, np.ones((1, GRID_POINT_COUNT)), -np.arange(last_node + 1.0))
    inner_weights = layers.ReLU()(_apply_affine(ops.absolute(distances), -1, 1))

    # Beyond either end the weights are linear in the overshoot, so one step of it gives them all.
    beyond = low + (high - low) * np.array([-1, last_node + 1]) / last_node
    stencil = axis.build_stencil(np.exp(beyond) if axis.is_log else beyond)
    identity = np.eye(GRID_POINT_COUNT)
    slopes = stencil.interpolate_curves(identity[:, None], np.zeros(2, int)).T - identity[[0, -1]]
    overshoots = _apply_dense(coordinates - clipped, np.array([[-1, 1]]), activation="relu")
    weights = inner_weights + _apply_dense(overshoots, slopes)
    return ops.sum(curves * weights, axis=1, keepdims=True)


def _encode_values(values: Tensor, target: TargetSpec, floor: float = _MIN_POSITIVE) -> Tensor:
    """`TargetSpec.encode_values`, of magnitudes no smaller than `floor`."""
    if target.transform == "negative_log":
        return -_apply_log(-values, floor)
    return _apply_log(values, floor) if target.is_logarithmic else values


def _decode_values(latent: Tensor, target: TargetSpec) -> Tensor:
    """`TargetSpec.decode_values`."""
    if target.transform == "negative_log":
        return -ops.exp(-latent)
    return ops.exp(latent) if target.is_logarithmic else latent


def _apply_log(tensor: Tensor, floor: float = _MIN_POSITIVE) -> Tensor:
    above_floor = layers.ReLU()(_apply_affine(tensor, 1, -floor))
    return ops.log(_apply_affine(above_floor, 1, floor))


def _apply_affine(tensor: Tensor, scale: Floats | float, offset: Floats | float = 0) -> Tensor:
    """Constants are weights, since Keras can round those of a configuration to single precision."""
    ones = np.ones(tensor.shape[-1])
    layer = layers.EinsumDense("nd,d->nd", len(ones), bias_axes="d")
    output = layer(tensor)
    layer.set_weights([scale * ones, offset * ones])
    return output


def _apply_dense(
    tensor: Tensor, weight: Floats, bias: Floats | float = 0, activation: str | None = None
) -> Tensor:
    layer = layers.Dense(weight.shape[1], activation, kernel_initializer="zeros")
    output = layer(tensor)
    layer.set_weights([weight, np.broadcast_to(bias, weight.shape[1])])
    return output
