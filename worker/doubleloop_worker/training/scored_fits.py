"""The cells of the inner and the outer loop: one fit each, with its scores."""

from doubleloop.stages.batches import MOST_SPARE_BYTES, Batch, Outcome
from doubleloop.tasks.aggregation import scored_positions
from doubleloop.tasks.scoring import score_at
from doubleloop_worker.training.fitting import Fitter
from doubleloop_worker.training.messages import describe_error, naming_columns
from doubleloop_worker.training.tracing import kept_terms
from doubleloop_worker.training.workspace import Cells, Workspace, keeps_outputs, needs_probabilities


def scored_fits(batch: Batch, space: Workspace) -> Cells:
    """Fit and score each cell of the batch. An outer cell keeps its predictions and its terms too."""
    problem = space.problem
    is_outer = keeps_outputs(batch)
    with_probabilities = is_outer or needs_probabilities(batch.metrics)
    has_spares = batch.wants_spare_outputs and batch.shortcuts
    spare_bytes = 0
    for index, group in enumerate(batch.groups):
        fold = space.fold(batch, group.train, group.test, outer=is_outer or has_spares)
        fitter = Fitter(fold, shortcuts=batch.shortcuts, with_probabilities=with_probabilities, alive=space.alive)
        scored = scored_positions(problem, group.test)
        for block in group.blocks:
            fit = fitter.block([group.recipes[cell] for cell in block])
            for cell in block:
                try:
                    fitted = fit(group.recipes[cell])
                    output = None
                    terms = None
                    spare = None
                    scores = tuple(score_at(metric, problem, scored, fitted.output) for metric in batch.metrics)
                    if is_outer:
                        output = fitted.output.to_bytes()
                    if fold.needs_model:
                        terms = kept_terms(fitted.parts, group.recipes[cell], problem, space.features).to_bytes()
                    if has_spares and spare_bytes + fitted.output.nbytes <= MOST_SPARE_BYTES:
                        spare = fitted.output
                        spare_bytes += spare.nbytes
                    outcome = Outcome(scores, None, naming_columns(fitted.notes, problem), output, terms, spare=spare)
                except Exception as error:
                    outcome = Outcome(error=describe_error(error))
                yield (index, cell), outcome, cell == block[-1]
