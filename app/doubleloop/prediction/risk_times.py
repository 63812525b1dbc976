"""The times at which a final survival model is asked for the chance of the event."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from doubleloop.arrays import Floats
from doubleloop.errors import Invalid
from doubleloop.portable.absolute_risk import risk_at
from doubleloop.portable.survival_scores import NO_BASELINE
from doubleloop.spec.base import Notice
from doubleloop.tasks.problem import Problem

_POINTS_OF_A_CURVE = 101
_MOST_CURVES = 1000


@dataclass(frozen=True)
class RiskTimes:
    """A horizon, and the times of a curve. Either may be missing."""

    horizon: float | None
    of_curve: Floats

    @classmethod
    def asked(
        cls, problem: Problem, last: float | None, horizon: float | None, rows: int, *, has_curve: bool
    ) -> Self | None:
        """The times for a model whose follow-up ends at `last`, or None if no risk is to be given. Raises Invalid."""
        if last is None:
            if horizon is not None or has_curve:
                raise Invalid.at("curve" if has_curve else "horizon", "This is for a time to an event. Leave it out.")
            return None
        if horizon is not None and horizon > last:
            cause = f"The horizon {horizon:g} is past the follow-up of the model's rows"
            raise Invalid.at("horizon", f"{cause}, so its risks by then are unknown. Give one up to {last:g}.")
        if has_curve and rows > _MOST_CURVES:
            raise Invalid.at("curve", f"Curves are given for up to {_MOST_CURVES:,} rows. Send fewer at a time.")
        horizon = horizon or problem.horizon
        if horizon is None and not has_curve:
            return None
        return cls(horizon, np.linspace(0, last, _POINTS_OF_A_CURVE if has_curve else 0))

    def risks(self, model: Any, x: pd.DataFrame) -> dict[str, list[Any]]:
        """For each row, its `risk` and its `curve`, as far as they were asked for. One that is unknown is None."""
        times = np.append(self.horizon or 0, self.of_curve)
        risks = risk_at(times, model, x)
        by_row = np.full((len(x), len(times)), np.nan) if risks is None else risks
        fields: dict[str, list[Any]] = {}
        if self.horizon is not None:
            fields["risk"] = [None if math.isnan(risk) else risk for risk in by_row[:, 0].tolist()]
        if len(self.of_curve):
            fields["curve"] = [self._curve(row[1:]) or None for row in by_row]
        return fields

    def _curve(self, risks: Floats) -> list[dict[str, float]]:
        """As far as it is known: a stratum's ends with its own follow-up."""
        points = zip(self.of_curve.tolist(), risks.tolist(), strict=True)
        return [{"time": time, "risk": risk} for time, risk in points if not math.isnan(risk)]

    def notices(self, model: Any, x: pd.DataFrame) -> list[Notice]:
        """The warning that the model gives no risks, or none for some of these rows."""
        if (risks := risk_at(np.array([self.horizon or 0]), model, x)) is not None:
            return [Notice(code="no_baseline", message=NO_BASELINE)] if np.isnan(risks).any() else []
        message = "The model only ranks the rows, and gives no risk by a time. For that, use one with survival curves."
        return [Notice(code="no_risks", message=message)]
