"""The cells that repeat the double loop: on fewer rows or other columns, or with the targets permuted."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from statistics import fmean

import numpy as np

from doubleloop.arrays import Ints
from doubleloop.resampling.permutations import permuted
from doubleloop.resampling.spec import SplitSpec
from doubleloop.resampling.splits import Splits
from doubleloop.resampling.splitters import outer_splits
from doubleloop.stages.batches import Batch, Outcome
from doubleloop.tasks.aggregation import scored_positions
from doubleloop.tasks.metrics.base import Score
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.scoring import score_at
from doubleloop_worker.training.kept_work import KeptWork
from doubleloop_worker.training.loops import Loop, loop_of
from doubleloop_worker.training.messages import describe_error, naming_columns
from doubleloop_worker.training.workspace import Cells, Workspace

_MOST_KEPT_BYTES = 128 << 20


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
            loop = Loop(batch, details["method"]) if "method" in details else loop_of(batch)
            fit = loop.fit(space, details["split"], group.train, group.test, is_shrunk=details["is_shrunk"])
            score = _score(batch, space, [group.test], [fit.output])
            outcome = Outcome((score,), notes=naming_columns(fit.notes, space.problem))
        except Exception as error:
            outcome = Outcome(error=describe_error(error))
        yield (index, cell), outcome, True


def permuted_scores(batch: Batch, space: Workspace) -> Cells:
    """Each cell is the statistic of one permutation over some splits. A split that fails is left out, as ever."""
    loop = loop_of(batch)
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
    loop: Loop, space: Workspace, splits: Splits, chosen: list[int], notes: list[str]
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
