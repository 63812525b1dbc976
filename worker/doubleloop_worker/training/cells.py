"""Compute the cells of a batch, each kind of product in its own way."""

from collections.abc import Callable

from doubleloop.stages.batches import Batch, Outcome, Product
from doubleloop.tasks.problem import Features, Problem
from doubleloop_worker.training.double_loop import permuted_scores, tuned_scores
from doubleloop_worker.training.evaluation import evaluations
from doubleloop_worker.training.importance import importances
from doubleloop_worker.training.messages import describe_error, naming_columns, noting
from doubleloop_worker.training.scored_fits import scored_fits
from doubleloop_worker.training.workspace import Cells, Workspace


def compute(
    batch: Batch, problem: Problem, features: Features, memory_bytes: int, alive: Callable[[], None] = lambda: None
) -> Cells:
    """Each cell in order, with its outcome and whether it ends a block."""
    return _PRODUCERS[batch.product](batch, Workspace(problem, features, memory_bytes, alive))


def _final_models(batch: Batch, space: Workspace) -> Cells:
    # Imported here, as skops takes a while and most trainers never need it.
    from doubleloop_worker.training.final_model import fit_final

    for index, cell in batch.cells():
        try:
            with noting() as notes:
                recipe = batch.groups[index].recipes[cell]
                codes = batch.options["missing_codes"]
                file, terms = fit_final(recipe, space.problem, space.features, batch.seed, codes)
            outcome = Outcome(notes=naming_columns(notes, space.problem), output=file, terms=terms.to_bytes())
        except Exception as error:
            outcome = Outcome(error=describe_error(error))
        yield (index, cell), outcome, True


_PRODUCERS: dict[Product, Callable[[Batch, Workspace], Cells]] = {
    "scores": scored_fits,
    "predictions": scored_fits,
    "model": _final_models,
    "importance": importances,
    "tuned_score": tuned_scores,
    "permuted_score": permuted_scores,
    "evaluation": evaluations,
}
