"""Which columns each method's outer fits used, with their coefficients."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from doubleloop.errors import Conflict
from doubleloop.learners import catalogue
from doubleloop.methods.spec import Method
from doubleloop.results.base import ResultTable
from doubleloop.results.features.selections import NOT_RECORDED, Selections, level_name, score_labels
from doubleloop.results.options import Options
from doubleloop.results.rows import Key, OfMethod, Rows, fields_of
from doubleloop.results.view import View

_NO_COEFFICIENTS = "The method has no coefficient for each column. An importance analysis says how much it matters."


class FeatureRow(OfMethod):
    """How often a method used one column. A linear model has an item for each `level` and `label`."""

    # The column.
    feature: str
    # The share of the splits whose fit used the column.
    selected: float
    # For a linear model: the category that the coefficient is of.
    level: str | None
    # The class whose score the coefficient raises.
    label: str | None
    # Its mean over all the splits, with 0 for one that left the column out.
    coefficient_mean: float | None
    # Its standard deviation over them.
    coefficient_sd: float | None
    # What the coefficient is per, such as one standard deviation of the column.
    scale: str | None
    # The splits that have a fit.
    splits: int
    reason: str | None


def _features(view: View, options: Options) -> Rows:
    if not view.source.records_terms():
        raise Conflict(NOT_RECORDED)

    def keyed(after: Key) -> Iterator[tuple[Key, FeatureRow]]:
        for track in view.tracks(after):
            for place, row in enumerate(feature_rows(Selections(view, track))):
                yield (*track.key, place), row

    return Rows(FeatureRow, keyed)


def feature_rows(selections: Selections) -> Iterator[Any]:
    """The FeatureRows of one track: by how often a column was used, and then by its largest mean coefficient."""
    splits = len(selections.by_split)
    if not splits:
        return
    problem = selections.entry.problem
    shares = selections.selected().mean(axis=0)
    common = {**dict.fromkeys(fields_of(FeatureRow)), **selections.track.names, "splits": splits}
    coefficients: dict[int, list[dict[str, Any]]] = {}
    without_coefficients: list[dict[str, Any]] = [{"reason": _NO_COEFFICIENTS}]
    if selections.is_linear:
        coefficients = _coefficients(selections)
        common["scale"] = _scale(selections.track.spec)
        zero = {"coefficient_mean": 0.0, "coefficient_sd": 0.0 if splits > 1 else None}
        without_coefficients = [{"label": label, **zero} for label in score_labels(problem)]

    def prominence(column: int) -> tuple[float, float]:
        largest = max((abs(term["coefficient_mean"]) for term in coefficients.get(column, ())), default=0)
        return -shares[column], -largest

    columns = problem.columns
    for column in sorted(selections.columns, key=prominence):
        for term in coefficients.get(column, without_coefficients):
            yield common | {"feature": columns[column].name, "selected": float(shares[column])} | term


def _coefficients(selections: Selections) -> dict[int, list[dict[str, Any]]]:
    """By the place of each column that some fit used: the mean and SD of its coefficient for each level and class."""
    fits = list(selections.by_split.values())
    labels = score_labels(selections.entry.problem)
    of_all_fits = np.concatenate([np.column_stack([terms.columns, terms.levels]) for terms in fits])
    distinct_terms, term_numbers = np.unique(of_all_fits, axis=0, return_inverse=True)
    fit_numbers = np.repeat(np.arange(len(fits)), [len(terms.columns) for terms in fits])
    # Fits by terms by classes, with 0 where a fit left a term out.
    values = np.zeros((len(fits), len(distinct_terms), len(labels)))
    values[fit_numbers, term_numbers.ravel()] = np.concatenate([terms.coefficients.T for terms in fits])
    means = selections.direction * values.mean(axis=0)
    sds = values.std(axis=0, ddof=1) if len(fits) > 1 else np.full(means.shape, None)
    by_column: dict[int, list[dict[str, Any]]] = {}
    for (column, level), of_means, of_sds in zip(distinct_terms.tolist(), means.tolist(), sds.tolist(), strict=True):
        name = level_name(selections.entry, column, level)
        by_column.setdefault(column, []).extend(
            {"level": name, "label": label, "coefficient_mean": mean, "coefficient_sd": sd}
            for label, mean, sd in zip(labels, of_means, of_sds, strict=True)
        )
    return by_column


def _scale(method: Method) -> str:
    """The unit that the method's coefficients are for, in words."""
    steps = catalogue.steps()
    scaling = [item.step for item in method.preprocess or () if item.step in steps and steps[item.step].by_column]
    scale = f"per unit after {' and '.join(scaling)}" if scaling else "per unit of the column"
    if method.confounds:
        scale += ", with the confounds removed"
    if method.calibration:
        scale += ", before calibration"
    return scale


FEATURES = ResultTable(
    id="features",
    title="Columns used, and coefficients",
    description="For each method and column: the share of the splits that used it, and a linear model's coefficients.",
    row_types=(FeatureRow,),
    options=Options,
    build=_features,
)
