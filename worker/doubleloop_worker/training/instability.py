"""The cells that tune and fit a method on a bootstrap sample, and predict every row."""

from dataclasses import replace

import numpy as np

from doubleloop.arrays import Ints
from doubleloop.data.table import Coded
from doubleloop.resampling.bootstrap import folds_of_copies
from doubleloop.stages.batches import Batch, Outcome
from doubleloop.tasks.metrics.base import Score
from doubleloop_worker.training.fitting import Fit
from doubleloop_worker.training.loops import Loop, loop_of
from doubleloop_worker.training.messages import describe_error, naming_columns
from doubleloop_worker.training.workspace import Cells, Workspace

# A final model's folds are those of this split.
_SPLIT = 0


def refitted_predictions(batch: Batch, space: Workspace) -> Cells:
    """Each cell holds a value for each scored position: its risk of one class, or its predicted number."""
    loop = loop_of(batch)
    code = batch.options["class_code"]
    for index, cell in batch.cells():
        group = batch.groups[index]
        try:
            if group.details[cell]["resample"]:
                fit = _on_sample(loop, space, group.train)
            else:
                folds = loop.needed_folds(space, _SPLIT, group.train)
                fit = loop.fit_on_folds(space, _SPLIT, group.train, group.test, folds, in_full=True)
            values = fit.output.predicted
            if code is not None:
                if fit.output.probability is None:
                    raise ValueError("The model that was chosen here gives no probabilities.")
                values = fit.output.probability[:, code]
            outcome = Outcome(tuple(map(Score, values.tolist())), notes=naming_columns(fit.notes, space.problem))
        except Exception as error:
            outcome = Outcome(error=describe_error(error))
        yield (index, cell), outcome, True


def _on_sample(loop: Loop, whole: Workspace, sample: Ints) -> Fit:
    """A row that was tuned on its own copy would favour the candidates that overfit, so copies stay together."""
    distinct, original = np.unique(sample, return_inverse=True)
    folds = folds_of_copies(loop.needed_folds(whole, _SPLIT, distinct, is_shrunk=True), original)
    # The sample comes first, and then every row, to be predicted.
    positions = np.concatenate([sample, np.arange(len(whole.problem.y))])
    problem = whole.problem.subset(positions)
    if problem.origins is None:
        # A calibration, a threshold and early stopping divide the rows too, and keep an origin whole.
        problem = replace(problem, origins=Coded(positions, list(map(str, range(len(whole.problem.y))))))
    space = replace(whole, problem=problem, features=replace(whole.features, matrix=whole.features.matrix[positions]))
    train, test = np.split(np.arange(len(positions)), [len(sample)])
    return loop.fit_on_folds(space, _SPLIT, train, test, folds, in_full=True)
