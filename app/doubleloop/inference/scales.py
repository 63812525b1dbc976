"""Scales on which a bounded quantity is unbounded, so that an interval made there stays within its range."""

import math
from dataclasses import dataclass

from scipy import special, stats

Ends = tuple[float, float] | tuple[None, None]
NO_ENDS: Ends = None, None
Z = float(stats.norm.ppf(0.975))


def t_quantile(degrees_of_freedom: float) -> float:
    """How many standard errors a 95% interval reaches to each side."""
    return float(special.stdtrit(degrees_of_freedom, 0.975))


@dataclass(frozen=True)
class Scale:
    """The logit between two bounds, or the logarithm of the distance from one."""

    low: float = -math.inf
    high: float = math.inf

    def holds(self, value: float) -> bool:
        """Whether the value lies strictly between the bounds, and so has a place on the scale."""
        # A perfect AUC can miss 1 by rounding. A loss may have any units, so there only 0 is 0.
        margin = 0 if math.isinf(self.high - self.low) else 1e-12
        return self.low + margin < value < self.high - margin

    def to(self, value: float) -> float:
        """The place of a value on the scale."""
        if math.isinf(self.low):
            return value if math.isinf(self.high) else -math.log(self.high - value)
        return math.log((value - self.low) / (1 if math.isinf(self.high) else self.high - value))

    def back(self, place: float) -> float:
        """The value at a place on the scale."""
        if math.isinf(self.low):
            return place if math.isinf(self.high) else self.high - math.exp(min(-place, 700))
        if math.isinf(self.high):
            return self.low + math.exp(min(place, 700))
        return self.low + (self.high - self.low) * float(special.expit(place))

    def slope(self, value: float) -> float:
        """What a standard error at this value is multiplied by on the scale: the delta method."""
        return 1 / (value - self.low) + 1 / (self.high - value) or 1.0

    def interval(self, value: float, half_width: float) -> Ends:
        """The interval `value` plus and minus `half_width`, carried over to the scale and back."""
        if not self.holds(value):
            return NO_ENDS
        place = self.to(value)
        half = half_width * self.slope(value)
        return self.back(place - half), self.back(place + half)

    def difference_interval(self, difference: float, half_width: float) -> tuple[float, float]:
        """The interval of a difference of two such quantities. It holds 0 exactly when the plain interval does."""
        width = self.high - self.low
        ends = (difference - half_width, difference + half_width)
        if max(map(abs, ends)) <= width:
            return ends
        # Fisher's z, with the secant through 0 in place of the tangent, so that the interval agrees with the test.
        share = min(abs(difference) / width, 1 - 1e-15)
        stretch = math.atanh(share) / share if share else 1
        low, high = (width * math.tanh(end / width * stretch) for end in ends)
        # Near a bound, that would also draw in the end that faces 0, and claim more than the test does.
        low = min(low, ends[0]) if ends[0] > 0 else low
        high = max(high, ends[1]) if ends[1] < 0 else high
        return min(low, difference), max(high, difference)


UNBOUNDED = Scale()


def wilson(share: float, trials: float) -> tuple[float, float]:
    """Wilson's 95% interval of a proportion."""
    weight = Z**2 / trials
    centre = (share + weight / 2) / (1 + weight)
    half = math.sqrt(share * (1 - share) * weight + weight**2 / 4) / (1 + weight)
    return 0.0 if share == 0 else centre - half, 1.0 if share == 1 else centre + half
