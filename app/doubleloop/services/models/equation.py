"""A linear final model as an equation, in the columns' own units."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from pydantic import BaseModel, Field

from doubleloop.errors import Invalid, unknown
from doubleloop.experiment.entry import Entry
from doubleloop.learners import catalogue
from doubleloop.learners.terms import Terms
from doubleloop.methods.spec import Method
from doubleloop.results.features.selections import level_name, score_labels


class Coefficient(BaseModel):
    """What one unit of a column, or one category, adds to the linear score."""

    feature: str
    level: str | None
    label: str | None = Field(description="The class that the score speaks for. Null in regression.")
    coefficient: float = Field(description="As fitted, where every category has one. It goes with `intercept`.")
    against_reference: float = Field(
        description="Less that of `reference`: the logarithm of the ratio. It goes with `intercept_at_reference`."
    )
    odds_ratio: float | None = Field(description="Logistic regression: for one unit, or against `reference`.")
    hazard_ratio: float | None = Field(description="The same for a Cox model.")
    hazard_ratio_low: float | None = Field(None, description="Of its 95% interval. See `hazard_ratio_reason`.")
    hazard_ratio_high: float | None = None
    reference: str | None = Field(description="The category that this one's ratio compares it with.")


class Equation(BaseModel):
    """The coefficients and intercept of a linear model. A missing number stands for its imputed value."""

    coefficients: list[Coefficient] | None = None
    intercept: float | dict[str, float] | None = Field(None, description="By class, where there are several scores.")
    intercept_at_reference: float | dict[str, float] | None = Field(
        None, description="The score where every number is 0, and every category is its column's reference."
    )
    coefficients_reason: str | None = Field(None, description="Why they, or the odds ratios, are not given.")


def equation_of(terms: Terms | None, entry: Entry, method: Method) -> Equation:
    """A fitted model's equation. `entry` has the method's columns, and `terms` is None from release 0.1.0."""
    if terms is None:
        return Equation(coefficients_reason="Release 0.1.0 did not record them. Create the model again.")
    if not len(terms.coefficients):
        return Equation(coefficients_reason="The model is not one linear score for each class of its columns.")
    # The entry of a combination has the columns of all its members.
    entry = entry.posing(replace(entry.problem, confounds=frozenset(entry.problem.columns_in(method.confounds))))
    labels = score_labels(entry.problem)
    learner = catalogue.estimators().get(method.estimator)
    reason = None
    if method.calibration:
        reason = "They give the score before its calibration, so they are no odds ratios."
    elif learner and learner.gives_log_odds and entry.problem.row_classes is not None and not entry.problem.is_binary:
        reason = (
            "With over two classes, an odds ratio is the exponential of the difference of two classes' coefficients."
        )
    has_odds = learner and learner.gives_log_odds and entry.problem.classes and not reason
    ratio = None
    if has_odds:
        ratio = "odds_ratio"
    elif learner and learner.gives_log_hazard:
        ratio = "hazard_ratio"
    recoded = terms.against_references(len(entry.problem.numeric))

    def by_label(intercepts: list[float]) -> float | dict[str, float]:
        return intercepts[0] if len(labels) == 1 else dict(zip(map(str, labels), intercepts, strict=True))

    return Equation(
        coefficients=[each for row in range(len(labels)) for each in _of_score(terms, entry, row, ratio)],
        intercept=by_label(terms.intercepts.tolist()),
        intercept_at_reference=by_label(recoded.intercepts.tolist()),
        coefficients_reason=reason,
    )


def with_references(terms: Terms, entry: Entry, references: Sequence[str]) -> Terms:
    """The terms with each of these, written as column:category, first in its column. Raises Invalid."""
    names = [
        f"{entry.problem.columns[column].name}:{level_name(entry, column, level)}"
        for column, level in zip(terms.columns.tolist(), terms.levels.tolist(), strict=True)
    ]
    categories = [names[place] for place in np.flatnonzero(terms.columns >= len(entry.problem.numeric))]
    for wanted in references:
        if wanted not in categories:
            raise Invalid.at("reference", unknown("column:category", wanted, categories))
    places = [names.index(wanted) for wanted in set(references)]
    if len(set(terms.columns[places])) < len(places):
        raise Invalid.at("reference", "A column has one reference. Name only one of its categories.")
    order = np.arange(len(names))
    for place in places:
        of_column = np.flatnonzero(terms.columns == terms.columns[place])
        order[of_column] = [place, *of_column[of_column != place]]
    return terms.take(order)


def _of_score(terms: Terms, entry: Entry, row: int, ratio: str | None) -> Iterator[Coefficient]:
    columns = entry.problem.columns
    label = score_labels(entry.problem)[row]
    # Every category has a coefficient, so odds are compared with those of the column's first.
    firsts: dict[int, tuple[str | None, float]] = {}
    coefficients = terms.coefficients[row].tolist()
    for column, level, value in zip(terms.columns.tolist(), terms.levels.tolist(), coefficients, strict=True):
        name = level_name(entry, column, level)
        reference, base = (None, 0.0) if columns[column].type == "numeric" else firsts.setdefault(column, (name, value))
        # A confound's coefficient only undoes its share in the other columns, and is no effect of its own.
        is_ratio = ratio and columns[column].name not in entry.problem.confounds
        factor = math.exp(value - base) if is_ratio and value - base < 700 else None
        yield Coefficient(
            feature=columns[column].name,
            level=name,
            label=label,
            coefficient=value,
            against_reference=value - base,
            odds_ratio=factor if ratio == "odds_ratio" else None,
            hazard_ratio=factor if ratio == "hazard_ratio" else None,
            reference=reference if is_ratio else None,
        )
