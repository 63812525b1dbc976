"""Which columns each method's outer fits used, with their coefficients, and how stable that choice was."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from doubleloop.arrays import Array
from doubleloop.errors import Conflict
from doubleloop.inference import stability as index
from doubleloop.learners import catalogue
from doubleloop.learners.terms import MISSING, NUMBER, Terms
from doubleloop.reports.analysis_rows import FeatureRow, StabilityRow
from doubleloop.reports.rows import fields_of
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.results.table import Key, ResultTable
from doubleloop.services.results.view import TrackView, View
from doubleloop.tasks.problem import Problem

NOT_RECORDED = (
    "Release 0.1.0 ran this experiment, and the columns that its fits kept were not recorded. Submit its spec again to "
    "get them."
)
_NO_COEFFICIENTS = "The method has no coefficient for each column. An importance analysis says how much it matters."


class Selections:
    """The terms of one track's outer fits."""

    def __init__(self, view: View, track: TrackView) -> None:
        self.track = track
        self.entry = track.entry.seen_by(track.method)
        cells = [cell for cell in view.outer_cells(track, terms=True) if not cell.error]
        self.by_split = {cell.split: Terms.from_bytes(cell.terms) for cell in cells if cell.terms is not None}
        self.is_recorded = len(self.by_split) == len(cells)
        problem = self.entry.problem
        self.columns = [i for i, column in enumerate(problem.columns) if column.name not in problem.confounds]

    def selected(self) -> Array:
        """Splits by all the method's columns: whether the fit used the column."""
        found = np.zeros((len(self.by_split), len(self.entry.problem.features)), bool)
        for row, terms in zip(found, self.by_split.values(), strict=True):
            row[terms.columns] = True
        return found

    @property
    def is_linear(self) -> bool:
        """Whether every fit has coefficients."""
        return all(len(terms.coefficients) for terms in self.by_split.values())


def features(view: View) -> ResultTable:
    """Each method's columns, the most used first. Raises Conflict where they were not recorded."""
    if not view.records_terms():
        raise Conflict(NOT_RECORDED)

    def items(after: Key) -> Iterator[tuple[Key, FeatureRow]]:
        for track in view.tracks(after):
            for place, row in enumerate(feature_rows(Selections(view, track))):
                yield (*track.key, place), row

    return ResultTable(FeatureRow, items)


def feature_rows(found: Selections) -> Iterator[Any]:
    """The FeatureRows of one track: by how often a column was used, and then by its largest mean coefficient."""
    if not found.by_split:
        return
    problem = found.entry.problem
    shares = found.selected().mean(axis=0)
    size = np.zeros(len(found.entry.problem.features))
    columns = problem.columns
    of_column: dict[int, list[dict[str, Any]]] = {}
    for column, fields in _coefficients(found) if found.is_linear else ():
        of_column.setdefault(column, []).append(fields)
        size[column] = max(size[column], abs(fields["coefficient_mean"]))
    labels = score_labels(problem)
    scale = _scale(found) if found.is_linear else None
    unused = {"coefficient_mean": 0.0, "coefficient_sd": 0.0 if len(found.by_split) > 1 else None}
    lacking = [{"label": label, **unused} for label in labels] if found.is_linear else [{"reason": _NO_COEFFICIENTS}]
    common = {**dict.fromkeys(fields_of(FeatureRow)), **found.track.names, "splits": len(found.by_split)}
    for column in sorted(found.columns, key=lambda column: (-shares[column], -size[column])):
        for fields in of_column.get(column, lacking):
            yield common | {"feature": columns[column].name, "selected": float(shares[column]), "scale": scale} | fields


def leading_rows(view: View, track: TrackView, most: int) -> list[FeatureRow]:
    """The first rows of a track whose fits chose among the columns or have coefficients. Any other has none."""
    found = Selections(view, track)
    is_telling = found.is_linear or not found.selected()[:, found.columns].all()
    return [row for row in islice(feature_rows(found), most) if row["selected"]] if is_telling else []


def score_labels(problem: Problem) -> list[str | None]:
    """The class that each row of a linear model's coefficients speaks for."""
    if problem.is_binary:
        return [problem.positive_label or problem.classes[1]]
    return [*problem.classes] or [None]


def level_name(entry: Entry, column: int, level: int) -> str | None:
    """A term's category, or None for a number."""
    if level in (NUMBER, MISSING):
        return None if level == NUMBER else "(missing)"
    return entry.levels[column - len(entry.problem.features) + len(entry.levels)][level]


def _coefficients(found: Selections) -> Iterator[tuple[int, dict[str, Any]]]:
    fits = list(found.by_split.values())
    pairs = np.concatenate([np.column_stack([terms.columns, terms.levels]) for terms in fits])
    distinct, which = np.unique(pairs, axis=0, return_inverse=True)
    labels = score_labels(found.entry.problem)
    splits = np.repeat(np.arange(len(fits)), [len(t.columns) for t in fits])
    values = np.zeros((len(fits), len(distinct), len(labels)))
    values[splits, which.ravel()] = np.concatenate([terms.coefficients.T for terms in fits])
    means = values.mean(axis=0).tolist()
    sds = values.std(axis=0, ddof=min(len(fits) - 1, 1)).tolist()
    for (column, level), own_means, own_sds in zip(distinct.tolist(), means, sds, strict=True):
        for label, mean, sd in zip(labels, own_means, own_sds, strict=True):
            figures = {"coefficient_mean": mean, "coefficient_sd": sd if len(fits) > 1 else None}
            yield column, {"level": level_name(found.entry, column, level), "label": label, **figures}


def _scale(found: Selections) -> str:
    method = found.track.track.method
    steps = catalogue.steps()
    scaling = [item.step for item in method.preprocess if item.step in steps and steps[item.step].by_column]
    scale = f"per unit after {' and '.join(scaling)}" if scaling else "per unit of the column"
    return (
        scale
        + ", with the confounds removed" * bool(method.confounds)
        + ", before calibration" * bool(method.calibration)
    )


def stability(view: View) -> ResultTable:
    """Nogueira's index for each method, beside what noise would get on the same splits."""
    return ResultTable(
        StabilityRow,
        lambda after: ((track.key, stability_row(Selections(view, track))) for track in view.tracks(after)),
    )


def stability_row(found: Selections) -> StabilityRow:
    """Of one track."""
    selected = found.selected()[:, found.columns]
    value = None
    chance = None
    reason: str | None
    if not found.is_recorded:
        reason = "It was trained elsewhere, so its columns are unknown." if found.track.is_external else NOT_RECORDED
    elif len(selected) < 2:
        reason = "It takes two splits with a fit."
    elif (value := index.nogueira(selected)) is None:
        reason = f"Every fit uses {'every' if selected.any() else 'no'} column, so there is no choice to judge."
    else:
        chance = index.by_chance([found.entry.splits[split][0] for split in found.by_split], float(selected.mean()))
        reason = None if chance is not None and chance < 1 else "The splits share all their training rows."
    return {
        **found.track.names,
        "stability": value,
        "mean_selected": float(selected.sum(axis=1).mean()) if len(selected) and found.is_recorded else None,
        "features": len(found.columns),
        "splits": len(selected),
        "by_chance": chance,
        "beyond_chance": None if reason or value is None or chance is None else (value - chance) / (1 - chance),
        "reason": reason,
    }
