"""Compute the cells of a job."""

from collections.abc import Iterator

from doubleloop.protocol.jobs import CellId, Job, Outcome
from doubleloop.protocol.problem import Features, Problem
from doubleloop.protocol.scoring import score
from doubleloop.spec.metrics import METRICS
from doubleloop_worker.training.messages import describe_error, noting
from doubleloop_worker.training.plain import Fold, fit_plainly


def compute(job: Job, problem: Problem, features: Features) -> Iterator[tuple[CellId, Outcome, bool]]:
    """Each cell in order, with its outcome and whether it ends a block."""
    with_scores = job.outer or any(METRICS[name].needs != "predictions" for name in job.metrics)
    for index, trial in enumerate(job.trials):
        fold = Fold(problem, features, trial.train, trial.test, job.seed, with_scores)
        truth = problem.y[trial.test]
        for block in trial.blocks:
            for cell in block:
                try:
                    with noting() as notes:
                        output = fit_plainly(fold, job.recipes[cell])
                    scores = tuple(score(metric, problem, truth, output) for metric in job.metrics)
                    outcome = Outcome(scores, None, tuple(notes), output.to_bytes() if job.outer else None)
                except Exception as error:
                    outcome = Outcome(error=describe_error(error))
                yield (index, cell), outcome, cell == block[-1]
