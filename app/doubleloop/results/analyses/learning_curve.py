"""Would more data help?"""

from collections.abc import Mapping
from functools import cached_property
from statistics import fmean
from typing import Annotated, Any

import numpy as np
from matplotlib.figure import Figure
from pydantic import Field
from typing_extensions import TypedDict, override

from doubleloop.errors import Invalid, listed
from doubleloop.experiment.entry import Entry
from doubleloop.rendering.document import Block, Grid, note
from doubleloop.rendering.figures import COLOURS, metric_label, panel_grid
from doubleloop.rendering.typeset import figure, sentences, span, with_interval
from doubleloop.resampling.base import repeated
from doubleloop.results.analyses.base import Analysis
from doubleloop.results.scores.summary import over_some_splits
from doubleloop.results.view import TrackView, View
from doubleloop.spec.base import Notice, Request
from doubleloop.stages.learning_curve import LearningCurveStage, shrunk
from doubleloop.tasks import METRICS


class LearningCurveRow(TypedDict):
    """The score of a method that was tuned and fitted on a share of each training set."""

    # The share of each training set that was asked for.
    fraction: float
    # The rows that were trained on, as a mean over the splits.
    train_rows: float
    # The same for origins.
    train_origins: float | None
    metric: str
    # The mean test score.
    mean: float | None
    ci_low: float | None
    ci_high: float | None
    # The splits that have a score.
    splits: int
    reason: str | None


class LearningCurveOptions(Request):
    """The options of a learning curve."""

    fractions: list[Annotated[float, Field(gt=0, le=1)]] = Field(
        [0.2, 0.4, 0.6, 0.8, 1.0], min_length=1, max_length=50, title="Shares of the training rows"
    )


class LearningCurve(Analysis[LearningCurveOptions]):
    """The method tuned and fitted again on shares of each training set, and scored on the same test sets."""

    stage = LearningCurveStage
    options = LearningCurveOptions
    row_types = {"results": LearningCurveRow}
    title = "Would more data help?"
    plot_title = "Learning curve"

    @classmethod
    @override
    def resolve(
        cls, options: LearningCurveOptions, view: View, track: TrackView, metric: str
    ) -> tuple[dict[str, Any], list[Notice]]:
        fractions = sorted(options.fractions)
        if twice := repeated(fractions):
            raise Invalid.at("fractions", f"fractions lists {listed(twice)} more than once. List each once.")
        if not view.split_scores(track, metric):
            raise Invalid.at(
                "metric", f"No split has a {metric} of its own. Choose another metric, or larger test sets."
            )
        sizes = [_mean_size(track.entry, fraction) for fraction in fractions]
        rows = [rows for rows, _ in sizes]
        settings = {"fractions": fractions, "train_rows": rows, "train_origins": [origins for _, origins in sizes]}
        message = (
            "Some fractions give the same training sets, as origins stay whole and each class keeps two. Read the "
            "curve by train_rows."
        )
        return settings, [Notice(code="fractions_alike", message=message)] if repeated(rows) else []

    @cached_property
    def _scores(self) -> list[dict[int, float]]:
        """For each fraction, its score by the position of the split."""
        scores: list[dict[int, float]] = [{} for _ in self.settings["fractions"]]
        for cell in self.cells:
            if cell.scores and cell.scores[0] is not None:
                scores[cell.part][cell.item] = cell.scores[0]
        return scores

    @override
    def compute_rows(self) -> list[LearningCurveRow]:
        return [self._row(part, scores) for part, scores in enumerate(self._scores)]

    def _row(self, part: int, scores: Mapping[int, float]) -> LearningCurveRow:
        score = self.over_splits(scores)
        low, high = score.interval(self.scale)
        error = next((cell.error for cell in self.cells if cell.part == part and cell.error), None)
        return {
            "fraction": self.settings["fractions"][part],
            "train_rows": self.settings["train_rows"][part],
            "train_origins": self.settings["train_origins"][part],
            "metric": self.metric,
            "mean": score.mean,
            "ci_low": low,
            "ci_high": high,
            "splits": len(scores),
            "reason": sentences(over_some_splits(len(scores), len(self.entry.facts)), score.reason, error),
        }

    @override
    def verdict(self) -> str:
        sizes = {self.settings["train_rows"][part]: scores for part, scores in enumerate(self._scores) if scores}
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
        (axes,) = panel_grid(figure, [self.subject], 5, 3.4)
        columns = [[row["train_rows"], row["mean"], row["ci_low"], row["ci_high"]] for row in self.rows]
        size, mean, low, high = np.array(columns, float).T
        axes.errorbar(size, mean, [mean - low, high - mean], color=COLOURS[0], marker="o", capsize=3, elinewidth=0.8)
        label = f"test {metric_label(self.metric, self.entry.positive)}"
        axes.set(xlabel="training rows", ylabel=label, xlim=(0, 1.05 * size.max()))
        axes.grid(axis="y")
        figure.supxlabel("Means over the splits, with corrected 95% intervals.", fontsize=8)


def _mean_size(entry: Entry, fraction: float) -> tuple[float, float | None]:
    """The mean number of rows in the training sets at this fraction, and of origins if there are any."""
    rows = []
    origins = []
    for facts in entry.facts:
        train, _ = entry.splits[facts.split]
        kept = shrunk(entry.problem, train, fraction, entry.seed, facts.split)
        rows.append(len(kept))
        origins.append(entry.problem.subset(kept).independent_count())
    return fmean(rows), fmean(origins) if entry.problem.origins else None
