"""Is the score better than chance?"""

import math
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from statistics import fmean
from typing import Any, Literal

from matplotlib.figure import Figure
from pydantic import Field
from typing_extensions import TypedDict, override

from doubleloop.errors import Invalid
from doubleloop.inference.comparing import ALPHA
from doubleloop.inference.verdicts import shown_p
from doubleloop.rendering.figures import ALERT, COLOURS, metric_label, panel_grid
from doubleloop.rendering.typeset import figure, sentences
from doubleloop.resampling.permutations import IN_WORDS, Scheme, distinct_permutations, scheme_of
from doubleloop.results.analyses.base import Analysis
from doubleloop.results.rows import Rows
from doubleloop.results.view import TrackView, View
from doubleloop.spec.base import Notice, Request
from doubleloop.stages.permutation import PermutationStage
from doubleloop.tasks import METRICS
from doubleloop.tasks.scoring import score_at

_FEW_DISTINCT = 1000

# A cell holds its slot until it ends, so a double loop that takes longer is cut into its splits.
_LONGEST_CELL_SECONDS = 5


class PermutationRow(TypedDict):
    """The test of whether a method's score is better than chance."""

    metric: str
    # The score with the real labels.
    observed: float
    # How many permutations are finished.
    permutations: int
    # Those that scored at least as well.
    at_least_as_good: int
    # That count plus 1, over the permutations plus 1.
    p: float | None
    # What was permuted.
    scheme: Scheme
    # Whether a score is the mean over the splits, or that of all test predictions together.
    statistic: Literal["mean", "pooled"]
    # The permutations' mean score.
    null_mean: float | None
    # How many are possible. It is empty if they are over a billion.
    distinct_permutations: int | None
    reason: str | None


class NullRow(TypedDict):
    """The score of one permutation."""

    # Its number.
    permutation: int
    # The score with its labels.
    value: float | None


class PermutationOptions(Request):
    """The options of a permutation test."""

    permutations: int = Field(999, ge=1, le=100_000, title="Permutations")


