"""Compute the cells of a batch: by a shortcut where one applies, and otherwise by the plain fit."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from sklearn import config_context

from doubleloop.learners import catalogue
from doubleloop.learners.pipelines import build_estimator
from doubleloop.learners.recipes import Recipe
from doubleloop.stages.batches import Batch, CellId, Outcome
from doubleloop.tasks import METRICS
from doubleloop.tasks.aggregation import combined, scored_positions
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Features, Problem
from doubleloop.tasks.scoring import score
from doubleloop_worker.training.messages import describe_error, naming_columns, noting
from doubleloop_worker.training.plain import Fold, fit_plainly
from doubleloop_worker.training.shortcuts import shortcut_of
from doubleloop_worker.training.shortcuts.preprocessing import Prefixes

# An output, with what was warned of on the way to it.
_Noted = tuple[Output, tuple[str, ...]]


def compute(
    batch: Batch, problem: Problem, features: Features, memory_bytes: int
) -> Iterator[tuple[CellId, Outcome, bool]]:
    """Each cell in order, with its outcome and whether it ends a block."""
    return (_final_models if batch.product == "model" else _scored)(batch, problem, features, memory_bytes)


def _scored(
    batch: Batch, problem: Problem, features: Features, memory_bytes: int
) -> Iterator[tuple[CellId, Outcome, bool]]:
    is_kept = batch.product == "predictions"
    # An origin's class comes from its rows' scores, and so does the end of a tied vote.
    with_scores = (
        is_kept or bool(problem.aggregate) or any(METRICS[name].needs != "predictions" for name in batch.metrics)
    )
    with_probabilities = is_kept or any(METRICS[name].needs == "probabilities" for name in batch.metrics)
    for index, group in enumerate(batch.groups):
        fold = Fold(problem, features, group.train, group.test, batch.seed, is_kept, with_scores, memory_bytes)
        prefixes, truth = Prefixes(fold), problem.y[scored_positions(problem, group.test)]
        for block in group.blocks:
            shared = None
            # Whatever goes wrong in shared work, the plain fit decides whether the cell fails, and with what message.
            with suppress(Exception):
                shared = (
                    _share(prefixes, [group.recipes[cell].for_classes for cell in block]) if batch.shortcuts else None
                )
            for cell in block:
                try:
                    output, notes = _fit(fold, group.recipes[cell].for_classes, shared)
                    if with_probabilities and (beside := group.recipes[cell].for_probabilities):
                        calibrated, more = _fit(fold, beside, None)
                        output, notes = Output(output.predicted, output.ranking, calibrated.probability), notes + more
                    scores = tuple(score(metric, problem, truth, output) for metric in batch.metrics)
                    outcome = Outcome(
                        scores, None, naming_columns(notes, problem), output.to_bytes() if is_kept else None
                    )
                except Exception as error:
                    outcome = Outcome(error=describe_error(error))
                yield (index, cell), outcome, cell == block[-1]


def _final_models(batch: Batch, problem: Problem, features: Features, _: int) -> Iterator[tuple[CellId, Outcome, bool]]:
    # Imported here, as skops takes a while and most trainers never need it.
    from doubleloop_worker.training.final_model import fit_final

    for cell in batch.cells():
        try:
            with noting() as notes:
                file = fit_final(
                    batch.groups[cell[0]].recipes[cell[1]],
                    problem,
                    features,
                    batch.seed,
                    batch.options["missing_codes"],
                )
            yield cell, Outcome(notes=naming_columns(notes, problem), output=file), True
        except Exception as error:
            yield cell, Outcome(error=describe_error(error)), True


def _fit(fold: Fold, recipe: Recipe, shared: Callable[[Recipe], _Noted] | None) -> _Noted:
    if shared is not None:
        with suppress(Exception):
            return shared(recipe)
    with noting() as notes:
        output = fit_plainly(fold, recipe)
    return output, tuple(notes)


def _share(prefixes: Prefixes, recipes: Sequence[Recipe]) -> Callable[[Recipe], _Noted] | None:
    first = recipes[0]
    if first.calibration or first.threshold:
        return None  # They fit the steps again on folds of their own.
    data = prefixes.prepare(first)
    fold, built_in = data.fold, catalogue.estimators()[first.estimator.name].provider is None
    # The catalogue has checked the parameters, and the rows are checked once for the whole fold.
    checked = built_in and data.is_ordinary
    shortcut, answer = shortcut_of(first.estimator.name), None
    with noting() as shared_notes, config_context(assume_finite=checked, skip_parameter_validation=checked):
        if shortcut and checked and not fold.problem.task.has_several_targets and not first.scale_target:
            answer = shortcut(data, recipes)

    def fit(recipe: Recipe) -> _Noted:
        with noting() as notes, config_context(assume_finite=checked, skip_parameter_validation=checked):
            if answer is None or (output := answer(recipe)) is None:
                # A plug-in may write into its input.
                train, test = (data.train, data.test) if built_in else (data.train.copy(), data.test.copy())
                model = build_estimator(recipe, fold.problem, data.y).fit(train, data.y)
                output = fold.problem.task.output_of(model, test, fold.problem, with_scores=fold.with_scores)
        return combined(fold.problem, fold.test, output), (*data.notes, *shared_notes, *notes)

    return fit
