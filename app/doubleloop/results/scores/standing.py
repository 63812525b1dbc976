"""Which methods on one dataset may be named as the best, and why the others may not."""

from collections.abc import Mapping

from doubleloop.experiment.entry import Entry
from doubleloop.learners.catalogue import is_baseline
from doubleloop.results.view import TrackView, View

# Balanced accuracy must exceed a half by this much, and by this share of what the best method's does.
_LEAST_GAIN = 0.025
_LEAST_SHARE_OF_GAIN = 0.5


def dummies_of(entry: Entry) -> set[int]:
    """The positions of the methods that ignore the features."""
    return {position for position, method in enumerate(entry.methods) if is_baseline(method)}


def lacking_splits(entry: Entry, splits: Mapping[int, int]) -> set[int]:
    """The methods that have fewer splits than another, which may be the easy ones. `splits` counts each method's."""
    real = [count for method, count in splits.items() if not is_baseline(entry.methods[method])]
    return {method for method, count in splits.items() if count < max(real, default=0)}


def lopsided(view: View, entry: Entry, metric: str) -> set[int]:
    """The methods whose score in a one-sided metric, such as sensitivity, comes from neglecting the other side."""
    if not entry.task.metrics[metric].is_one_sided or not entry.problem.is_binary:
        return set()

    def find() -> set[int]:
        gains = {}
        for method in range(len(entry.methods)):
            balanced = view.pool(TrackView(entry, method)).score("balanced_accuracy").value
            if balanced is not None:
                gains[method] = balanced - 0.5
        least = max(_LEAST_GAIN, _LEAST_SHARE_OF_GAIN * max(gains.values(), default=0))
        return {method for method, gain in gains.items() if gain < least}

    return view.source.remembered(("lopsided", entry.index), find)
