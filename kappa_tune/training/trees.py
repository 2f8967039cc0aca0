"""Fit extremely randomized trees (Geurts, Ernst and Wehenkel 2006) on whole curves."""

import math
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from kappa_tune.arrays import Floats
from kappa_tune.data.metrics import average_by_specimen
from kappa_tune.models.trees import ExtraTreesModel, is_large_forest
from kappa_tune.settings.hyperparameters import ExtraTreesHyperparameters
from kappa_tune.training.curve_regression import TrainingSet

# Bounds the model's size, at 14 bytes a split: a large training set gets fewer trees.
_MAX_SPLIT_COUNT = 150_000
_MAX_CANDIDATE_FEATURES = 20
# scikit-learn does not split between values that are closer than 1e-7.
_FEATURE_DECIMALS = 6


def fit_tree(regressor: ExtraTreeRegressor, features: Floats, targets: Floats) -> Any:
    """Return the `tree_` of a fit on single-precision `features`.

    It skips validation, which on a few specimens would take several times as long as the fit.
    """
    with config_context(skip_parameter_validation=True):
        return regressor.fit(features, targets, check_input=False).tree_


def fit_extra_trees(
    training_set: TrainingSet, config: ExtraTreesHyperparameters, rng: np.random.Generator
) -> ExtraTreesModel:
    """Grow each tree until every leaf holds one curve, so that all trees share their leaves.

    Specimens with equal features are first merged into their mean curve. The trees of a large
    forest are decorrelated: a split has √D candidate features, and each tree fits the curves'
    level plus a random combination of their shapes, as it would at a random temperature.
    """
    curves = training_set.curves
    rounded_features = training_set.features.round(_FEATURE_DECIMALS)
    features, groups = np.unique(rounded_features, axis=0, return_inverse=True)
    order = np.argsort(groups, kind="stable")
    scores = average_by_specimen(curves.scores[order], groups[order])
    leaf_coefficients = average_by_specimen(curves.coefficients[order], groups[order])
    leaf_order = np.argsort(scores[:, 0], kind="stable")  # by level, the first component
    leaf_rows = np.argsort(leaf_order)

    is_large, feature_count = is_large_forest(len(features)), features.shape[1]
    candidate_count = math.ceil(math.sqrt(feature_count)) if is_large else feature_count
    regressor = ExtraTreeRegressor(
        max_features=min(candidate_count, _MAX_CANDIDATE_FEATURES),
        random_state=np.random.RandomState(rng.bit_generator),
    )
    roots, split_features, split_thresholds, split_children = [], [], [], []
    split_count = 0
    for _ in range(min(config.tree_count, _MAX_SPLIT_COUNT // len(features))):
        targets = scores
        if is_large:
            targets = scores @ [1, *rng.standard_normal(scores.shape[1] - 1)]
        tree = fit_tree(regressor, features, targets)
        is_split = tree.children_left >= 0
        references = split_count + np.cumsum(is_split) - 1
        references[tree.apply(features)] = ~leaf_rows
        children = np.column_stack([tree.children_left, tree.children_right])[is_split]
        roots.append(references[0])
        split_features.append(tree.feature[is_split])
        split_thresholds.append(tree.threshold[is_split])
        split_children.append(references[children])
        split_count += len(children)

    return ExtraTreesModel(
        curves.axis,
        training_set.warp,
        np.array(roots, np.int32),
        np.concatenate(split_features).astype(np.min_scalar_type(features.shape[1])),
        np.concatenate(split_thresholds).astype(np.float32),
        np.concatenate(split_children).astype(np.int32),
        leaf_coefficients[leaf_order].astype(np.float32),
    )
