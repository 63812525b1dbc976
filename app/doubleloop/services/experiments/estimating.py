"""The work of a new experiment, in the form in which it is estimated."""

from collections.abc import Callable, Iterable

from doubleloop.costs.fits import Trainer
from doubleloop.costs.shape import Shape
from doubleloop.costs.tracks import FoldShares, TrackCosts
from doubleloop.methods.spec import Method
from doubleloop.services.estimates import TrackWork
from doubleloop.services.experiments.plans import PlannedEntry
from doubleloop.stages import OF_EXPERIMENT
from doubleloop.stages.track import Track


def work_of(
    name: str,
    entry: PlannedEntry,
    tracks: Iterable[Track],
    shape_for: Callable[[Method], Shape],
    trainer: Trainer,
    *,
    is_cautious: bool = False,
) -> list[TrackWork]:
    """The work of these tracks on the dataset of this name."""
    folds = _fold_shares(entry)
    work = []
    for track in tracks:
        costs = TrackCosts(track, shape_for, folds, trainer, is_cautious=is_cautious)
        work.append(TrackWork(name, [stage(track) for stage in OF_EXPERIMENT], costs))
    return work


def _fold_shares(entry: PlannedEntry) -> FoldShares:
    facts = entry.facts[len(entry.outer.chosen) // 2]
    if folds := entry.inner.built.get(facts.split):
        return FoldShares.of(folds, facts.train_rows)
    # The folds of a large plan are not made yet. Each of those trains on the rows that it does not test.
    spec = entry.inner.spec
    tested = spec.test_fraction or (spec.repeats or 1) / max(facts.folds, 2)
    return FoldShares(1 - tested, tested)
