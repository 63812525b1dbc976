"""What a fitted model loses on its test rows when some columns are shuffled among them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from doubleloop.arrays import Floats
from doubleloop.learners.recipes import Recipe, recipe_of
from doubleloop.stages.batches import Batch, FitGroup, Outcome
from doubleloop.tasks import METRICS
from doubleloop.tasks.aggregation import scored_positions
from doubleloop.tasks.metrics.base import Score
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.scoring import score_at
from doubleloop.tuning.combining import at_threshold, weighted_mean
from doubleloop_worker.training.loops import members_in
from doubleloop_worker.training.messages import describe_error, noting
from doubleloop_worker.training.plain import Fold, plain_model, row_output, scored_output
from doubleloop_worker.training.tracing import needed_columns, pipeline_in
from doubleloop_worker.training.workspace import Cells, Workspace, for_whole_model, needs_probabilities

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
                    shufflers = {index: _Shuffler(batch, space, group, cell)}
                outcome = Outcome(tuple(map(Score, shufflers[index].losses(group.details[cell]["sets"]))))
        except Exception as error:
            outcome = Outcome(error=describe_error(error))
        yield (index, cell), outcome, True


class _Model:
    """One pipeline, fitted on a split's training rows. `columns` are the places of its own in the batch's matrix."""

    def __init__(self, fold: Fold, recipe: Recipe, columns: Sequence[int], *, for_probabilities: bool) -> None:
        recipe = recipe.for_probabilities if for_probabilities and recipe.for_probabilities else recipe.for_classes
        self._fold = fold
        self._columns = columns
        self._model = plain_model(fold, recipe)
        needed = needed_columns(pipeline_in(self._model), recipe, fold.problem, fold.features)
        self.needed = {columns[place] for place in needed}

    def outputs(self, copies: Floats) -> list[Output]:
        """What is scored, for each of several copies of the test rows."""
        count, rows, width = copies.shape
        x = copies.reshape(count * rows, width)
        if len(self._columns) < width:
            x = x.take(self._columns, axis=1)
        output = row_output(self._fold, self._model, x)
        of_copies = (output.take(np.arange(rows) + index * rows) for index in range(count))
        return [scored_output(self._fold, self._model, of_copy) for of_copy in of_copies]


def _models(batch: Batch, space: Workspace, group: FitGroup, cell: int, *, averages: bool) -> Iterator[_Model]:
    """The split's winner; or for a combination, the winner of each member that it took."""
    for_probabilities = averages or needs_probabilities(batch.metrics)
    if "members" not in batch.options:
        fold = space.fold(batch, group.train, group.test, outer=True)
        recipe = for_whole_model(batch, space, group.recipes[cell])
        yield _Model(fold, recipe, range(len(space.problem.features)), for_probabilities=for_probabilities)
        return
    members = members_in(batch)
    for winner in group.details[cell]["winners"]:
        member = members[winner["name"]]
        fold = replace(member.space_in(space).fold(batch, group.train, group.test, outer=True), with_scores=True)
        recipe = recipe_of(member.method, winner["params"], space.problem.task, batch.seed)
        yield _Model(fold, for_whole_model(batch, space, recipe), member.columns, for_probabilities=for_probabilities)
        space.alive()


class _Shuffler:
    """One split's model. Every set of columns is shuffled in the same orders, so sets can be compared."""

    def __init__(self, batch: Batch, space: Workspace, group: FitGroup, cell: int) -> None:
        details = group.details[cell]
        averages = batch.options.get("averages", False)
        self._space = space
        self._metric = batch.metrics[0]
        self._x = space.features.matrix[group.test]
        self._models = list(_models(batch, space, group, cell, averages=averages))
        self._weights = [winner["weight"] for winner in details["winners"]] if averages else None
        self._threshold = details.get("threshold")
        self._needed = {place for model in self._models for place in model.needed}
        self._scored = scored_positions(space.problem, group.test)
        (self._unshuffled,) = self._scores_of(self._x[None])
        random = np.random.RandomState([batch.seed, details["split"], 2])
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
        step = max(_VALUES_AT_ONCE // self._x.size, 1)
        for start in range(0, len(cases), step):
            shuffles = cases[start : start + step]
            copies: Floats = np.tile(self._x, (len(shuffles), 1, 1))
            for copy, (columns, order) in zip(copies, shuffles, strict=True):
                copy[:, columns] = self._x[:, columns][order]
            yield from (score or 0.0 for score in self._scores_of(copies))

    def _scores_of(self, copies: Floats) -> list[float | None]:
        """The score on each of several copies of the test rows."""
        by_model = [model.outputs(copies) for model in self._models]
        self._space.alive()
        outputs = by_model[0]
        if self._weights:
            means = (weighted_mean(of_copy, self._weights) for of_copy in zip(*by_model, strict=True))
            outputs = [at_threshold(mean, self._threshold, self._space.problem) for mean in means]
        return [score_at(self._metric, self._space.problem, self._scored, output).value for output in outputs]
