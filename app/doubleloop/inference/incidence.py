"""The chance of the event by a horizon in censored rows, and what each row adds to its error."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from doubleloop.arrays import Array, Bools, Floats
from doubleloop.portable.follow_up import CENSORED, COMPETING, EVENT, aalen_johansen, entry_times, hazards, value_at


def incidence_by(horizon: float, y: Array, weights: Floats) -> float:
    """The Aalen-Johansen estimate, which without competing events is 1 less Kaplan-Meier's."""
    return float(value_at(*aalen_johansen(y, weights), horizon))


@dataclass(frozen=True)
class Incidence:
    """That estimate for some rows, in the forms that further figures are made from."""

    value: float
    # For each row, its weight times the estimate's derivative by that weight (the infinitesimal jackknife). Their
    # squares add up to the variance, which for Kaplan-Meier's estimate is Greenwood's.
    influence: Floats
    # The share of the population that each row stands for. A row whose outcome is unknown stands for nobody, and the
    # others make up for it, as with weights for censoring and for late entry (Geskus, 2011).
    masses: Floats
    # False where the follow-up ends before the horizon, with some rows still free of every event.
    is_known: bool

    @classmethod
    def by(cls, horizon: float, y: Array, weights: Floats) -> Self:
        """The incidence of these rows by the horizon."""
        times, at_risk, of_event, of_competing = hazards(y, weights)
        is_early = times <= horizon
        of_event = of_event * is_early
        of_competing = of_competing * is_early
        staying = 1 - of_event - of_competing
        free = np.cumprod(staying)
        free_before = np.append(1, free[:-1])
        incidence = np.cumsum(free_before * of_event)
        # Whoever leaves at one time cannot have the event later.
        lost_later = np.divide(incidence[-1] - incidence, staying, out=np.zeros(len(times)), where=staying > 1e-12)
        per_row = np.divide(1, at_risk, out=np.zeros(len(times)), where=at_risk > 0)
        by_event = (free_before - lost_later) * per_row
        by_competing = -lost_later * per_row

        status = np.where(y[:, 1] <= horizon, y[:, 0], CENSORED)
        place = np.searchsorted(times, y[:, 1])
        of_ending = by_event[place] * (status == EVENT) + by_competing[place] * (status == COMPETING)
        expected = np.cumsum(by_event * of_event + by_competing * of_competing)
        entries = entry_times(y)
        while_at_risk = expected[place] - (0 if entries is None else value_at(times, expected, entries))

        masses = weights * (free_before * per_row)[place] * (status != CENSORED)
        lasts = _lasts_to(horizon, y)
        if lasts.any():
            masses[lasts] = free[-1] * weights[lasts] / weights[lasts].sum()
        is_known = bool(lasts.any() or free[-1] < 1e-12)
        return cls(float(incidence[-1]), weights * (of_ending - while_at_risk), masses, is_known)


def _lasts_to(horizon: float, y: Array) -> Bools:
    """Whether each row is seen to be free of every event at the horizon."""
    lasts = (y[:, 1] > horizon) | ((y[:, 1] == horizon) & (y[:, 0] == CENSORED))
    entries = entry_times(y)
    return np.asarray(lasts if entries is None else lasts & (entries < horizon))


def has_event_by(horizon: float, y: Array) -> Bools:
    """Whether each row is seen to have the event by the horizon."""
    return np.asarray((y[:, 0] == EVENT) & (y[:, 1] <= horizon))


def follow_up_quartiles(y: Array, weights: Floats | None) -> list[float | None]:
    """The quartiles of follow-up by the reverse Kaplan-Meier method. One that the rows do not reach is None."""
    reversed_status = np.column_stack([np.where(y[:, 0] == CENSORED, EVENT, CENSORED), y[:, 1:]])
    times, ended = aalen_johansen(reversed_status, weights)
    places = np.searchsorted(ended, np.array([0.25, 0.5, 0.75]) - 1e-12)
    return [float(times[place]) if place < len(times) else None for place in places]
