"""A summary as sentences, for the terminal, the report and MLflow alike."""

from math import isnan, nan

from kappa_tune.analysis.summary import Summary
from kappa_tune.data.specimens import SIMULATED
from kappa_tune.data.target import TargetSpec
from kappa_tune.formatting import join_items

BASELINE_NAMES = {
    "mean_curve": "the mean curve",
    "ridge": "ridge regression",
    "extra_trees": "extra trees",
    "gaussian_process": "a Gaussian process",
    "reference": "the reference model",
}
FAMILY_NAMES = {
    "mlp": "MLPs",
    "gaussian_process": "Gaussian process",
    "extra_trees": "extra trees",
}
_COMPARISON_PHRASES = {
    "better": "beats {}.",
    "unclear": "does not clearly beat {}: its lead could be chance.",
    "worse": "does not beat {}.",
}


def describe_provenance(label: str) -> str:
    if label.lower() == SIMULATED:
        return "The curves are simulated, so these figures say nothing of real specimens."
    return f"Provenance of the curves: {label}."


def describe_error_range(
    target: TargetSpec, error: float, error_range: list[float], question: str
) -> str:
    low, high = map(target.format_error, error_range)
    return (
        f"{target.format_error(error)} on {question} ({target.metric_name}; "
        f"{low.removesuffix(target.error_unit).strip()} to {high} with 90% confidence)"
    )


def format_model_header(summary: Summary) -> list[str]:
    return ["model", summary.target.metric_name, "weight"]


def format_model_rows(summary: Summary) -> list[list[str]]:
    """Return the ensemble, its families and the baselines, under `format_model_header`."""
    rows = [] if summary.error is None else [("the ensemble", summary.error, "")]
    if len(summary.model_weights) > 1:
        for family, weight in summary.model_weights.items():
            error = summary.model_errors.get(family, nan)
            rows.append((f"its {FAMILY_NAMES[family]}", error, f"{weight:.0%}"))
    rows += [(f"baseline: {BASELINE_NAMES[n]}", e, "") for n, e in summary.baselines.items()]
    return [
        [name, "" if isnan(error) else summary.target.format_error(error, 2), weight]
        for name, error, weight in rows
    ]


def format_summary(summary: Summary) -> list[str]:
    sentences = [describe_provenance(summary.provenance)] if summary.provenance else []
    target, format_error = summary.target, summary.target.format_error
    if summary.error is not None and summary.error_range:
        error = describe_error_range(target, summary.error, summary.error_range, summary.question)
        subject = "an error" if target.is_conductivity else f"an error in {target.name}"
        sentences.append(f"Expect {subject} of {error}.")
    group_question = f"a specimen of a new {summary.group_column}"
    if summary.group_error is not None and summary.question != group_question:
        sentences.append(f"Expect {format_error(summary.group_error)} on {group_question}.")
    sentences += [f"Not estimated: {reason}." for reason in summary.reasons]
    subject = "The ensemble"
    for comparison, phrase in _COMPARISON_PHRASES.items():
        names = [BASELINE_NAMES[n] for n, c in summary.versus_baselines.items() if c == comparison]
        if names:
            sentences.append(f"{subject} {phrase.format(join_items(names))}")
            subject = "It"
    if summary.coverage is not None and summary.half_width is not None:
        sentences.append(
            f"The {summary.level:.0%} interval held {summary.coverage:.0f}% of held-out points, "
            f"and is typically ±{format_error(summary.half_width)} wide."
        )
    if errors := list(summary.holdout_errors.values()):
        sentences.append(
            f"On the holdout ({len(errors)} kept out of the whole search) the error was "
            f"{format_error(sum(errors) / len(errors))}."
        )
    return sentences
