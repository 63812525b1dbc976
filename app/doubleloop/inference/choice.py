"""The rule that recommends one method, and what its choice is worth where the test rows cannot reach it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doubleloop.arrays import Bools, Floats

# A method this far behind the best is about as good. For a loss, it is a share of the best.
_ALWAYS_AS_GOOD = 0.01
# One standard error behind is about as good too, but never more than this: few rows must not excuse a poor method.
_NEVER_AS_GOOD = 0.02


@dataclass(frozen=True)
class Rule:
    """Choose the simplest of the methods that are about as good as the best."""

    is_loss: bool
    complexities: Sequence[int]
    # The standard error of each method's difference from the leader.
    errors: Sequence[float]

    def about_as_good(self, scores: Floats) -> Bools:
        """Whether each method is about as good as the best, which is itself among them."""
        best = scores.min() if self.is_loss else scores.max()
        unit = abs(best) if self.is_loss else 1
        margins = np.clip(self.errors, _ALWAYS_AS_GOOD * unit, _NEVER_AS_GOOD * unit)
        return np.asarray(np.abs(scores - best) <= margins)

    def choose(self, scores: Floats) -> int:
        """The position of the recommended method. Among equally simple ones it is the best, and then the first."""
        losses = scores if self.is_loss else -scores
        candidates = np.flatnonzero(self.about_as_good(scores)).tolist()
        return int(min(candidates, key=lambda method: (self.complexities[method], losses[method])))


def worth_by_resampling(rule: Rule, scores: Floats, noise: Floats) -> float:
    """What the rule's choice scores on new data. `noise` is resamples by methods: how far each moves their scores.

    Each resample chooses on the scores plus its noise, and judges on the scores less it, which are independent of
    those (data fission: Leiner et al., 2023). It takes the place of the out-of-bag rows of Tsamardinos, Greasidou and
    Borboudakis (2018), which leave a part of the bias, as they trained the models that the other rows chose.
    """
    judged = []
    # With both signs, the noise itself cancels exactly.
    for shift in np.concatenate([noise, -noise]):
        chosen = rule.choose(scores + shift)
        judged.append(scores[chosen] - shift[chosen])
    return float(np.mean(judged))
