"""The columns that each outer fit of a track used, and the names of their terms."""

import numpy as np

from doubleloop.arrays import Array
from doubleloop.experiment.entry import Entry
from doubleloop.learners import catalogue
from doubleloop.learners.recipes import variant_for
from doubleloop.learners.terms import MISSING, NUMBER, Terms
from doubleloop.results.view import TrackView, View
from doubleloop.tasks.problem import Problem

NOT_RECORDED = (
    "Release 0.1.0 ran this experiment, and the columns that its fits kept were not recorded. Submit its spec again to "
    "get them."
)


class Selections:
    """The terms of one track's outer fits."""

    def __init__(self, view: View, track: TrackView) -> None:
        self.track = track
        self.entry = track.entry.seen_by(track.method)
        cells = [cell for cell in view.outer_cells(track, terms=True) if not cell.error]
        self.by_split = {cell.split: Terms.from_bytes(cell.terms) for cell in cells if cell.terms is not None}
        self.is_recorded = len(self.by_split) == len(cells)
        problem = self.entry.problem
        # The places of the columns that could be chosen.
        self.columns = [place for place, column in enumerate(problem.columns) if column.name not in problem.set_aside]

    @property
    def direction(self) -> int:
        """The sign that turns its stored coefficients towards the class that they name, or towards a higher risk."""
        learner = catalogue.estimators().get(self.track.spec.estimator)
        variant = learner and variant_for(learner, self.entry.task)
        return -1 if variant and variant.has_reversed_coefficients else 1

    def selected(self) -> Array:
        """Whether each fit used each column, as an array of splits by all the method's columns."""
        is_used = np.zeros((len(self.by_split), len(self.entry.problem.features)), bool)
        for of_split, terms in zip(is_used, self.by_split.values(), strict=True):
            of_split[terms.columns] = True
        return is_used

    @property
    def is_linear(self) -> bool:
        """Whether every fit has coefficients."""
        return all(len(terms.coefficients) for terms in self.by_split.values())


def score_labels(problem: Problem) -> list[str | None]:
    """The class that each row of a linear model's coefficients speaks for."""
    if problem.is_binary:
        return [problem.classes[problem.shown_class]]
    return [*problem.classes] or [None]


def level_name(entry: Entry, column: int, level: int) -> str | None:
    """A term's category, or None for a number."""
    if level == NUMBER:
        return None
    if level == MISSING:
        return "(missing)"
    # The categorical columns come last.
    numeric_columns = len(entry.problem.features) - len(entry.levels)
    return entry.levels[column - numeric_columns][level]
