"""Would more data help?"""

from functools import cached_property
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure
from typing_extensions import override

from doubleloop.errors import Invalid, listed
from doubleloop.reports.analysis_rows import LearningCurveRow
from doubleloop.reports.document import Block, Grid, note
from doubleloop.reports.plots.analyses import draw_learning_curve
from doubleloop.reports.typeset import figure, span, with_interval
from doubleloop.resampling.base import repeated
from doubleloop.services.analyses.base import Kind
from doubleloop.services.analyses.spec import AnalysisRequest
from doubleloop.services.results.view import TrackView, View
from doubleloop.spec.base import Notice
from doubleloop.stages.learning_curve import LearningCurveStage, shrunk
from doubleloop.tasks import METRICS

_FRACTIONS = [0.2, 0.4, 0.6, 0.8, 1.0]


class LearningCurve(Kind):
    """The method tuned and fitted again on shares of each training set, and scored on the same test sets."""

    stage = LearningCurveStage
    takes = ("fractions",)
    row_type = LearningCurveRow
    title = "Would more data help?"
    plot_title = "Learning curve"

    @classmethod
    @override
    def resolve(
        cls, request: AnalysisRequest, view: View, track: TrackView, metric: str
    ) -> tuple[dict[str, Any], list[Notice]]:
        entry = track.entry
        fractions = sorted(request.fractions or _FRACTIONS)
        if twice := repeated(fractions):
            raise Invalid.at("fractions", f"fractions lists {listed(twice)} more than once. List each once.")
        index = entry.metrics.index(metric)
        if not any(cell.scores and cell.scores[index][0] is not None for cell in view.outer_cells(track)):
            raise Invalid.at(
                "metric", f"No split has a {metric} of its own. Choose another metric, or larger test sets."
            )
        rows = []
        origins = []
        for fraction in fractions:
            sets = (
                shrunk(entry.problem, entry.splits[f.split][0], fraction, view.experiment.seed, f.split)
                for f in entry.facts
            )
            sizes = [(len(each), entry.problem.subset(each).independent_count()) for each in sets]
            rows.append(fmean(count for count, _ in sizes))
            origins.append(fmean(count for _, count in sizes) if entry.problem.origins else None)
        message = (
            "Some fractions give the same training sets, as origins stay whole and each class keeps two. Read the "
            "curve by train_rows."
        )
        notices = [Notice(code="fractions_alike", message=message)] * bool(repeated(rows))
        return {"fractions": fractions, "train_rows": rows, "train_origins": origins}, notices

    @cached_property
    def _scores(self) -> list[dict[int, float]]:
        """For each fraction, by the position of the split."""
        found: list[dict[int, float]] = [{} for _ in self.options["fractions"]]
        for item, part, scores, _ in self.cells:
            if scores and scores[0] is not None:
                found[part][item] = scores[0]
        return found

    @override
    def compute_rows(self) -> list[LearningCurveRow]:
        rows: list[LearningCurveRow] = []
        planned = len(self.entry.facts)
        for part, scores in enumerate(self._scores):
            found = self.over_splits(scores)
            low, high = found.interval(self.scale)
            error = next((error for _, own, _, error in self.cells if own == part and error), None)
            reasons = [f"Over {len(scores)} of {planned} splits."] * (0 < len(scores) < planned) + [found.reason, error]
            rows.append(
                {
                    "fraction": self.options["fractions"][part],
                    "train_rows": self.options["train_rows"][part],
                    "train_origins": self.options["train_origins"][part],
                    "metric": self.metric,
                    "mean": found.mean,
                    "ci_low": low,
                    "ci_high": high,
                    "splits": len(scores),
                    "reason": " ".join(filter(None, reasons)) or None,
                }
            )
        return rows

    @override
    def verdict(self) -> str:
        sizes = {self.options["train_rows"][part]: scores for part, scores in enumerate(self._scores) if scores}
        if len(sizes) < 2:
            return "It takes scores at two sizes of the training set to see a trend."
        # The last doubling says more than the last step, which is small beside its noise.
        *smaller, most = sizes
        half = min(smaller, key=lambda size: abs(size - most / 2))
        side = -1 if METRICS[self.metric].loss else 1
        common = sorted(sizes[most].keys() & sizes[half].keys())
        gain = self.over_splits({item: side * (sizes[most][item] - sizes[half][item]) for item in common})
        if gain.mean is None:
            return "No split has a score at both sizes."
        low, high = gain.difference_interval(self.scale)
        step = f"From {half:,.0f} to {most:,.0f} training rows"
        text = f"{step}, the gain in {self.metric} was {figure(gain.mean)}"
        if low is None:
            return f"{text}. {gain.reason}"
        outlook = (
            "so more data is likely to help" if low > 0 else "so the curve does not show that more data would help"
        )
        return f"{text} (95% interval {span(low, high)}), {outlook}."

    @override
    def describe(self) -> str:
        unit = "whole origins" if self.entry.problem.origins else "rows"
        return (
            f"Each training set was shrunk at random by {unit}, keeping the shares of the classes, and the method was "
            "tuned again at each size. The test sets stayed the same."
        )

    @override
    def blocks(self) -> list[Block]:
        cells = [
            [
                f"{row['fraction']:g}",
                f"{row['train_rows']:,.0f}",
                with_interval(row["mean"], row["ci_low"], row["ci_high"]),
            ]
            for row in self.rows
        ]
        table = Grid(self.subject, ["Fraction", "Training rows", f"{self.metric} (95% interval)"], cells)
        return [table, *(note(row["reason"], f"{row['fraction']:g}") for row in self.rows if row["reason"])]

    @override
    def draw(self, figure: Figure) -> None:
        draw_learning_curve(figure, self.subject, self.rows, self.entry.positive)
