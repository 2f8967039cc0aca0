"""Fit one MLP configuration on many folds of a study."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from zlib import crc32

import numpy as np

from kappa_tune.arrays import Floats, Ints
from kappa_tune.data.features import encode_model_feature_sd, encode_model_features
from kappa_tune.data.folds import Fold
from kappa_tune.data.specimens import Specimens
from kappa_tune.models.augmentation import compute_input_noise
from kappa_tune.models.axis import GRID_POINT_COUNT, TemperatureAxis
from kappa_tune.models.mlp import MlpModel
from kappa_tune.models.scaling import Scaler
from kappa_tune.settings.hyperparameters import MlpHyperparameters
from kappa_tune.settings.space import Space
from kappa_tune.training.base import FitResult
from kappa_tune.training.mlp import loss_curve, sampling
from kappa_tune.training.mlp.layers import Parameters
from kappa_tune.training.mlp.loop import (
    AugmentedBatches,
    GraphOptions,
    TrainingSchedule,
    train_stack,
)
from kappa_tune.training.mlp.targets import (
    CurveMoments,
    Targets,
    build_basis_targets,
    build_grid_targets,
)
from kappa_tune.training.mlp.xla_policy import should_use_xla

# Larger stacks are no faster, as they exceed the CPU cache. This also bounds a worker's memory.
_MAX_STACK_BYTES = 16 << 20
_MAX_PADDING_RATIO = 1.4  # of repeated folds, which cost less than compiling another shape
_WARMUP_FRACTION = 0.1


@dataclass(frozen=True)
class _FoldData:
    """The inputs of one fold's training. Only the last two depend on held-out specimens."""

    scaler: Scaler
    axis: TemperatureAxis
    inputs: Floats  # [S, D]
    input_sd: Floats  # [S, D]
    targets: Targets
    batch_rows: Ints  # [E, B]
    initial_weights: list[Floats]
    initial_biases: list[Floats]
    evaluation_set: loss_curve.EvaluationSet
    evaluation_inputs: Floats  # [padded N, D]


