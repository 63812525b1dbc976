"""Update a final model's intercept, or its intercept and slope, on new rows (Steyerberg et al., 2004)."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy import optimize, special
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from doubleloop.arrays import Floats, Ints
from doubleloop.errors import Invalid
from doubleloop.inference.pooling import Pool
from doubleloop.portable.thresholds import with_threshold
from doubleloop.resampling.kfold import most_folds
from doubleloop.resampling.spec import SplitSpec
from doubleloop.resampling.splits import Splits
from doubleloop.resampling.splitters import outer_splits
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Problem

Refitted = Literal["intercept", "slope"]

_FOLDS = 10
_FEWEST_ROWS = 20
_FEWEST_OF_A_CLASS = 5
# A risk of 0 or 1 has no logit. A forest gives such risks, and they count as this far from that end.
_MARGIN = 0.001
# A logistic model gives them only by rounding.
_MARGIN_OF_ROUNDING = 1e-15


@dataclass(frozen=True)
class Line:
    """The new score is `intercept` plus `slope` times the old: on the logit of a risk, or on a predicted number."""

    intercept: float
    slope: float

    def __call__(self, scores: Any) -> Any:
        """The updated scores."""
        return self.intercept + self.slope * scores


def why_not_updated(problem: Problem) -> str | None:
    """Why a model of this problem cannot be updated, if it cannot."""
    if problem.aggregate:
        return "The model is scored on one prediction for each origin, and an update corrects single rows' predictions."
    if problem.competing:
        return "An update renews one baseline, and with competing events a risk rests on several."
    if problem.shown_risk is not None or not (problem.classes or problem.times is not None):
        return None
    return "An update corrects the risk of one of two classes, a risk by a horizon, or a predicted number."


@dataclass(frozen=True)
class Updating:
    """A model's predictions for a cohort, from which its update is fitted."""

    model: Any
    pool: Pool
    kind: Refitted
    # Whether the model's risks come from log-odds, and so are never certain.
    is_logistic: bool
    # Whether its threshold is a risk that the user chose. Any other moves with the risks, and flags the same rows.
    has_fixed_risk: bool

    @property
    def _problem(self) -> Problem:
        return self.pool.problem

    @property
    def _margin(self) -> float:
        return _MARGIN_OF_ROUNDING if self.is_logistic else _MARGIN

    def _logits(self, risks: Any) -> Any:
        return special.logit(np.clip(risks, self._margin, 1 - self._margin))

    @property
    def _scores(self) -> Floats:
        output = self.pool.output
        if output.probability is None:
            return output.predicted
        return np.asarray(self._logits(output.probability[:, self._problem.shown_class]))

    def check(self) -> None:
        """Raises Invalid if the model or these rows cannot bear an update."""
        problem = self._problem
        if problem.classes and self.pool.output.probability is None:
            raise Invalid.at((), "The model gives no risks to update. Fit one whose method has calibration.")
        if len(problem.y) < _FEWEST_ROWS or problem.class_counts().min(initial=_FEWEST_ROWS) < _FEWEST_OF_A_CLASS:
            of_classes = f", with {_FEWEST_OF_A_CLASS} of each class" if problem.classes else ""
            raise Invalid.at("dataset", f"An update takes at least {_FEWEST_ROWS} rows{of_classes}. Give it more.")

    def line(self, positions: Ints) -> Line:
        """The update that the rows at these positions give. Raises Invalid if they give none."""
        line = self._shifted(positions) if self.kind == "intercept" else self._sloped(positions)
        if line is None or line.slope <= 0:
            cause = "These rows give no slope above 0, in all or in one of the folds that test the update."
            raise Invalid.at("kind", f'{cause} Check how they are coded, give more of them, or use "intercept".')
        return line

    def _shifted(self, positions: Ints) -> Line:
        return Line(_shift(self._problem.subset(positions), self._scores[positions]), 1.0)

    def _sloped(self, positions: Ints) -> Line | None:
        return _fitted_line(self._problem.subset(positions), self._scores[positions])

    def record(self, line: Line) -> dict[str, Any]:
        """What the new model's `Update` keeps of this line."""
        return vars(line)

    def folds(self) -> Splits:
        """The folds that cross-validate the update. Origins stay whole, unless all rows are of one."""
        problem = self._problem
        if problem.independent_count() == 1:
            problem = replace(problem, origins=None)
        stratify = problem.shown_risk is not None
        count = max(min(_FOLDS, most_folds(problem, stratify=stratify)), 2)
        return outer_splits(problem, SplitSpec(kind="kfold", folds=count, repeats=1, stratify=stratify), 0)

    def cross_validated(self) -> Output:
        """The updated predictions, each from an update that was fitted without its row."""
        scores = self._scores
        updated = np.empty(len(scores))
        thresholds = np.empty(len(scores))
        for train, test in self.folds():
            line = self.line(train)
            updated[test] = line(scores[test])
            thresholds[test] = self.threshold(line) or 0.5
        if not self._problem.classes:
            return Output(updated)
        positive = self._problem.shown_class
        risks = special.expit(updated)
        by_code = [1 - risks, risks] if positive else [risks, 1 - risks]
        predicted = np.where(risks >= thresholds, positive, 1 - positive)
        # An update keeps the order of the rows, which the folds' slightly different lines would blur.
        ranking = self.pool.output.ranking
        return Output(predicted, ranking, np.column_stack(by_code))

    def threshold(self, line: Line) -> float | None:
        """The updated model's threshold, if the model has one."""
        threshold: float | None = getattr(self.model, "best_threshold_", None)
        if threshold is None or self.has_fixed_risk:
            return threshold
        # From just below, so that rounding loses no row that stood on the threshold.
        return float(special.expit(line(self._logits(threshold)) - 1e-12))

    def updated_model(self, line: Line) -> Any:
        """The model followed by this line, in scikit-learn's own classes."""
        if not self._problem.classes:
            regression = LinearRegression()
            regression.coef_ = np.array([line.slope])
            regression.intercept_ = line.intercept
            return self._followed_by(regression)
        problem = self._problem
        positive = list(map(str, self.model.classes_)).index(problem.classes[problem.shown_class])
        towards_second_class = 1 if positive else -1
        logistic = LogisticRegression()
        logistic.classes_ = self.model.classes_
        logistic.coef_ = towards_second_class * line.slope * np.eye(2)[[positive]]
        logistic.intercept_ = np.array([towards_second_class * line.intercept])
        model = _chain(
            original=FunctionTransformer(self._original.predict_proba),
            as_doubles=FunctionTransformer(np.asarray, kw_args={"dtype": "float64"}),
            bounds=FunctionTransformer(np.clip, kw_args={"a_min": self._margin, "a_max": 1 - self._margin}),
            logit=FunctionTransformer(special.logit),
            update=logistic,
        )
        threshold = self.threshold(line)
        return model if threshold is None else with_threshold(model, threshold, logistic.classes_[positive].item())

    @property
    def _original(self) -> Any:
        """The model in a pipeline, as skops cannot load a bound method that a class inherits from another module."""
        return make_pipeline(self.model)

    def _followed_by(self, update: Any) -> Any:
        """A model that hands the original's prediction to this estimator, as its one column."""
        as_column = FunctionTransformer(np.expand_dims, kw_args={"axis": 1})
        return _chain(original=FunctionTransformer(self._original.predict), as_column=as_column, update=update)


