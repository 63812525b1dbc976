"""Which columns does the model need?"""

import math
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any

from matplotlib.figure import Figure
from typing_extensions import override

from doubleloop.errors import Fault, Invalid, listed, quoted, unknown
from doubleloop.inference.correlations import correlated_sets
from doubleloop.inference.independence import why_dependent
from doubleloop.reports.analysis_rows import ImportanceRow
from doubleloop.reports.document import Block, Grid, note
from doubleloop.reports.plots.analyses import MOST_SHOWN, draw_importance
from doubleloop.reports.typeset import in_words, with_interval
from doubleloop.services.analyses.base import Kind
from doubleloop.services.analyses.spec import AnalysisRequest
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.results.view import TrackView, View
from doubleloop.spec.base import Notice
from doubleloop.stages.importance import ImportanceStage
from doubleloop.tasks.problem import features_of

_REPEATS = 5
_NOT_USED = "Shuffling it changed no score."


class Importance(Kind):
    """The loss of score on the outer test rows when a column, or a group of columns, is shuffled among them."""

    stage = ImportanceStage
    takes = ("repeats", "groups")
    row_type = ImportanceRow
    title = "Importance of the features"
    plot_title = "Permutation importance"

    @classmethod
    @override
    def resolve(
        cls, request: AnalysisRequest, view: View, track: TrackView, metric: str
    ) -> tuple[dict[str, Any], list[Notice]]:
        entry = track.entry.seen_by(track.method)
        groups = request.groups or {}
        _check_test_sets(entry)
        problem = entry.problem
        places = {each.name: i for i, each in enumerate(problem.columns) if each.name not in problem.confounds}
        if faults := list(_faults(groups, places)):
            raise Invalid(*faults[:10])
        sets = [[place] for place in places.values()] + [sorted({places[n] for n in own}) for own in groups.values()]
        options = {"repeats": request.repeats or _REPEATS, "groups": groups, "sets": sets}
        return options, _of_correlations(entry, [set(each) for each in sets[len(places) :]])

    @override
    def compute_rows(self) -> list[ImportanceRow]:
        sets = self.options["sets"]
        groups = self.options["groups"]
        columns = self.entry.problem.columns
        starts = [0, *accumulate(map(len, ImportanceStage(self.track.track, self.options).runs))]
        losses: list[dict[int, float]] = [{} for _ in sets]
        for item, part, scores, _ in self.cells:
            for own, loss in zip(losses[starts[part] : starts[part + 1]], scores, strict=False):
                own |= {} if loss is None else {item: loss}
        named = [(columns[each[0]].name, None) for each in sets[: len(sets) - len(groups)]] + list(groups.items())
        rows = [self._row(name, members, own) for (name, members), own in zip(named, losses, strict=True)]
        return sorted(rows, key=lambda row: math.inf if row["mean"] is None else -row["mean"])

    def _row(self, name: str, members: list[str] | None, losses: dict[int, float]) -> ImportanceRow:
        found = self.over_splits(losses)
        planned = len(self.entry.facts)
        low, high = found.difference_interval(self.scale)
        reasons = [f"Over {len(losses)} of {planned} splits."] * (0 < len(losses) < planned)
        reasons += filter(None, [_NOT_USED if losses and not any(losses.values()) else found.reason])
        return {
            "feature": name,
            "columns": members,
            "metric": self.metric,
            "mean": found.mean,
            "ci_low": low,
            "ci_high": high,
            "splits": len(losses),
            "reason": " ".join(reasons) or None,
        }

    @override
    def verdict(self) -> str:
        if not (leading := [row for row in self.rows if (row["mean"] or 0) > 0]):
            has_scores = any(row["mean"] is not None for row in self.rows)
            return (
                f"Shuffling any one column does not harm the {self.metric}." if has_scores else "No split has a score."
            )
        text = f"The {self.metric} depends most on {in_words([row['feature'] for row in leading[:5]])}."
        if sure := sum((row["ci_low"] or 0) > 0 for row in leading):
            return f"{text} The interval is above 0 for {sure} of {len(self.rows):,}, with no adjustment for so many."
        return f"{text} But no interval lies above 0."

    @override
    def describe(self) -> str:
        return (
            f"On each split, each column was shuffled {self.options['repeats']} times among the test rows, and the "
            f"mean loss in {self.metric} of the fitted model was recorded. That shows what these models rely on, and "
            "not what causes the target."
        )

    @override
    def blocks(self) -> list[Block]:
        cells = [[r["feature"], with_interval(r["mean"], r["ci_low"], r["ci_high"])] for r in self.rows[:MOST_SHOWN]]
        table = Grid(self.subject, ["Feature", f"Loss in {self.metric} (95% interval)"], cells)
        return [
            table,
            *[note(f"These are the first {len(cells)} of {len(self.rows):,}.")] * (len(cells) < len(self.rows)),
        ]

    @override
    def draw(self, figure: Figure) -> None:
        draw_importance(figure, self.subject, self.rows)


def _check_test_sets(entry: Entry) -> None:
    """Shuffling among rows that are alike destroys nothing, and every column would look useless."""
    tests = (entry.problem.subset(entry.splits[facts.split][1]) for facts in entry.facts)
    is_dependent = bool(why_dependent(entry.problem))
    alone = sum((test.independent_count() if is_dependent else len(test.y)) < 2 for test in tests)
    if entry.has_one_class_tests or 3 * alone > len(entry.facts):
        raise Invalid.at(
            "kind",
            "Columns are shuffled within each test set, and here those mostly hold one row, one subject or one class. "
            'Run the experiment with stratified k-fold ("kind": "kfold") and few folds.',
        )


def _faults(groups: Mapping[str, list[str]], places: Mapping[str, int]) -> Iterator[Fault]:
    for name, members in groups.items():
        if name in places:
            yield Fault(("groups", name), f"{quoted(name)} is the name of a column too. Give the group another.")
        for index, member in enumerate(members):
            if member not in places:
                yield Fault(("groups", name, index), unknown("feature of this method:", member, places))


def _of_correlations(entry: Entry, groups: list[set[int]]) -> list[Notice]:
    features = features_of(entry.table, entry.problem)
    numeric = entry.problem.numeric
    own = [place for place in range(features.numeric) if place not in features.confounds]
    sets = [{own[index] for index in each} for each in correlated_sets(features.matrix[:, own])]
    if not (sets := [each for each in sets if not any(each <= group for group in groups)]):
        return []
    named = "; ".join(listed((numeric[place].name for place in sorted(each)), 5) for each in sets[:3])
    more = f"; and {len(sets) - 3:,} more sets" * (len(sets) > 3)
    message = (
        f"Some columns are strongly correlated: {named}{more}. They can hide each other, as a model that loses one "
        "still has the rest. Name each set in groups, to shuffle it as a whole."
    )
    return [Notice(code="correlated_features", message=message)]
