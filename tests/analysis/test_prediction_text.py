from dataclasses import replace

import numpy as np

from kappa_tune.analysis.prediction_text import describe_prediction


def describe_query(study, query):
    prediction = study.ensemble.predict(query, 0.9, "pointwise")
    return " ".join(describe_prediction(prediction, study.summary, is_out_of_fold=False))


def test_training_specimens_get_their_out_of_fold_error_under_any_name(study):
    data = study.ensemble.training_data
    points = replace(data.points, target=data.points.target.round(3))
    text = describe_query(study, replace(data, names=data.names[::-1], points=points))
    assert "25 training specimens" in text
    assert f"was {study.summary.mape:.2f}%" in text
    assert "coverage" not in text


def test_new_measurements_are_scored_without_the_training_specimens(study):
    query = study.ensemble.training_data.take(np.arange(3))
    points = query.points
    query = replace(
        query, points=replace(points, target=points.target * (1 + (points.specimen_indices == 2)))
    )
    expected = study.ensemble.predict(query, 0.9, "pointwise").score_measurements().errors[2]
    text = describe_query(study, query)
    assert "2 training specimens" in text
    assert f"the other 1 specimen (simulated): MAPE {expected:.2f}%" in text
