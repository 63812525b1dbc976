"""The gap between two groups' figures, and its interval from theirs."""

import math

from doubleloop.inference.row_estimates import RowEstimate


def gap_between(group: RowEstimate, reference: RowEstimate) -> RowEstimate:
    """The group's figure less the reference's, by recovering the variances from the intervals (Zou and Donner, 2008).

    Each end takes the two half-widths that face it, so skewed intervals stay skewed. For two of Wilson's intervals this
    is Newcombe's. The groups are taken as independent, which errs on the wide side where they share origins.
    """
    if group.value is None or reference.value is None:
        return RowEstimate(None)
    gap = group.value - reference.value
    if group.low is None or group.high is None or reference.low is None or reference.high is None:
        return RowEstimate(gap)
    below = math.hypot(group.value - group.low, reference.high - reference.value)
    above = math.hypot(group.high - group.value, reference.value - reference.low)
    return RowEstimate(gap, low=gap - below, high=gap + above)
