"""What a method usually chose over its splits, and how a combination's choices are summed up."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from doubleloop.rendering.typeset import in_words
from doubleloop.spec.base import Params
from doubleloop.tuning.edges import Edge


@dataclass(frozen=True)
class UsualChoice:
    """The usual parameters, how far the splits agree on them from 0 to 1, and that in words."""

    params: Params
    stability: float
    verdict: str
    edges: list[Edge] = field(default_factory=list)


def of_combination(choices: Sequence[Params]) -> UsualChoice:
    """The member that was chosen most often, or the mean weights, from what each split chose."""
    if "method" in choices[0]:
        counts = Counter(choice["method"] for choice in choices).most_common()
        favourite, times = counts[0]
        tally = in_words([f"{name} on {count}" for name, count in counts])
        return UsualChoice({"method": favourite}, times / len(choices), f"It chose {tally} of {len(choices)} splits.")
    names = list(choices[0]["weights"])
    weights = np.array([[choice["weights"][name] for name in names] for choice in choices])
    means = weights.mean(axis=0)
    # The share of a split's weight that lies where the mean weights put it.
    stability = float(np.minimum(weights, means).sum(axis=1).mean())
    shares = in_words([f"{mean:.2f} for {name}" for name, mean in zip(names, means, strict=True)])
    mean_weights = dict(zip(names, means.tolist(), strict=True))
    return UsualChoice({"weights": mean_weights}, min(stability, 1.0), f"The mean weights were {shares}.")
