"""Update a proportional hazards model on new rows: a new baseline, and perhaps a new slope (van Houwelingen, 2000)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from typing_extensions import override

from doubleloop.arrays import Ints
from doubleloop.errors import Invalid
from doubleloop.inference.calibration import risks_of
from doubleloop.inference.censored_slopes import cox_slope
from doubleloop.portable.absolute_risk import has_strata, log_hazard_at_zero
from doubleloop.portable.baseline_curves import baseline_model
from doubleloop.portable.follow_up import value_at
from doubleloop.portable.hazards import log_baseline_hazard
from doubleloop.portable.survival_scores import structured
from doubleloop.prediction.updating import Line, Updating
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Problem

_FEWEST_EVENTS = 10


@dataclass(frozen=True)
class RenewedBaseline(Updating):
    """Here the line has no intercept, as the baseline takes its place."""

    # The model's training rows, whose censoring weighs the metrics, as it does in any evaluation.
    trained: Problem

    @override
    def check(self) -> None:
        risks = risks_of(self.pool, 0)
        if risks is None or has_strata(self.model) or log_hazard_at_zero(self._scores, risks.risk) is None:
            cause = "The model has no one baseline hazard to renew."
            raise Invalid.at((), f"{cause} Fit a Cox model without strata, or run an experiment on the new rows.")
        if risks.why_unknown:
            raise Invalid.at("dataset", f"{risks.why_unknown} Give rows that were followed for longer.")
        if risks.outcome.sum() < _FEWEST_EVENTS:
            raise Invalid.at("dataset", f"An update takes at least {_FEWEST_EVENTS} events by the horizon. Give more.")

    @override
    def _shifted(self, positions: Ints) -> Line:
        return Line(0.0, 1.0)

    @override
    def _sloped(self, positions: Ints) -> Line | None:
        rows = self._problem.subset(positions)
        scores = self._scores[positions]
        weights = np.ones(len(scores)) if rows.weights is None else rows.weights
        fitted = cox_slope(scores, rows.y, weights) if np.ptp(scores) > 1e-10 else None
        return None if fitted is None else Line(0.0, fitted.slope)

    @override
    def record(self, line: Line) -> dict[str, Any]:
        rows = self._problem
        scores = line(self._scores)
        times, log_hazards = log_baseline_hazard(scores, structured(rows.y), rows.weights, "efron", rows.entries)
        by_horizon = value_at(times, log_hazards, rows.horizon or 0)
        return {**vars(line), "last_time": float(times[-1]), "log_baseline_hazard": float(by_horizon)}

    @override
    def cross_validated(self) -> Output:
        problem = self._problem
        output = self.pool.output
        assert output.row_terms is not None
        terms = np.empty_like(output.row_terms)
        for train, test in self.folds():
            on_scores = self._on_scores(self.line(train), train)
            tested = problem.task.with_row_terms(
                Output(self._scores[test]), on_scores, self._scores[test, None], problem.y[test], self.trained
            )
            terms[test] = tested.row_terms
        # An update keeps the order of the rows.
        return Output(output.predicted, row_terms=terms)

    @override
    def updated_model(self, line: Line) -> Any:
        return self._followed_by(self._on_scores(line, np.arange(len(self._scores))))

    def _on_scores(self, line: Line, positions: Ints) -> Any:
        """A Cox model whose one column is the original's score, with the baseline of the rows at these positions."""
        from sksurv.linear_model import CoxPHSurvivalAnalysis

        rows = self._problem.subset(positions)
        model = CoxPHSurvivalAnalysis(ties="efron")
        model.coef_ = np.array([line.slope])
        model.n_features_in_ = 1
        model._baseline_model = baseline_model(
            line(self._scores[positions]), structured(rows.y), rows.weights, "efron", rows.entries
        )
        return model