class PermutationTest(Analysis[PermutationOptions]):
    """The whole double loop, repeated with the targets permuted."""

    stage = PermutationStage
    options = PermutationOptions
    row_types = {"results": PermutationRow, "null": NullRow}
    title = "Better than chance?"
    plot_title = "Scores of the permutations"

    @classmethod
    @override
    def resolve(
        cls, options: PermutationOptions, view: View, track: TrackView, metric: str
    ) -> tuple[dict[str, Any], list[Notice]]:
        problem = track.entry.problem
        count = options.permutations
        if track.entry.resampling.why_no_interval:
            raise Invalid.at(
                "kind",
                "Rows in time are not exchangeable, so permuting them would give too small a p. Compare the method's "
                "scores by period with a dummy's.",
            )
        statistic, observed = _observed(view, track, metric)
        scheme = scheme_of(problem)
        distinct = distinct_permutations(problem, scheme)
        settings = {
            "permutations": count,
            "scheme": scheme,
            "statistic": statistic,
            "observed": observed,
            "distinct_permutations": distinct,
            "by_split": statistic == "mean" and view.source.seconds(track) > _LONGEST_CELL_SECONDS,
        }
        notices = []
        if distinct is not None and distinct <= max(count, _FEW_DISTINCT):
            message = (
                f"Only {distinct:,} distinct permutations exist when labels are permuted {IN_WORDS[scheme]}. One of "
                f"them is the true order, so p cannot fall much below {1 / distinct:.2g}, however many are drawn."
            )
            notices.append(Notice(code="few_permutations", message=message))
        return settings, notices

    @cached_property
    def null(self) -> list[NullRow]:
        """The score of each permutation that has all its cells. It is None if one of them failed."""
        rows: list[NullRow] = []
        parts = self.stage(self.track.track, self.settings).shape[1]
        for permutation, of_permutation in groupby(self.cells, attrgetter("item")):
            cells = list(of_permutation)
            if len(cells) == parts:
                values = [value for cell in cells for value in cell.scores if value is not None]
                is_whole = values and not any(cell.error for cell in cells)
                rows.append({"permutation": permutation, "value": fmean(values) if is_whole else None})
        return rows

    @override
    def tables(self) -> dict[str, Rows]:
        return super().tables() | {"null": Rows.of(NullRow, self.null)}

    @override
    def compute_rows(self) -> list[PermutationRow]:
        observed = self.settings["observed"]
        side = -1 if METRICS[self.metric].loss else 1
        values = [row["value"] for row in self.null if row["value"] is not None]
        lacking = len(self.null) - len(values)
        as_good = lacking + sum(side * v > side * observed or math.isclose(v, observed, rel_tol=1e-12) for v in values)
        reason = sentences(
            f"{lacking} permutations have no score, and count as at least as good." if lacking else None,
            None if self.null else "No permutation is finished.",
            *(warning.message for warning in self.warnings if warning.code == "few_permutations"),
        )
        row: PermutationRow = {
            "metric": self.metric,
            "observed": observed,
            "permutations": len(self.null),
            "at_least_as_good": as_good,
            "p": (1 + as_good) / (1 + len(self.null)) if self.null else None,
            "scheme": self.settings["scheme"],
            "statistic": self.settings["statistic"],
            "null_mean": fmean(values) if values else None,
            "distinct_permutations": self.settings["distinct_permutations"],
            "reason": reason,
        }
        return [row]

    @override
    def verdict(self) -> str:
        (row,) = self.rows
        if row["p"] is None:
            return str(row["reason"])
        shown = "is better than chance" if row["p"] <= ALPHA else "is not shown to be better than chance"
        within = " within the origins" if row["scheme"] == "within_origins" else ""
        text = (
            f"The {row['statistic']} {self.metric} of {figure(row['observed'])} {shown}{within}: "
            f"{row['at_least_as_good']:,} of {row['permutations']:,} permutations did as well (p = "
            f"{shown_p(row['p'])}), and their mean was {figure(row['null_mean'])}."
        )
        if 1 / (1 + row["permutations"]) > ALPHA:
            text += f" With so few permutations, p cannot fall to {ALPHA:g}."
        return " ".join(filter(None, [text, row["reason"]]))

    @override
    def describe(self) -> str:
        return (
            f"The labels were permuted {self.settings['permutations']:,} times, {IN_WORDS[self.settings['scheme']]}. "
            "Each time the splits were made anew, and all preprocessing, tuning and fitting were repeated. With b of "
            "n permutations at least as good, p = (1 + b) / (1 + n). It is not adjusted for testing several methods."
        )

    @override
    def draw(self, figure: Figure) -> None:
        values = [row["value"] for row in self.null if row["value"] is not None]
        (row,) = self.rows
        (axes,) = panel_grid(figure, [self.subject], 5, 3.4)
        axes.hist(values, min(max(len(values) // 15, 8), 30), color=COLOURS[0], label=f"{len(values):,} permutations")
        axes.axvline(row["observed"], color=ALERT, linewidth=2, label=f"observed (p = {shown_p(row['p'] or 1)})")
        axes.set(
            xlabel=f"{row['statistic']} test {metric_label(self.metric, self.entry.positive)}", ylabel="permutations"
        )
        axes.locator_params(axis="y", integer=True)
        axes.margins(y=0.25)
        axes.legend(loc="upper center", ncols=2, fontsize=8, framealpha=1, edgecolor="white")
        figure.supxlabel(f"Labels were permuted {IN_WORDS[row['scheme']]}.", fontsize=8)


def _observed(view: View, track: TrackView, metric: str) -> tuple[str, float]:
    """The mean over the splits; or the pooled score, where most splits are too small to have one of their own."""
    fitted = sum(cell.scores is not None for cell in view.outer_cells(track))
    scores = view.split_scores(track, metric)
    if 2 * len(scores) > fitted:
        return "mean", fmean(scores.values())
    pool = view.pool(track)
    pooled = score_at(metric, pool.problem, pool.positions, pool.output)
    if pooled.value is None:
        raise Invalid.at("metric", f"There is no score to test: {pooled.reason} Choose another metric.")
    return "pooled", pooled.value
