"""The section on external validation: each final model's results on each other dataset."""

from collections.abc import Iterator
from functools import partial

from doubleloop.reports.document import Block, Grid, Picture, Section, Text, note
from doubleloop.reports.typeset import with_interval
from doubleloop.services.context import Service
from doubleloop.services.models import evaluation_plots, evaluations
from doubleloop.services.models.evaluations import EvaluationInfo
from doubleloop.services.report.clinical import CALIBRATION, figures
from doubleloop.services.report.draft import Draft

_PLOTS = {
    "roc": "ROC curve",
    "calibration": "Calibration plot",
    "decision-curve": "Decision curve",
    "kaplan-meier": "Kaplan-Meier curves",
}
_MOST_CLASSES_DRAWN = 8


def external_validation(draft: Draft) -> Section:
    """The evaluations of the experiment's final models."""
    found = evaluations.of_experiment(draft.view.service, draft.view.id)
    blocks = [block for each in found for block in evaluation_blocks(draft.view.service, each)]
    return Section("External validation", blocks)


def evaluation_blocks(service: Service, found: EvaluationInfo) -> Iterator[Block]:
    """What was evaluated, with its warnings, scores and plots."""
    subject = f"{found.method} on {found.dataset}"
    text = f"It was fitted on all rows of {found.trained_on}, and applied unchanged to {found.rows:,} rows"
    text += f" of {found.origins:,} origins" if (found.origins or 0) > 1 else ""
    text += f", weighted by {found.row_weight}" * bool(found.row_weight)
    text += ", with one prediction for each origin" * bool(found.aggregate)
    text += f", of which {found.classes[found.positive]:,} have the class {found.positive}." if found.positive else "."
    yield Text(
        text
        + f" {found.rows_left_out:,} more rows have no target{' or weight' * bool(found.row_weight)}."
        * bool(found.rows_left_out),
        subject,
    )
    for warning in found.warnings:
        yield Text(warning.message, tone="error" if warning.code.startswith(("trained_on", "below_chance")) else "")
    rows = [[score.metric, with_interval(score.value, score.ci_low, score.ci_high)] for score in found.scores]
    reasons = [score.reason for score in found.scores]
    if calibration := found.calibration:
        names = (f"Calibration: {name.lower()}" for name in CALIBRATION.values())
        rows += map(list, zip(names, figures(calibration.model_dump(), CALIBRATION), strict=True))
        reasons.append(calibration.reason)
    yield Grid(subject, ["Measure", "Value (95% interval)"], rows)
    yield from map(note, dict.fromkeys(filter(None, reasons)))
    for kind, title in _PLOTS.items():
        if kind in found.plots and len(found.classes) <= _MOST_CLASSES_DRAWN:
            svg = partial(evaluation_plots.plot, service, found.model, found.id, kind, "svg")
            yield Picture(f"{title}, {subject}", f"/v1/models/{found.model}/evaluations/{found.id}/plots/{kind}", svg)
