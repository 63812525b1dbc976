"""The cells that repeat the double loop: on fewer rows or other columns, or with the targets permuted."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from statistics import fmean
from typing import Any

import numpy as np

from doubleloop.arrays import Ints
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.resampling.permutations import permuted
from doubleloop.resampling.spec import SplitSpec, dump, load
from doubleloop.resampling.splits import SplitFacts, Splits
from doubleloop.resampling.splitters import inner_folds, outer_splits
from doubleloop.stages.batches import Batch, Outcome
from doubleloop.stages.track import Track
from doubleloop.tasks.aggregation import scored_positions
from doubleloop.tasks.metrics.base import Score
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.scoring import score_at
from doubleloop_worker.training.fitting import Fit, Fitter
from doubleloop_worker.training.kept_work import KeptWork
from doubleloop_worker.training.messages import describe_error, naming_columns
from doubleloop_worker.training.search import search
from doubleloop_worker.training.workspace import Cells, Workspace, needs_probabilities

_MOST_KEPT_BYTES = 128 << 20


class _Loop:
    """One method, which can be tuned and fitted on any split."""

    def __init__(self, batch: Batch, method: dict[str, Any]) -> None:
        self._batch = batch
        self._method = ResolvedMethod.model_validate(method | {"name": "method"})
        self._inner = SplitSpec(**batch.options["inner"])
        self._tracks: dict[SplitFacts, Track] = {}

    def fit(self, space: Workspace, split: int, train: Ints, test: Ints, *, is_shrunk: bool = False) -> Fit:
        """The winner of a search on the training rows, fitted on them all."""
        batch = self._batch
        problem = space.problem
        folds = Splits.of([])
        if self._method.tuner():
            training = problem.subset(train)
            inner = load(self._inner)
            if is_shrunk:
                inner = inner.for_fewer_rows(training)
            inner.check_feasible(training, batch.table, "The training set")
            folds = inner_folds(training, dump(inner), batch.seed, split, batch.table)
        # Tracks are kept, as each works out its recipes only once.
        facts = SplitFacts(split, 0, 0, split, len(folds))
        if facts not in self._tracks:
            self._tracks[facts] = Track(self._method, problem.task, [batch.options["tuned_on"]], batch.seed, [facts])
        recipe = search(self._tracks[facts], (train, test), folds, space, shortcuts=batch.shortcuts)
        fold = space.fold(batch, train, test, outer=True)
        fitter = Fitter(fold, shortcuts=batch.shortcuts, with_probabilities=needs_probabilities(batch.metrics))
        fit_recipe = fitter.block([recipe])
        winner_fit = fit_recipe(recipe)
        space.alive()
        return winner_fit


def _score(batch: Batch, space: Workspace, tested: list[Ints], outputs: list[Output]) -> Score:
    scored = np.concatenate([scored_positions(space.problem, test) for test in tested])
    return Score(score_at(batch.metrics[0], space.problem, scored, Output.joining(outputs)).value)


def tuned_scores(batch: Batch, whole: Workspace) -> Cells:
    """Each cell is one split's score. Its details may give it other columns and another method."""
    for index, cell in batch.cells():
        group = batch.groups[index]
        space = whole
        details = group.details[cell]
        if columns := details.get("columns"):
            problem = replace(
                whole.problem, features=[whole.problem.columns[i] for i in columns], confounds=frozenset()
            )
            space = replace(whole, problem=problem, features=whole.features.only(columns))
        try:
            loop = _Loop(batch, details.get("method", batch.options["method"]))
            fit = loop.fit(space, details["split"], group.train, group.test, is_shrunk=details["is_shrunk"])
            score = _score(batch, space, [group.test], [fit.output])
            outcome = Outcome((score,), notes=naming_columns(fit.notes, space.problem))
        except Exception as error:
            outcome = Outcome(error=describe_error(error))
        yield (index, cell), outcome, True


def permuted_scores(batch: Batch, space: Workspace) -> Cells:
    """Each cell is the statistic of one permutation over some splits. A split that fails is left out, as ever."""
    loop = _Loop(batch, batch.options["method"])
    outer = SplitSpec(**batch.options["outer"])
    kept = KeptWork(min(space.memory_bytes // 8, _MOST_KEPT_BYTES))

    @lru_cache(maxsize=1)
    def permutation(number: int) -> tuple[Workspace, Splits]:
        problem = permuted(space.problem, batch.options["scheme"], batch.seed, number)
        return replace(space, problem=problem, kept=kept), outer_splits(problem, outer, batch.seed, batch.table)

    for index, cell in batch.cells():
        details = batch.groups[index].details[cell]
        notes: list[str] = []
        try:
            permuted_space, splits = permutation(details["permutation"])
            tested = list(_tested(loop, permuted_space, splits, details["splits"], notes))
            if batch.options["statistic"] == "pooled" and tested:
                statistic = _score(
                    batch, permuted_space, [test for test, _ in tested], [output for _, output in tested]
                )
            else:
                values = [_score(batch, permuted_space, [test], [output]).value for test, output in tested]
                defined = [value for value in values if value is not None]
                statistic = Score(fmean(defined) if defined else None)
            outcome = Outcome((statistic,), notes=naming_columns(notes, permuted_space.problem)[:5])
        except Exception as error:
            outcome = Outcome(error=describe_error(error))
        yield (index, cell), outcome, True


def _tested(
    loop: _Loop, space: Workspace, splits: Splits, chosen: list[int], notes: list[str]
) -> Iterator[tuple[Ints, Output]]:
    """The test rows and the output of each chosen split that can be fitted. Warnings and failures go to `notes`."""
    for split in chosen:
        train, test = splits[split]
        try:
            fit = loop.fit(space, split, train, test)
        except Exception as error:
            notes.append(f"A split failed, and is left out of its permutation. {describe_error(error)[:200]}")
        else:
            notes += fit.notes
            yield test, fit.output
