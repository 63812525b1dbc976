"""Is the score better than chance?"""

import math
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure
from typing_extensions import override

from doubleloop.errors import Invalid
from doubleloop.inference.comparing import ALPHA
from doubleloop.inference.verdicts import shown_p
from doubleloop.reports.analysis_rows import NullRow, PermutationRow
from doubleloop.reports.plots.analyses import draw_null
from doubleloop.reports.typeset import figure
from doubleloop.resampling.permutations import IN_WORDS, distinct_permutations, scheme_of
from doubleloop.resampling.spec import load
from doubleloop.services.analyses.base import Kind, table_of
from doubleloop.services.analyses.spec import AnalysisRequest
from doubleloop.services.results.table import ResultTable
from doubleloop.services.results.view import TrackView, View
from doubleloop.spec.base import Notice
from doubleloop.stages.permutation import PermutationStage
from doubleloop.tasks import METRICS
from doubleloop.tasks.scoring import score_at

_PERMUTATIONS = 999
_FEW_DISTINCT = 1000
# A cell holds its slot until it ends, so a double loop that takes longer is cut into its splits.
_LONGEST_CELL_SECONDS = 5


class PermutationTest(Kind):
    """The whole double loop, repeated with the targets permuted."""

    stage = PermutationStage
    takes = ("permutations",)
    row_type = PermutationRow
    title = "Better than chance?"
    plot_title = "Scores of the permutations"

    @classmethod
    @override
    def resolve(
        cls, request: AnalysisRequest, view: View, track: TrackView, metric: str
    ) -> tuple[dict[str, Any], list[Notice]]:
        problem = track.entry.problem
        count = request.permutations or _PERMUTATIONS
        if load(track.entry.outer).why_no_interval:
            raise Invalid.at(
                "kind",
                "Rows in time are not exchangeable, so permuting them would give too small a p. Compare the method's "
                "scores by period with a dummy's.",
            )
        statistic, observed = _observed(view, track, metric)
        scheme = scheme_of(problem)
        options = {
            "permutations": count,
            "scheme": scheme,
            "statistic": statistic,
            "observed": observed,
            "distinct_permutations": (distinct := distinct_permutations(problem, scheme)),
            "by_split": statistic == "mean" and _seconds(view, track) > _LONGEST_CELL_SECONDS,
        }
        notices = []
        if distinct is not None and distinct <= max(count, _FEW_DISTINCT):
            message = (
                f"Only {distinct:,} distinct permutations exist when labels are permuted {IN_WORDS[scheme]}. One of "
                f"them is the true order, so p cannot fall much below {1 / distinct:.2g}, however many are drawn."
            )
            notices.append(Notice(code="few_permutations", message=message))
        return options, notices

    @cached_property
    def null(self) -> list[NullRow]:
        """The score of each permutation that has all its cells. It is None if one of them failed."""
        found: list[NullRow] = []
        parts = self.stage(self.track.track, self.options).shape[1]
        for permutation, own in groupby(self.cells, itemgetter(0)):
            if len(cells := list(own)) == parts:
                values = [value for _, _, scores, _ in cells for value in scores if value is not None]
                is_whole = values and not any(error for *_, error in cells)
                found.append({"permutation": permutation, "value": fmean(values) if is_whole else None})
        return found

    @override
    def tables(self) -> dict[str, ResultTable]:
        return super().tables() | {"null": table_of(NullRow, self.null)}

    @override
    def compute_rows(self) -> list[PermutationRow]:
        observed = self.options["observed"]
        side = -1 if METRICS[self.metric].loss else 1
        values = [row["value"] for row in self.null if row["value"] is not None]
        lacking = len(self.null) - len(values)
        as_good = lacking + sum(side * v > side * observed or math.isclose(v, observed, rel_tol=1e-12) for v in values)
        reasons = [f"{lacking} permutations have no score, and count as at least as good."] * bool(lacking)
        reasons += ["No permutation is finished."] * (not self.null)
        reasons += [warning["message"] for warning in self.job.warnings if warning["code"] == "few_permutations"]
        row: PermutationRow = {
            "metric": self.metric,
            "observed": observed,
            "permutations": len(self.null),
            "at_least_as_good": as_good,
            "p": (1 + as_good) / (1 + len(self.null)) if self.null else None,
            "scheme": self.options["scheme"],
            "statistic": self.options["statistic"],
            "null_mean": fmean(values) if values else None,
            "distinct_permutations": self.options["distinct_permutations"],
            "reason": " ".join(reasons) or None,
        }
        return [row]

    @override
    def verdict(self) -> str:
        (row,) = self.rows
        if row["p"] is None:
            return str(row["reason"])
        shown = "is better than chance" if row["p"] <= ALPHA else "is not shown to be better than chance"
        within = " within the origins" * (row["scheme"] == "within_origins")
        text = (
            f"The {row['statistic']} {self.metric} of {figure(row['observed'])} {shown}{within}: "
            f"{row['at_least_as_good']:,} of {row['permutations']:,} permutations did as well (p = "
            f"{shown_p(row['p'])}), and their mean was {figure(row['null_mean'])}."
        )
        too_few = 1 / (1 + row["permutations"]) > ALPHA
        text += f" With so few permutations, p cannot fall to {ALPHA:g}." * too_few
        return " ".join(filter(None, [text, row["reason"]]))

    @override
    def describe(self) -> str:
        return (
            f"The labels were permuted {self.options['permutations']:,} times, {IN_WORDS[self.options['scheme']]}. "
            "Each time the splits were made anew, and all preprocessing, tuning and fitting were repeated. With b of "
            "n permutations at least as good, p = (1 + b) / (1 + n). It is not adjusted for testing several methods."
        )

    @override
    def draw(self, figure: Figure) -> None:
        values = [row["value"] for row in self.null if row["value"] is not None]
        draw_null(figure, self.subject, self.rows[0], values, self.entry.positive)


def _observed(view: View, track: TrackView, metric: str) -> tuple[str, float]:
    """The mean over the splits; or the pooled score, where most splits are too small to have one of their own."""
    index = track.entry.metrics.index(metric)
    cells = [cell for cell in view.outer_cells(track) if cell.scores]
    values = [cell.scores[index][0] for cell in cells if cell.scores and cell.scores[index][0] is not None]
    if 2 * len(values) > len(cells):
        return "mean", fmean(values)
    pool = view.pool(track)
    pooled = score_at(metric, pool.problem, pool.positions, pool.output)
    if pooled.value is None:
        raise Invalid.at("metric", f"There is no score to test: {pooled.reason} Choose another metric.")
    return "pooled", pooled.value


def _seconds(view: View, track: TrackView) -> float:
    """What one double loop took. It is taken to be long if its cells were reused, and so not timed."""
    return sum(each.seconds / each.timed * each.total if each.timed else math.inf for each in view.stages(track))
