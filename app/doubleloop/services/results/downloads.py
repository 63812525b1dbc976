"""The tables that the bundle holds and the dashboard offers."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from doubleloop.errors import Conflict, Invalid
from doubleloop.services.results import (
    characteristics,
    classes,
    comparisons,
    confounds,
    confusion,
    diagnosis,
    failures,
    features,
    flow,
    origins,
    predictions,
    ranks,
    risks,
    scores,
    splits,
    tuning,
)
from doubleloop.services.results.options import Subject
from doubleloop.services.results.table import ResultTable
from doubleloop.services.results.view import View


@dataclass(frozen=True)
class Download:
    """A table of results, what it holds, and its options."""

    title: str
    make: Callable[..., ResultTable]
    # The fields of a `Subject` that `make` takes by name.
    arguments: tuple[str, ...] = ()
    # Whether it can be narrowed to a metric, and weighted by origin.
    has_scores: bool = False

    def table(self, view: View, subject: Subject) -> ResultTable:
        """Raises Invalid or Conflict where it does not apply."""
        given = {name: getattr(subject, name) for name in self.arguments}
        return self.make(view, **given).marking(view.external)


DOWNLOADS = {
    "summary": Download("Means over the splits", scores.summary, has_scores=True),
    "scores": Download("Scores by split", scores.scores, has_scores=True),
    "comparison": Download("Each pair of methods", comparisons.comparison, ("rope", "scope"), has_scores=True),
    "ranks": Download("Mean ranks across datasets", ranks.ranks, has_scores=True),
    "rank-tests": Download("Each pair across datasets", ranks.rank_tests, has_scores=True),
    "group-scores": Download("Scores by origin or group", origins.group_scores, ("by",), has_scores=True),
    "heterogeneity": Download("Meta-analysis of the origins", origins.heterogeneity, ("by",), has_scores=True),
    "confusion": Download("Confusion matrices", confusion.confusion),
    "calibration": Download("Calibration", risks.calibration_table, ("label", "by")),
    "decision-curve": Download("Net benefit by threshold", risks.decision_curve, ("label",)),
    "features": Download("Columns used, and coefficients", features.features),
    "stability": Download("Stability of the choice of columns", features.stability),
    "confounds": Download("Scores with and without confounds", confounds.confounds),
    "best-params": Download("The choice on each split", tuning.best_params),
    "cv-scores": Download("Every inner score", tuning.cv_scores),
    "tuning": Download("Whether the tuning was sound", diagnosis.diagnosis),
    "predictions": Download("Every test prediction", predictions.predictions),
    "splits": Download("The rows of each split and fold", partial(splits.splits, inner=True)),
    "failures": Download("Failed cells", failures.failures),
    "flow": Download("Rows read, left out and tested", flow.flow),
    "classes": Download("Classes", classes.classes),
    "characteristics": Download("Characteristics of the rows", characteristics.characteristics, ("by",)),
}


def tables_of(view: View) -> dict[str, ResultTable]:
    """Those that apply to this experiment, by the names of their routes."""
    found = {}
    for name, download in DOWNLOADS.items():
        with suppress(Invalid, Conflict):
            found[name] = download.table(view, Subject())
    return found
