"""The plots of an evaluation, drawn from its stored predictions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from sqlalchemy.orm import undefer

from doubleloop.arrays import unpack
from doubleloop.errors import Conflict, Invalid, NotFound, listed, quoted, unknown
from doubleloop.inference.calibration import Risks
from doubleloop.inference.curves import curves
from doubleloop.inference.pooling import Pool, Tested
from doubleloop.inference.risk_groups import risk_groups
from doubleloop.reports.plots.confusion import draw_confusion
from doubleloop.reports.plots.curves import CurvePanel, draw_curves
from doubleloop.reports.plots.figures import ImageFormat, Look, render
from doubleloop.reports.plots.kaplan_meier import draw_kaplan_meier
from doubleloop.reports.plots.risks import RiskPanel, draw_calibration, draw_decision_curves
from doubleloop.reports.rows import ConfusionRow
from doubleloop.services.context import Service
from doubleloop.services.experiments import definition
from doubleloop.services.models import evaluations
from doubleloop.services.models.evaluations import EvaluationInfo
from doubleloop.services.results.confusion import counted_in
from doubleloop.spec.labels import label_among
from doubleloop.store.models import EvaluationCell
from doubleloop.tasks.metrics.counts import confusion_matrix
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Problem

KINDS = ("roc", "precision-recall", "calibration", "decision-curve", "confusion", "kaplan-meier")
_OF_RISKS = {"calibration": draw_calibration, "decision-curve": draw_decision_curves}
_MOST_PANELS = 60
# A picture travels without its warnings, and these change what it means.
_NOTES = {
    "below_chance": "The ranking is clearly worse than chance, so the outcome may be coded the other way round.",
    "trained_on_rows": "Some of these rows were in the model's training data.",
    "trained_on_origins": "Some of these origins were in the model's training data.",
}

_Draw = Callable[[Figure], None]


def plot(
    service: Service,
    model: str,
    id: str,
    kind: str,
    format: ImageFormat,
    look: Look | None = None,
    label: str | None = None,
) -> bytes:
    """One plot of an evaluation as an image. Without `label`, it shows the positive class, or else a panel for each."""
    if kind not in KINDS:
        raise NotFound(unknown("plot", kind, KINDS))
    info = evaluations.get(service, model, id)
    with service.database.read() as session:
        job = evaluations.find(session, model, id)
        cell = session.get(EvaluationCell, (job.serial, job.entry, job.method), options=[undefer("*")])
    if not isinstance(info, EvaluationInfo) or cell is None or cell.truth is None or cell.output is None:
        raise Conflict(f"The evaluation has nothing to plot: its status is {info.status}.")
    known = definition.load(service, job.parent).entries[job.entry]
    truth = unpack(cell.truth)
    output = Output.from_bytes(cell.output)
    weights = None if cell.weights is None else unpack(cell.weights)
    problem = replace(known.problem, y=truth, rows=np.arange(len(truth)), origins=None, weights=weights)
    pool = Pool(problem, [Tested(0, problem.rows, output, np.zeros(len(problem.classes)))])
    if kind not in info.plots:
        raise Invalid.at("kind", _why_not(pool, kind))
    if kind == "kaplan-meier":
        panels = {(f"{info.dataset}: {info.method}", known.spec.time or ""): risk_groups(pool)}
        draw: _Draw = partial(draw_kaplan_meier, panels=panels)
    else:
        draw = _confusion(pool, info, label) if kind == "confusion" else _curves(pool, info, kind, label)
    weighted = f", weighted by {info.row_weight}" * bool(info.row_weight)
    scored = f"{info.origins:,} origins, with one prediction each" if info.aggregate else f"{info.rows:,} rows"
    notes = [f"Trained on {info.trained_on}. Scored on {scored}{weighted}."]
    notes += [_NOTES[notice.code] for notice in info.warnings if notice.code in _NOTES]
    return render(draw, format, look or Look(), complete=True, remark=None, notes=notes)


def _why_not(pool: Pool, kind: str) -> str:
    if not pool.problem.task.has_classes or kind == "kaplan-meier":
        return f"This plot is not for {pool.problem.task.name}. The evaluation's plots lists those that are."
    if kind in _OF_RISKS or pool.output.ranking is None:
        return "The model gives no probabilities. Add calibration to its method."
    return "All rows have one class, so there is no curve. Plot confusion."


def _shown(problem: Problem, label: str | None) -> list[int]:
    """The codes of the classes that get a panel."""
    if label is not None:
        if (found := label_among(label, problem.classes)) not in problem.classes:
            raise Invalid.at("label", unknown("class", label, problem.classes))
        return [problem.classes.index(found)]
    if problem.is_binary and problem.positive is not None:
        return [problem.positive]
    if len(problem.classes) > _MOST_PANELS:
        raise Invalid.at("label", f"This plot holds {_MOST_PANELS} classes. Name one: {listed(problem.classes)}.")
    return list(range(len(problem.classes)))


def _curves(pool: Pool, info: EvaluationInfo, kind: str, label: str | None) -> _Draw:
    problem = pool.problem
    titles = {code: f"{info.dataset} (class {problem.classes[code]})" for code in _shown(problem, label)}
    if kind in _OF_RISKS:
        risks = [RiskPanel(title, {info.method: Risks.of(pool, code) or ""}) for code, title in titles.items()]
        return partial(_OF_RISKS[kind], panels=risks)
    y = problem.y
    scores = pool.output.class_scores("ranking")
    panels = []
    for code, title in titles.items():
        found = curves(kind, [(y[:, code] == 1 if y.ndim == 2 else y == code, scores[:, code], problem.weights)])
        if found is None and label is not None:
            raise Invalid.at("label", f"{quoted(label)} is in all rows or in none, so it has no curve. Name another.")
        panels.append(CurvePanel(title, {info.method: found or "in all rows or in none"}, 1))
    return _captioned(partial(draw_curves, kind=kind, panels=panels), "")


def _confusion(pool: Pool, info: EvaluationInfo, label: str | None) -> _Draw:
    problem = pool.problem
    questions = problem.task.questions(problem, problem.y, pool.output.predicted)
    if problem.task.has_several_targets:
        questions = [questions[code] for code in _shown(problem, label)]
    elif label is not None:
        raise Invalid.at("label", "A confusion matrix shows every class. Leave label out.")
    rows: list[ConfusionRow] = [
        {
            "dataset": info.dataset,
            "method": info.method,
            "label": asked.label,
            "labels": asked.classes,
            "matrix": confusion_matrix(len(asked.classes), asked.truth, asked.predicted, problem.weights).tolist(),
            "distinct_rows": len(problem.y),
            "splits": 1,
            "planned_splits": 1,
            "positive": asked.positive,
            "weight": "row",
            "counts": counted_in(problem),
            "distinct_origins": info.origins,
        }
        for asked in questions
    ]
    return _captioned(partial(draw_confusion, rows=rows), "Shade: share of the true class.")


def _captioned(draw: _Draw, caption: str) -> _Draw:
    """With this in place of the drawing's own caption, which speaks of splits."""

    def recaptioned(figure: Figure) -> None:
        draw(figure)
        figure.supxlabel(caption, fontsize=8)

    return recaptioned
