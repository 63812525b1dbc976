"""What a fitted model loses on its test rows when some columns are shuffled among them."""

from collections.abc import Iterator
from statistics import fmean

import numpy as np

from doubleloop.arrays import Floats
from doubleloop.learners.recipes import Recipe
from doubleloop.stages.batches import Batch, FitGroup, Outcome
from doubleloop.tasks import METRICS
from doubleloop.tasks.aggregation import scored_positions
from doubleloop.tasks.metrics.base import Score
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.scoring import score_at
from doubleloop_worker.training.messages import describe_error, noting
from doubleloop_worker.training.plain import plain_model, row_output, scored_output
from doubleloop_worker.training.tracing import needed_columns, pipeline_in
from doubleloop_worker.training.workspace import Cells, Workspace, needs_probabilities

# Shuffled copies are predicted together, as a call costs far more than a few rows do.
_VALUES_AT_ONCE = 2_000_000


def importances(batch: Batch, space: Workspace) -> Cells:
    """Each cell has a value for each of its sets of columns: above 0 where the model needs them."""
    shufflers: dict[int, _Shuffler] = {}
    for index, cell in batch.cells():
        group = batch.groups[index]
        try:
            with noting():
                if index not in shufflers:
                    shufflers = {
                        index: _Shuffler(batch, space, group, group.recipes[cell], group.details[cell]["split"])
                    }
                outcome = Outcome(tuple(map(Score, shufflers[index].losses(group.details[cell]["sets"]))))
        except Exception as error:
            outcome = Outcome(error=describe_error(error))
        yield (index, cell), outcome, True


class _Shuffler:
    """One split's model. Every set of columns is shuffled in the same orders, so sets can be compared."""

    def __init__(self, batch: Batch, space: Workspace, group: FitGroup, recipe: Recipe, split: int) -> None:
        if needs_probabilities(batch.metrics) and recipe.for_probabilities:
            recipe = recipe.for_probabilities
        else:
            recipe = recipe.for_classes
        self._space = space
        self._metric = batch.metrics[0]
        self._x = space.features.matrix[group.test]
        self._fold = space.fold(batch, group.train, group.test, outer=True)
        self._model = plain_model(self._fold, recipe)
        self._needed = needed_columns(pipeline_in(self._model), recipe, space.problem, space.features)
        self._scored = scored_positions(space.problem, group.test)
        self._unshuffled = self._score(row_output(self._fold, self._model, self._x))
        random = np.random.RandomState([batch.seed, split, 2])
        self._orders = [random.permutation(len(group.test)) for _ in range(batch.options["repeats"])]

    def losses(self, sets: list[list[int]]) -> list[float | None]:
        """For each set, the mean loss over the orders. All are None if the metric is undefined on these rows."""
        if (unshuffled := self._unshuffled) is None:
            return [None] * len(sets)
        used = [index for index, columns in enumerate(sets) if self._needed.intersection(columns)]
        scores = self._scores([sets[index] for index in used])
        losses: list[float | None] = [0.0] * len(sets)
        for index in used:
            change = fmean([next(scores) - unshuffled for _ in self._orders])
            losses[index] = change if METRICS[self._metric].loss else 0.0 - change
        return losses

    def _scores(self, sets: list[list[int]]) -> Iterator[float]:
        """The score after each shuffle: for the first set in every order, then for the second, and so on."""
        cases = [(columns, order) for columns in sets for order in self._orders]
        rows = len(self._x)
        step = max(_VALUES_AT_ONCE // self._x.size, 1)
        for start in range(0, len(cases), step):
            shuffles = cases[start : start + step]
            copies: Floats = np.tile(self._x, (len(shuffles), 1, 1))
            for copy, (columns, order) in zip(copies, shuffles, strict=True):
                copy[:, columns] = self._x[:, columns][order]
            output = row_output(self._fold, self._model, copies.reshape(len(shuffles) * rows, -1))
            self._space.alive()
            for index in range(len(shuffles)):
                of_copy = output.take(np.arange(rows) + index * rows)
                yield self._score(of_copy) or 0.0

    def _score(self, of_rows: Output) -> float | None:
        output = scored_output(self._fold, self._model, of_rows)
        return score_at(self._metric, self._space.problem, self._scored, output).value
