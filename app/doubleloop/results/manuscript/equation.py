"""A linear model as a table and a formula, from which a reader with a calculator gets its predictions."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from doubleloop.arrays import Floats
from doubleloop.experiment.entry import Entry
from doubleloop.experiment.write_up import Words
from doubleloop.learners import catalogue
from doubleloop.learners.spec import Imputation
from doubleloop.learners.terms import MISSING, NUMBER, Terms
from doubleloop.methods.spec import Method
from doubleloop.portable.absolute_risk import has_strata, log_hazard_at_zero, risk_at
from doubleloop.prediction.cox_summary import CoxSummary
from doubleloop.rendering.document import Grid
from doubleloop.rendering.typeset import in_digits
from doubleloop.results.features.selections import level_name

_ROWS_CHECKED = 500
_MOST_CLASSES = 5
# Far under what the printed digits show.
_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Equation:
    """A model's linear scores, which have been checked against its own predictions.

    With two classes there is one, the logit of the risk. With more there is one for each, which softmax turns into
    risks. Otherwise the score is the prediction.
    """

    entry: Entry
    # As fitted, where a category that the model never saw adds nothing.
    terms: Terms
    # By column: the number that stands in for a missing one. It is None where that depends on the other predictors.
    imputed: Mapping[str, float] | None
    # Whether the exponential of a coefficient is a hazard ratio.
    gives_hazards: bool
    # For a time to an event: the logarithm of the cumulative hazard by the horizon, for a printed score of 0.
    log_baseline_hazard: float | None = None

    @classmethod
    def of(cls, model: Any, terms: Terms, entry: Entry, method: Method, rows: pd.DataFrame) -> Self | None:
        """The equation, if it gives the model's predictions. `rows` are all its training rows."""
        problem = entry.problem
        if not len(terms.coefficients) or problem.labels or len(problem.classes) > _MOST_CLASSES:
            return None
        if problem.classes and not hasattr(model, "predict_proba"):
            return None
        strategy = (method.impute or Imputation()).strategy
        numbers = rows.select_dtypes("number")
        imputed = None
        # Without gaps in training, no imputer of several columns was fitted.
        if strategy in ("median", "mean") or (strategy != "none" and not any(c.missing for c in problem.numeric)):
            imputed = (numbers.mean() if strategy == "mean" else numbers.median()).to_dict()
        learner = catalogue.estimators().get(method.estimator)
        equation = cls(entry, terms, imputed, bool(learner and learner.gives_log_hazard))  # type: ignore[arg-type]
        usable = rows if imputed is not None else rows[numbers.notna().all(axis=1)]
        return (
            equation._matched_to(model, usable.iloc[:: max(len(usable) // _ROWS_CHECKED, 1)]) if len(usable) else None
        )

    def _matched_to(self, model: Any, rows: pd.DataFrame) -> Self | None:
        """This equation, with any calibration or update of its one logit worked in; if it then is the model."""
        problem = self.entry.problem
        if not problem.classes:
            said = model.predict(rows)
            is_equal = np.allclose(self.scores(rows)[:, 0], said, rtol=0, atol=_TOLERANCE * np.abs(said).max())
            return self._with_baseline(model, rows) if is_equal else None
        labels = list(map(str, model.classes_))
        risks = model.predict_proba(rows)[:, [labels.index(name) for name in problem.classes]]
        scores = self.scores(rows)
        if not problem.is_binary:
            return self if np.allclose(special.softmax(scores, axis=1), risks, rtol=0, atol=_TOLERANCE) else None
        risk = risks[:, problem.shown_class]
        slope = 1.0
        intercept = 0.0
        uncertain = (risk > _TOLERANCE) & (risk < 1 - _TOLERANCE)
        if len(np.unique(scores[uncertain])) > 2:
            slope, intercept = np.polyfit(scores[uncertain, 0], special.logit(risk[uncertain]), 1)
        if not np.allclose(special.expit(intercept + slope * scores[:, 0]), risk, rtol=0, atol=_TOLERANCE):
            return None
        terms = self.terms
        scaled = replace(
            terms, coefficients=slope * terms.coefficients, intercepts=intercept + slope * terms.intercepts
        )
        return replace(self, terms=scaled)

    def _with_baseline(self, model: Any, rows: pd.DataFrame) -> Self:
        """This equation, with the baseline that turns its scores into the model's risks, if one does."""
        horizon = self.entry.problem.horizon
        risks = None if horizon is None else risk_at(np.array([horizon]), model, rows)
        if risks is None or has_strata(model):
            return self
        printed = self.scores(rows)[:, 0] - self.terms.against_references(len(self.entry.problem.numeric)).intercepts
        return replace(self, log_baseline_hazard=log_hazard_at_zero(printed, risks[:, 0]))

    def risk_of(self, score: float) -> float | None:
        """The risk that a printed score means, where there is one."""
        if self.log_baseline_hazard is not None:
            return -math.expm1(-math.exp(self.log_baseline_hazard + score))
        return float(special.expit(score)) if self.entry.problem.is_binary else None

    @property
    def has_intercept(self) -> bool:
        """Whether one is printed. For a time to an event, the baseline takes its place."""
        return self.entry.problem.times is None

    def scores(self, rows: pd.DataFrame) -> Floats:
        """Each row's scores."""
        columns = self.entry.problem.columns
        values = np.empty((len(rows), len(self.terms.columns)))
        for index, (place, level) in enumerate(
            zip(self.terms.columns.tolist(), self.terms.levels.tolist(), strict=True)
        ):
            column = rows[columns[place].name]
            if level == NUMBER:
                values[:, index] = column.fillna((self.imputed or {}).get(columns[place].name, np.nan))
            else:
                values[:, index] = column.isna() if level == MISSING else column == level_name(self.entry, place, level)
        return np.asarray(values @ self.terms.coefficients.T + self.terms.intercepts)

    @property
    def recoded(self) -> Terms:
        """The terms as they are printed: with each column's first category as its reference."""
        terms = self.terms.against_references(len(self.entry.problem.numeric))
        return terms if self.has_intercept else replace(terms, intercepts=np.zeros(1))

    def typical_scores(self) -> Floats | None:
        """The scores at each imputed value and each reference category, for a reader to check a calculation on."""
        if self.imputed is None:
            return None
        terms = self.recoded
        columns = self.entry.problem.columns
        values = [
            self.imputed[columns[place].name] if level == NUMBER else 0.0
            for place, level in zip(terms.columns.tolist(), terms.levels.tolist(), strict=True)
        ]
        return np.asarray(terms.coefficients @ values + terms.intercepts)

    def grid(self, caption: str, words: Words, labels: list[str], cox: CoxSummary) -> Grid:
        """The table of coefficients. `labels` head their columns, where there is one for each class."""
        problem = self.entry.problem
        ratio = "Odds ratio" if problem.is_binary else "Hazard ratio" if self.gives_hazards else None
        has_imputed = self.imputed is not None and NUMBER in self.terms.levels
        lines = list(self._lines(words, cox.intervals))
        if self.has_intercept:
            lines.insert(0, ("Intercept", self.recoded.intercepts, "", ""))
        rows = []
        for title, coefficients, its_ratio, imputed in lines:
            row = [title, *map(in_digits, coefficients.tolist())]
            if ratio:
                row.append(its_ratio)
            rows.append([*row, imputed] if has_imputed else row)
        header = [
            "Predictor",
            *(labels or ["Coefficient"]),
            *filter(None, [ratio, "Value if missing" if has_imputed else None]),
        ]
        notes = ["The coefficient of a number is per unit increase, in the units of the data."]
        if (self.terms.levels != NUMBER).any():
            notes.append("A category counts as 1 if it applies, and otherwise as 0.")
        if ratio:
            notes.append(f"Each {ratio.lower()} is the exponential of its coefficient, and is no causal effect.")
            notes.append(cox.hazard_ratio_note if cox.intervals and cox.hazard_ratio_note else "It has no interval.")
        return Grid(caption, header, rows, notes=notes)

    def _lines(
        self, words: Words, intervals: Mapping[int, tuple[float, float]]
    ) -> Iterator[tuple[str, Floats, str, str]]:
        """For each line of the table: its title, its coefficients, their ratio, and the imputed value."""
        problem = self.entry.problem
        terms = self.recoded
        for place in dict.fromkeys(terms.columns.tolist()):
            column = problem.columns[place]
            name = words.name(column.name)
            indices = np.flatnonzero(terms.columns == place).tolist()
            for index in indices:
                level = int(terms.levels[index])
                coefficients = terms.coefficients[:, index]
                ratio = "" if column.name in problem.confounds else _ratio(coefficients[0], intervals.get(index))
                if level == NUMBER:
                    imputed = in_digits(self.imputed[column.name]) if self.imputed else ""
                    codes = ", ".join(f"{code} = {word}" for code, word in words.values.get(column.name, {}).items())
                    yield f"{name} ({codes})" if codes else name, coefficients, ratio, imputed
                    continue
                value = (
                    "missing"
                    if level == MISSING
                    else words.value(column.name, level_name(self.entry, place, level) or "")
                )
                is_reference = column.type != "numeric" and index == indices[0]
                yield f"{name}: {value}{' (reference)' if is_reference else ''}", coefficients, ratio, ""
            if column.type != "numeric" and MISSING not in terms.levels[indices]:
                yield (
                    f"{name}: missing or other (not seen in development)",
                    -self.terms.coefficients[:, indices[0]],
                    "",
                    "",
                )


def _ratio(coefficient: float, interval: tuple[float, float] | None) -> str:
    ratio = in_digits(math.exp(min(coefficient, 700)), 4)
    return ratio if interval is None else f"{ratio} ({in_digits(interval[0], 4)} to {in_digits(interval[1], 4)})"
