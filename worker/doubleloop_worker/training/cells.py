"""Compute the cells of a batch, each kind of product in its own way."""

from collections.abc import Callable

from doubleloop.stages.batches import Batch, Product
from doubleloop.tasks.problem import Features, Problem
from doubleloop_worker.training.double_loop import permuted_scores, tuned_scores
from doubleloop_worker.training.importance import importances
from doubleloop_worker.training.instability import refitted_predictions
from doubleloop_worker.training.scored_fits import scored_fits
from doubleloop_worker.training.workspace import Cells, Workspace


def compute(
    batch: Batch, problem: Problem, features: Features, memory_bytes: int, alive: Callable[[], None] = lambda: None
) -> Cells:
    """Each cell in order, with its outcome and whether it ends a block."""
    return _PRODUCERS[batch.product](batch, Workspace(problem, features, memory_bytes, alive))


def _final_models(batch: Batch, space: Workspace) -> Cells:
    # Imported here, as skops takes a while and most trainers never need it.
    from doubleloop_worker.training.model_files import model_files

    return model_files(batch, space)


def _evaluations(batch: Batch, space: Workspace) -> Cells:
    # Imported here, as the statistics take a while and most trainers never need them.
    from doubleloop_worker.training.evaluation import evaluations

    return evaluations(batch, space)


_PRODUCERS: dict[Product, Callable[[Batch, Workspace], Cells]] = {
    "scores": scored_fits,
    "predictions": scored_fits,
    "out_of_fold": scored_fits,
    "model": _final_models,
    "importance": importances,
    "tuned_score": tuned_scores,
    "permuted_score": permuted_scores,
    "refitted_predictions": refitted_predictions,
    "evaluation": _evaluations,
}
