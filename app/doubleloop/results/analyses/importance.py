"""Which columns does the model need?"""

import math
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from pydantic import Field
from typing_extensions import TypedDict, override

from doubleloop.errors import Fault, Invalid, listed, quoted, unknown
from doubleloop.experiment.entry import Entry
from doubleloop.inference.correlations import correlated_sets
from doubleloop.inference.independence import why_dependent
from doubleloop.learners.spec import Columns
from doubleloop.rendering.document import Block, Grid, note
from doubleloop.rendering.figures import draw_intervals, panel_grid, wrapped
from doubleloop.rendering.typeset import in_words, sentences, with_interval
from doubleloop.results.analyses.base import Analysis
from doubleloop.results.scores.summary import over_some_splits
from doubleloop.results.view import TrackView, View
from doubleloop.spec.base import Name, Notice, Request
from doubleloop.stages.importance import ImportanceStage
from doubleloop.tasks.problem import features_of

_NOT_USED = "Shuffling it changed no score."
_MOST_SHOWN = 20


class ImportanceRow(TypedDict):
    """How much worse the test score gets when one column, or one named group of `columns`, is shuffled."""

    # The column, or the name of the group.
    feature: str
    # The group's columns.
    columns: list[str] | None
    metric: str
    # The mean loss of score when it is shuffled. Above 0, it helps.
    mean: float | None
    ci_low: float | None
    ci_high: float | None
    # The splits that have a score.
    splits: int
    reason: str | None


class ImportanceOptions(Request):
    """The options of an analysis of importance."""

    repeats: int = Field(5, ge=1, le=1000, title="Shuffles of each column")
    groups: dict[Name, Columns] = Field(
        {},
        max_length=5000,
        title="Groups of columns",
        description="Each named group is also shuffled as a whole.",
        examples=[{"blood": ["chol", "fbs"], "heart": ["cp", "thal"]}],
    )


class Importance(Analysis[ImportanceOptions]):
    """The loss of score on the outer test rows when a column, or a group of columns, is shuffled among them."""

    stage = ImportanceStage
    options = ImportanceOptions
    row_types = {"results": ImportanceRow}
    title = "Importance of the features"
    plot_title = "Permutation importance"

    @classmethod
    @override
    def resolve(
        cls, options: ImportanceOptions, view: View, track: TrackView, metric: str
    ) -> tuple[dict[str, Any], list[Notice]]:
        entry = track.entry.seen_by(track.method)
        groups = {name: entry.problem.columns_in(members) for name, members in options.groups.items()}
        _check_test_sets(entry)
        problem = entry.problem
        places = {each.name: i for i, each in enumerate(problem.columns) if each.name not in problem.set_aside}
        if faults := list(_faults(groups, places)):
            raise Invalid(*faults[:10])
        grouped = [{places[name] for name in members} for members in groups.values()]
        sets = [[place] for place in places.values()] + [sorted(group) for group in grouped]
        return options.model_dump() | {"sets": sets}, _of_correlations(entry, grouped)

    @override
    def compute_rows(self) -> list[ImportanceRow]:
        sets = self.settings["sets"]
        groups = self.settings["groups"]
        columns = self.entry.problem.columns
        # A cell holds the losses of one run of the sets, on one split.
        starts = [0, *accumulate(map(len, ImportanceStage(self.track.track, self.settings).runs))]
        losses: list[dict[int, float]] = [{} for _ in sets]
        for cell in self.cells:
            for number, loss in enumerate(cell.scores, starts[cell.part]):
                if loss is not None:
                    losses[number][cell.item] = loss
        # The single columns come first, and then the groups.
        named = [(columns[places[0]].name, None) for places in sets[: len(sets) - len(groups)]] + list(groups.items())
        rows = [self._row(name, members, of_set) for (name, members), of_set in zip(named, losses, strict=True)]
        return sorted(rows, key=lambda row: math.inf if row["mean"] is None else -row["mean"])

    def _row(self, name: str, members: list[str] | None, losses: dict[int, float]) -> ImportanceRow:
        loss = self.over_splits(losses)
        low, high = loss.difference_interval(self.scale)
        reason = _NOT_USED if losses and not any(losses.values()) else loss.reason
        return {
            "feature": name,
            "columns": members,
            "metric": self.metric,
            "mean": loss.mean,
            "ci_low": low,
            "ci_high": high,
            "splits": len(losses),
            "reason": sentences(over_some_splits(len(losses), len(self.entry.facts)), reason),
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
            f"On each split, each column was shuffled {self.settings['repeats']} times among the test rows, and the "
            f"mean loss in {self.metric} of the fitted model was recorded. That shows what these models rely on, and "
            "not what causes the target."
        )

    @override
    def blocks(self) -> list[Block]:
        shown = self.rows[:_MOST_SHOWN]
        cells = [[row["feature"], with_interval(row["mean"], row["ci_low"], row["ci_high"])] for row in shown]
        table = Grid(self.subject, ["Feature", f"Loss in {self.metric} (95% interval)"], cells)
        if len(shown) == len(self.rows):
            return [table]
        return [table, note(f"These are the first {len(shown)} of {len(self.rows):,}.")]

    @override
    def draw(self, figure: Figure) -> None:
        shown = [row for row in self.rows if row["mean"] is not None][:_MOST_SHOWN]
        labels = [wrapped(row["feature"], 28, 1) + (" (group)" if row["columns"] else "") for row in shown]
        (axes,) = panel_grid(figure, [self.subject], 4.2, 1.2 + 0.22 * len(shown), labels=labels)
        mean, low, high = np.array([[row["mean"], row["ci_low"], row["ci_high"]] for row in shown], float).T
        draw_intervals(axes, mean, low, high)
        axes.set_xlabel(f"loss in test {self.metric.replace('_', ' ')} when shuffled")
        caption = "Corrected 95% intervals."
        if len(shown) < len(self.rows):
            caption += f" The first {len(shown)} of {len(self.rows):,}."
        figure.supxlabel(caption, fontsize=8)


def _check_test_sets(entry: Entry) -> None:
    """Raises Invalid if the test sets' rows are so alike that shuffling them would make every column look useless."""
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
    places = [place for place in range(features.numeric) if place not in (*features.confounds, features.stratum)]
    correlated = [{places[index] for index in each} for each in correlated_sets(features.matrix[:, places])]
    sets = [each for each in correlated if not any(each <= group for group in groups)]
    if not sets:
        return []
    named = "; ".join(listed((numeric[place].name for place in sorted(each)), 5) for each in sets[:3])
    more = f"; and {len(sets) - 3:,} more sets" if len(sets) > 3 else ""
    message = (
        f"Some columns are strongly correlated: {named}{more}. They can hide each other, as a model that loses one "
        "still has the rest. Name each set in groups, to shuffle it as a whole."
    )
    return [Notice(code="correlated_features", message=message)]
