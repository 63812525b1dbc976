"""The baseline hazard, with Breslow's ties or Efron's, and the curves of a proportional hazards model, in logarithms.

scikit-survival raises a baseline curve to the power exp(risk). Where the risks are far from 0 or far apart, that curve
rounds to 0 or 1, and every row's does with it.
"""

import numpy as np

from .rows import Array
from .spans import Spans

# The exponential of more than about 709 overflows.
LARGEST_LOG = 700.0


def log_baseline_hazard(
    risk: Array, y: Array, weights: Array | None, ties: str = "breslow", entries: Array | None = None
) -> tuple[Array, Array]:
    """The distinct times, and the logarithm of the cumulative hazard at each for a risk of 0."""
    weights = np.ones(len(y)) if weights is None else weights
    order = np.argsort(y["time"], kind="stable")
    times, firsts = np.unique(y["time"][order], return_index=True)
    events = np.add.reduceat((weights * y["event"])[order], firsts)
    with np.errstate(divide="ignore"):
        log_shares = risk + np.log(weights)
        if entries is None:
            log_at_risk = np.logaddexp.accumulate(log_shares[order][::-1])[::-1][firsts]
        else:
            starts, stops = np.searchsorted(times, [entries, y["time"]], side="right")
            most = log_shares.max()
            log_at_risk = most + np.log(Spans(starts, stops, len(times)).by_place(np.exp(log_shares - most)))
        log_steps = np.log(events) - log_at_risk
    if ties == "efron":
        log_steps += _log_efron_factors(times, y["time"][y["event"]], log_shares[y["event"]], log_at_risk)
    return times, np.logaddexp.accumulate(log_steps)


def _log_efron_factors(times: Array, event_times: Array, log_shares: Array, log_at_risk: Array) -> Array:
    """How much each step of the hazard grows if its tied events leave the risk set little by little (Efron 1977)."""
    places = np.searchsorted(times, event_times)
    counts = np.bincount(places, minlength=len(times))
    ending = np.bincount(places, np.exp(log_shares - log_at_risk[places]), len(times)).clip(0, 1)
    places = np.sort(places)
    departed = (np.arange(len(places)) - np.searchsorted(places, places)) / counts[places]
    factors = np.bincount(places, 1 / (1 - departed * ending[places]), len(times))
    return np.asarray(np.log(np.divide(factors, counts, out=np.ones(len(times)), where=counts > 0)))


def martingale_residuals(risk: Array, y: Array, weights: Array | None) -> Array:
    """Each row's event, less the number of events that its risk leads one to expect by its time."""
    times, log_hazard = log_baseline_hazard(risk, y, weights)
    return np.asarray(y["event"] - np.exp(risk + log_hazard[np.searchsorted(times, y["time"])]))


def survival_of(risk: Array, log_hazard: Array) -> Array:
    """Each row's chance to outlast each time, from the logarithm of the baseline's cumulative hazard at those times."""
    return np.asarray(np.exp(-np.exp(np.minimum(risk[:, None] + log_hazard, LARGEST_LOG))))


def survival_by_baseline(wanted: Array, risk: Array, baseline: tuple[Array, Array]) -> Array:
    """Each row's chance to outlast each of the wanted times, from what `log_baseline_hazard` gave."""
    times, log_hazard = baseline
    return survival_of(risk, np.append(-np.inf, log_hazard)[np.searchsorted(times, wanted, side="right")])
