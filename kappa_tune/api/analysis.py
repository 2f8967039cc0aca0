"""Which inputs matter in a study."""

from kappa_tune.analysis.sensitivity.collinearity import find_collinear_groups
from kappa_tune.analysis.sensitivity.ranking import Ranking
from kappa_tune.analysis.sensitivity.response import ProgressCallback, Response
from kappa_tune.analysis.sensitivity.shapley import compute_shapley_effects, select_shapley_samples
from kappa_tune.analysis.sensitivity.sweep import SweepPlanner, compute_sweep_effects
from kappa_tune.api.datasets import log_notice
from kappa_tune.api.study import Study
from kappa_tune.arrays import Floats
from kappa_tune.settings.output_options import SensitivitySettings
from kappa_tune.settings.validation import validate_keys


def rank_inputs(
    study: Study, settings: SensitivitySettings, on_progress: ProgressCallback = lambda *_: None
) -> Ranking:
    """Rank the inputs of `study` by the method of `settings`.

    Raises:
        InputError: `settings.specimen` is neither in the training data nor in the holdout.
    """
    data, response = study.ensemble.training_data, Response.from_ensemble(study.ensemble)
    groups = find_collinear_groups(data)
    if not settings.is_shapley:
        planner = SweepPlanner(data, groups, settings.sweep_range)
        effects = compute_sweep_effects(response, planner, groups, on_progress)
        return Ranking(data, response, groups, "sweep", effects)

    name = settings.specimen
    explained, background = select_shapley_samples(data.values, explains_one=name is not None)
    if name is None:
        names, values = tuple(data.names[i] for i in explained), data.values[explained]
    else:
        names, values = (name,), _get_specimen_values(study, name)[None]
    if len(background) < len(data) or 1 < len(names) < len(data):
        log_notice(
            f"To bound the time, these values are of {len(names)} of the {len(data):,} "
            f"specimens, against the mean of {len(background):,}."
        )
    effects = compute_shapley_effects(
        response, values, data.values[background], groups, on_progress
    )
    return Ranking(data, response, groups, "shapley", effects, names)


def _get_specimen_values(study: Study, name: str) -> Floats:
    values_by_name: dict[str, Floats] = {}
    for specimens in study.ensemble.training_data, study.repository.holdout:
        values_by_name.update(zip(specimens.names, specimens.values, strict=True))
    validate_keys([name], values_by_name, "`specimen`")
    return values_by_name[name]
