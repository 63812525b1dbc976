"""How sure a mean over overlapping splits is: Nadeau and Bengio's corrected variance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doubleloop.inference.scales import NO_ENDS, UNBOUNDED, Ends, Scale, t_quantile
from doubleloop.resampling.base import Resampling
from doubleloop.resampling.splits import SplitFacts


@dataclass(frozen=True)
class Estimate:
    """A mean over splits, and how sure it is."""

    mean: float | None = None
    sd: float | None = None
    standard_error: float | None = None
    degrees_of_freedom: float = 0
    distinct_splits: int = 0
    # Why something above is None.
    reason: str | None = None

    def interval(self, scale: Scale = UNBOUNDED) -> Ends:
        """The ends of a score's 95% interval, or None for both."""
        if self.mean is None or self.standard_error is None:
            return NO_ENDS
        return scale.interval(self.mean, t_quantile(self.degrees_of_freedom) * self.standard_error)

    def difference_interval(self, scale: Scale) -> Ends:
        """The ends of the 95% interval of a difference of two scores on this scale, or None for both."""
        if self.mean is None or self.standard_error is None:
            return NO_ENDS
        return scale.difference_interval(self.mean, t_quantile(self.degrees_of_freedom) * self.standard_error)


def estimate(values: Sequence[float], splits: Sequence[SplitFacts], origins: int | None, outer: Resampling) -> Estimate:
    """The mean of a score, or of a paired difference, over these splits of `outer`, with its standard error."""
    if not values:
        return Estimate(reason="No split has a score.")
    mean = float(np.mean(values))
    distinct = len({facts.same_as for facts in splits})
    sd = float(np.std(values, ddof=1)) if len(values) > 1 else None
    if outer.why_no_interval:
        return Estimate(mean, sd, distinct_splits=distinct, reason=outer.why_no_interval)
    if sd is None or distinct < 2:
        return Estimate(mean, sd, distinct_splits=distinct, reason="One distinct split shows no spread.")
    degrees_of_freedom = min(distinct, origins or distinct) - 1
    # Equal differences can differ in their last bits, and that noise would pass for certainty.
    if sd <= 1e-12 * float(np.max(np.abs(values))):
        reason = "Every split gives the same value, so there is no variance to make an interval from."
        return Estimate(mean, 0.0, None, degrees_of_freedom, distinct, reason)
    ratio = outer.variance_ratio(splits)
    return Estimate(mean, sd, sd * math.sqrt(1 / distinct + ratio), degrees_of_freedom, distinct)
