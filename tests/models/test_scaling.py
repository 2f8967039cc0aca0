import numpy as np
import pytest

from kappa_tune.data.features import encode_features
from kappa_tune.data.specimens import Input
from kappa_tune.models.scaling import Scaler
from kappa_tune.settings.hyperparameters import MlpHyperparameters

TRAINING = np.array([[2.0, -4, 7], [4, 1, 7], [9, 2, 7]])
NEW = np.array([[90.0, -8, 7]])


def test_maxabs_and_standard_scalings_are_affine():
    maxabs, standard = (
        Scaler.fit(TRAINING, MlpHyperparameters(scaling=s)) for s in ("maxabs", "standard")
    )
    assert maxabs.transform(NEW)[0] == pytest.approx([10, -2, 1])
    expected = (NEW - TRAINING.mean(axis=0))[0, :2] / TRAINING.std(axis=0)[:2]
    assert standard.transform(NEW)[0] == pytest.approx([*expected, 0])


def test_distant_input_saturates_and_constant_input_is_ignored():
    edge, near, far, farther = Scaler.fit(TRAINING, MlpHyperparameters()).transform(
        np.array([[9.0, 0, 7], [10, 0, 8], [1e3, 0, 9], [1e9, 0, 10]])
    )
    assert edge[0] < near[0] < far[0] == pytest.approx(farther[0])
    assert farther[2] == 0


def test_input_that_spans_decades_is_taken_in_logs():
    column = np.array([[1.0], [100], [10_000]])
    assert np.diff(
        Scaler.fit(column, MlpHyperparameters()).transform(column)[:, 0], 2
    ) == pytest.approx(0)


def test_only_fractions_share_a_scale():
    columns = np.array([[0.5, 0.01, 1e21], [0.9, 0.02, 2e21]])
    spans = {
        scaling: np.ptp(
            Scaler.fit(columns, MlpHyperparameters(scaling=scaling)).transform(columns), axis=0
        )
        for scaling in ("bounded", "composition")
    }
    assert spans["bounded"] == pytest.approx([1.4] * 3)
    assert spans["composition"][0] > 10 * spans["composition"][1]
    assert spans["composition"][2] == pytest.approx(1.4)


def test_categories_become_a_column_each():
    inputs = Input("x"), Input("bond", categories=("HIP", "friction"))
    assert encode_features(np.array([[5.0, 1], [6, 0]]), inputs).tolist() == [[5, 0, 1], [6, 1, 0]]
