"""What a trainer has at hand while it computes a batch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from doubleloop.arrays import Ints
from doubleloop.learners.recipes import Recipe
from doubleloop.stages.batches import Batch, CellId, Outcome
from doubleloop.tasks import METRICS
from doubleloop.tasks.problem import Features, Problem
from doubleloop_worker.training.kept_work import KeptWork
from doubleloop_worker.training.plain import Fold
from doubleloop_worker.training.shortcuts import with_quick_fit

# Each cell of a batch in order, with its outcome and whether it ends a block.
Cells = Iterator[tuple[CellId, Outcome, bool]]


@dataclass(frozen=True)
class Workspace:
    """The data and the memory of a batch."""

    problem: Problem
    features: Features
    memory_bytes: int
    # A cell of many fits calls it after each, as the time limit is for one.
    alive: Callable[[], None] = lambda: None
    kept: KeptWork | None = None

    def fold(self, batch: Batch, train: Ints, test: Ints, *, outer: bool) -> Fold:
        """These rows, to be fitted for the batch's metrics."""
        # An origin's class comes from its rows' scores, and so does the end of a tied vote.
        needs_scores = bool(self.problem.aggregate) or any(METRICS[m].needs != "predictions" for m in batch.metrics)
        with_scores = needs_scores or keeps_outputs(batch)
        with_terms = batch.product == "predictions"
        return Fold(
            self.problem,
            self.features,
            train,
            test,
            batch.seed,
            outer,
            with_scores,
            self.memory_bytes,
            self.kept,
            with_terms,
        )


def keeps_outputs(batch: Batch) -> bool:
    """Whether the batch's cells store all that their models say of the test rows."""
    return batch.product in ("predictions", "out_of_fold")


def for_whole_model(batch: Batch, space: Workspace, recipe: Recipe) -> Recipe:
    """The recipe to fit where the model itself is needed: by the quickest way that the batch allows."""
    return with_quick_fit(recipe, space.problem.task) if batch.shortcuts else recipe


def needs_probabilities(metrics: Sequence[str]) -> bool:
    """Whether any of these metrics needs probabilities."""
    return any(METRICS[name].needs == "probabilities" for name in metrics)
