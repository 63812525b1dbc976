"""One self-contained HTML page about an experiment."""

import base64
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from jinja2 import Environment

from doubleloop.errors import Invalid
from doubleloop.reports import methods_text, typeset
from doubleloop.reports.plots.figures import Look
from doubleloop.resampling.spec import load
from doubleloop.services.experiments import lifecycle
from doubleloop.services.experiments.status import ExperimentInfo
from doubleloop.services.results import comparisons, diagnosis, plots, ranks, scores
from doubleloop.services.results.options import Subject
from doubleloop.services.results.view import View

_PLOTS = {
    "boxplot": "Scores by split",
    "differences": "Paired differences",
    "critical-difference": "Ranks across datasets",
    "origins": "Scores by origin",
    "confusion": "Confusion matrices",
    "roc": "ROC curves",
    "tuning": "Tuning surfaces",
    "splits": "The splits",
}


def verdicts(view: View, most: int | None = None) -> list[dict[str, Any]]:
    """The rows of the tests on each dataset and then across them, each with its `subject`."""
    found = [row | {"subject": row["dataset"]} for row in comparisons.comparison(view, None).rows(most)]
    try:
        tests = ranks.rank_tests(view).rows(most)
    except Invalid as error:
        expected = len(view.entries) > 1 and len(view.experiment.methods) > 1
        return found + [{"subject": "Across datasets", "verdict": str(error), "winner": None}] * expected
    return found + [row | {"subject": f"Across datasets, {row['a']} and {row['b']}"} for row in tests]


def drawings(view: View, kinds: Iterable[str]) -> tuple[dict[str, plots.Drawing], list[tuple[str, str]]]:
    """The plots of these kinds that apply; and the title of each other, with the reason."""
    found, absent = {}, []
    for kind in kinds:
        try:
            found[kind] = plots.drawing(view, kind, Subject())
        except Invalid as error:
            absent.append((_PLOTS[kind], str(error)))
    return found, absent


def report(view: View) -> str:
    """The experiment's report, as one HTML page with its plots embedded."""
    info, summary = lifecycle.get(view.service, view.id), scores.summary(view).rows()
    found, absent = drawings(view, _PLOTS)
    images = [
        (_PLOTS[kind], base64.b64encode(plots.image(view, each, "svg", Look())).decode(), each.left_out)
        for kind, each in found.items()
    ]
    template = files("doubleloop.reports.assets").joinpath("report.html").read_text(encoding="utf-8")
    return (
        Environment(autoescape=True)
        .from_string(template)
        .render(
            info=info,
            complete=view.complete,
            verdicts=[(row["subject"], row["verdict"]) for row in verdicts(view)],
            header=typeset.HEADER,
            summary=typeset.summary_cells(summary),
            notes=typeset.summary_notes(summary, complete=view.complete),
            plots=images,
            absent=absent,
            tuning=[(f"{row['dataset']}, {row['method']}", row["verdict"]) for row in diagnosis.diagnosis(view).rows()],
            warnings=[(None, warning.message) for warning in info.warnings if warning.code != "poor_choice"],
            methods=methods_paragraph(view, info),
        )
    )


def methods_paragraph(view: View, info: ExperimentInfo) -> str:
    """A description of how the experiment was run, for a paper's methods section."""
    seed, methods = view.experiment.seed, view.experiment.methods
    tuned = any(method.tuner() for method in methods)
    text = "Methods were evaluated by nested (double loop) validation. " * tuned
    for entry in view.entries:
        inner = load(entry.inner) if tuned else None
        text += methods_text.describe_dataset(
            entry.name,
            entry.problem,
            entry.table,
            entry.spec.origin,
            load(entry.outer),
            entry.facts,
            inner,
            entry.metrics[0],
        )
    described = (methods_text.describe_method(each, entry.problem, seed) for each in methods for entry in view.entries)
    text += "".join(dict.fromkeys(described))
    outers = {entry.name: load(entry.outer) for entry in view.entries}
    return text + methods_text.describe_analysis(outers, methods, seed, info.versions or {}, info.failed_cells)
