"""Whether two methods' fitted models differed at the origins that were tested, from paired rows."""

import math
from collections.abc import Mapping
from statistics import fmean

from doubleloop.abandonment import stop_if_abandoned
from doubleloop.inference.comparing import gap
from doubleloop.inference.estimates import Estimate
from doubleloop.inference.pooling import Pool
from doubleloop.inference.row_estimates import paired_error

# docs/evidence.md has the simulation.
_MAY_NOT_COVER = "The interval may cover under 95%: in a simulation it covered 90 to 93%."


def difference_at_origins(a: Mapping[int, Pool], b: Mapping[int, Pool], metric: str) -> tuple[Estimate, int]:
    """The mean over the origins of a's score less b's, and how many origins have one. The pools are by origin."""
    stop_if_abandoned()
    differences = []
    errors = []
    for origin in sorted(a.keys() & b.keys()):
        one = a[origin].shared_with(b[origin])
        other = b[origin].shared_with(a[origin])
        first = one.score(metric).value
        second = other.score(metric).value
        if first is None or second is None:
            continue
        if (error := paired_error(one, other, metric)) is not None:
            differences.append(gap(first, second))
            errors.append(error)
    count = len(differences)
    if count == 0:
        return Estimate(reason=f"No origin has {metric} for both."), 0
    mean = fmean(differences)
    error = math.hypot(*errors) / count
    if error <= 1e-12 * max(abs(mean), 1e-3):
        return Estimate(mean, reason="The difference is the same in every row, so it has no standard error."), count
    return Estimate(mean, standard_error=error, degrees_of_freedom=math.inf, reason=_MAY_NOT_COVER), count