class MlpTrainer:
    """A `ModelTrainer`. It caches the preprocessing that a study's trials share."""

    def __init__(self, specimens: Specimens, space: Space) -> None:
        self._space = space
        self._specimens = specimens
        self._features = encode_model_features(specimens.values, specimens.inputs)
        self._feature_sd = encode_model_feature_sd(specimens)
        self._get_moments = lru_cache(maxsize=32)(partial(CurveMoments.from_specimens, specimens))
        self._get_latent_scale = cache(self._compute_latent_scale)

    def fit_folds(
        self,
        config: MlpHyperparameters,
        folds: Sequence[Fold],
        *,
        seed: int,
        call_count: int = 1,
        trial_fold_count: int = 0,
        use_xla: bool | None = None,
    ) -> Iterator[FitResult]:
        """See `ModelTrainer.fit_folds`. `use_xla` overrides the decision of `should_use_xla`."""
        if use_xla is None:
            use_xla = should_use_xla(config, len(folds), self._space, call_count)
        is_padded = use_xla and len(folds) <= trial_fold_count <= _MAX_PADDING_RATIO * len(folds)
        fold_count = trial_fold_count if is_padded else len(folds)
        stack_count = -(-fold_count * self._estimate_fold_bytes(config) // _MAX_STACK_BYTES)
        stack_size = -(-fold_count // stack_count)
        for start in range(0, len(folds), stack_size):
            yield from self._fit_stack(
                config, folds[start : start + stack_size], stack_size, seed, use_xla
            )

    def _fit_stack(
        self,
        config: MlpHyperparameters,
        folds: Sequence[Fold],
        stack_size: int,
        seed: int,
        use_xla: bool,
    ) -> Iterator[FitResult]:
        stack = [self._prepare_fold(config, fold, seed) for fold in folds]
        if use_xla:  # it recompiles for each shape, so a short last stack is padded with repeats
            stack += stack[:1] * (stack_size - len(stack))
        rng = np.random.default_rng(seed)
        batches = _build_batches(rng, config, stack, len(self._specimens))
        schedule = _build_schedule(rng, config, stack)
        trained = train_stack(
            GraphOptions(config.activation, config.head, config.stop_tolerance > 0, use_xla),
            _stack_initial_parameters(config, stack),
            batches,
            schedule,
            np.stack([fold.evaluation_inputs for fold in stack]),
        )
        weights = [weight.numpy() for weight in trained.parameters.weights]
        biases = [bias.numpy()[:, 0] for bias in trained.parameters.biases]
        outputs = trained.checkpoint_outputs.numpy()
        for f, fold in enumerate(stack[: len(folds)]):
            model = _build_model(config, fold, [w[f] for w in weights], [b[f] for b in biases])
            errors = self._score_checkpoints(config, fold, outputs[:, f])
            yield FitResult(
                model, fold.evaluation_set.build_loss_curve(schedule.checkpoint_steps, errors)
            )

    def _score_checkpoints(
        self, config: MlpHyperparameters, fold: _FoldData, outputs: Floats
    ) -> Floats:
        """Return the mean squared errors [C, N] of the evaluation set's padded outputs."""
        indices = fold.evaluation_set.indices
        coefficients = fold.targets.offset + fold.targets.scale_outputs(outputs[:, : len(indices)])
        if config.head == "grid":
            specimens = self._specimens.take(indices)
            return loss_curve.compute_grid_errors(coefficients, specimens, fold.axis)
        moments = self._get_moments(fold.axis, config.basis_size).select_specimens(indices)
        return loss_curve.compute_basis_errors(coefficients, moments)

    def _compute_latent_scale(self, fold: Fold) -> float:
        return self._specimens.take(fold.get_training_indices(len(self._specimens))).latent_scale

    def _count_batches(self, config: MlpHyperparameters) -> int:
        """Return the number of batches in an epoch, which samples each specimen at least once."""
        batch_count = -(-max(config.copies, len(self._specimens)) // config.batch_size)
        return min(batch_count, config.steps)

    def _estimate_fold_bytes(self, config: MlpHyperparameters) -> int:
        feature_count: int = self._features.shape[1]
        output_count = GRID_POINT_COUNT if config.head == "grid" else config.basis_size
        row_count = self._count_batches(config) * config.batch_size + 4 * len(self._specimens)
        layer_floats = 4 * config.depth * config.width * (config.width + config.batch_size)
        return 4 * (layer_floats + row_count * (feature_count + output_count))

    def _prepare_fold(self, config: MlpHyperparameters, fold: Fold, seed: int) -> _FoldData:
        indices = fold.get_training_indices(len(self._specimens))
        axis = TemperatureAxis.from_specimens(self._specimens, indices)
        if config.head == "basis":
            moments = self._get_moments(axis, config.basis_size).select_specimens(indices)
            targets = build_basis_targets(moments, self._get_latent_scale(fold), config)
        else:
            targets = build_grid_targets(self._specimens.take(indices), axis, config)

        features, feature_sd = self._features[indices], self._feature_sd[indices]
        scaler = Scaler.fit(features, config)
        inputs = scaler.transform(features)
        rng = np.random.default_rng([seed, crc32(fold.name.encode())])
        batch_count = self._count_batches(config)
        evaluation_set = loss_curve.EvaluationSet.from_fold(fold, len(self._specimens))
        return _FoldData(
            scaler,
            axis,
            inputs,
            compute_input_noise(scaler, features, feature_sd, config),
            targets,
            sampling.sample_batch_rows(rng, len(indices), batch_count, config.batch_size),
            *sampling.sample_initial_layers(rng, config, inputs.shape[1], targets.output_count),
            evaluation_set,
            scaler.transform(evaluation_set.select_padded_features(self._features)),
        )


def _build_model(
    config: MlpHyperparameters, fold: _FoldData, weights: list[Floats], biases: list[Floats]
) -> MlpModel:
    """Return a fold's trained layers as a model, with the target scaling merged into the last."""
    targets = fold.targets
    return MlpModel(
        fold.scaler,
        fold.axis,
        config.activation,
        (*weights[:-1], targets.scale_outputs(weights[-1])),
        (*biases[:-1], targets.scale_outputs(biases[-1]) + targets.offset),
    )


def _stack_initial_parameters(config: MlpHyperparameters, stack: list[_FoldData]) -> Parameters:
    gammas = (np.ones((len(stack), 1, config.width)),) * config.depth * config.batch_norm
    return Parameters(
        tuple(map(np.stack, zip(*(fold.initial_weights for fold in stack), strict=True))),
        tuple(map(np.stack, zip(*(fold.initial_biases for fold in stack), strict=True))),
        gammas,
        tuple(map(np.zeros_like, gammas)),
    )


def _build_batches(
    rng: np.random.Generator,
    config: MlpHyperparameters,
    stack: list[_FoldData],
    specimen_count: int,
) -> AugmentedBatches:
    def join_tables(tables: Sequence[Floats]) -> Floats:
        """Pad the folds' rows, so that their sizes do not change the shape that XLA compiles."""
        shape = (len(stack) * specimen_count, *tables[0].shape[1:])
        return np.resize(np.concatenate(tables), shape)

    row_offsets = np.cumsum([0, *(len(fold.inputs) for fold in stack[:-1])])
    rows = np.stack([fold.batch_rows for fold in stack], axis=1) + row_offsets[:, None]
    inputs = join_tables([fold.inputs for fold in stack])
    noise_shape = (len(rows), 1, config.batch_size)
    target_noise_size = GRID_POINT_COUNT if config.head == "grid" else 1
    return AugmentedBatches(
        rows,
        inputs,
        join_tables([fold.input_sd for fold in stack]),
        rng.standard_normal((*noise_shape, inputs.shape[1]), np.float32),
        join_tables([fold.targets.noise_sd for fold in stack]),
        rng.standard_normal((*noise_shape, target_noise_size), np.float32),
        tuple(map(join_tables, zip(*(fold.targets.loss_terms for fold in stack), strict=True))),
    )


def _build_schedule(
    rng: np.random.Generator, config: MlpHyperparameters, stack: list[_FoldData]
) -> TrainingSchedule:
    masks, mask_offsets = sampling.sample_dropout_masks(rng, config)
    target_scales = np.array([fold.targets.relative_gain for fold in stack])[:, None, None]
    smoothness = (config.smoothness,) if config.smoothness else ()
    return TrainingSchedule(
        _compute_learning_rates(config),
        mask_offsets,
        masks,
        config.weight_decay,
        (target_scales,) if config.head == "basis" else smoothness,
        config.stop_tolerance,
        float(config.stop_patience),
        loss_curve.select_checkpoint_steps(config.steps),
    )


def _compute_learning_rates(config: MlpHyperparameters) -> Floats:
    """Return the learning rate of each step [steps]."""
    if config.schedule == "constant":
        return np.full(config.steps, config.learning_rate)
    progress = (np.arange(config.steps) + 0.5) / config.steps
    factors: Floats = np.minimum(
        progress / _WARMUP_FRACTION, (1 - progress) / (1 - _WARMUP_FRACTION)
    )
    return config.learning_rate * factors