def _chain(**steps: Any) -> Any:
    return Pipeline(list(steps.items()))


def _shift(rows: Problem, scores: Floats) -> float:
    """What must be added to the scores for their mean prediction to be the mean outcome."""
    if not rows.classes:
        return float(np.average(rows.y - scores, weights=rows.weights))
    observed = np.average(rows.cases(rows.shown_class), weights=rows.weights)
    if observed in (0, 1):
        raise Invalid.at("dataset", "One origin holds all the rows of a class, so no update can be tested. Give more.")
    reach = np.abs(scores).max() + 40

    def excess(shift: float) -> float:
        return float(np.average(special.expit(scores + shift), weights=rows.weights) - observed)

    return float(optimize.brentq(excess, -reach, reach))


def _fitted_line(rows: Problem, scores: Floats) -> Line | None:
    """The regression of the outcome on the scores, or None where it has no finite slope."""
    if np.ptp(scores) < 1e-10:
        return None
    if not rows.classes:
        linear = LinearRegression().fit(scores[:, None], rows.y, rows.weights)
        return Line(float(linear.intercept_), float(linear.coef_[0]))
    is_case = rows.cases(rows.shown_class)
    if scores[is_case].min(initial=np.inf) >= scores[~is_case].max(initial=-np.inf):
        return None
    logistic = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    logistic.fit(scores[:, None], is_case, rows.weights)
    return Line(float(logistic.intercept_[0]), float(logistic.coef_[0, 0]))
