"""Fit each distinct prefix of steps once a fold."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from doubleloop.arrays import Floats
from doubleloop.learners import catalogue
from doubleloop.learners.encoding import build_encoder
from doubleloop.learners.pipelines import build_step, passes_kept_by
from doubleloop.learners.recipes import Part, Recipe
from doubleloop.portable.keeping import BesideKept, without_kept
from doubleloop.portable.pipeline import fit_encoder, fit_step, with_keep
from doubleloop.portable.rows import Rows
from doubleloop.resampling.splits import digest
from doubleloop_worker.training.kept_work import bytes_in
from doubleloop_worker.training.messages import noting
from doubleloop_worker.training.plain import Fold
from doubleloop_worker.training.shortcuts import shortcut_of
from doubleloop_worker.training.shortcuts.encoding import BareEncoder, suits_bare_encoder
from doubleloop_worker.training.shortcuts.interface import Prepared, StepShortcut

# The training and test rows after a step, what it warned of, and the fitted step.
_Applied = tuple[Rows, Floats, tuple[str, ...], Any]


class Prefixes:
    """A fold's rows after each of the latest recipe's steps. Blocks come sorted by their steps, so that is enough."""

    def __init__(self, fold: Fold) -> None:
        self._fold = fold
        self._keys: list[str] = []
        self._chain: list[Prepared] = []

    def prepare(self, recipe: Recipe) -> Prepared:
        """The fold's rows after the recipe's steps, fitting only those that differ from the last recipe's."""
        if not self._chain:
            self._chain = [_encoded(recipe, self._fold)]
        for depth, (step, key) in enumerate(zip(recipe.steps, recipe.step_keys, strict=True)):
            if self._keys[depth : depth + 1] != [key]:
                del self._keys[depth:], self._chain[depth + 1 :]
                self._chain.append(_next(step, self._chain[depth]))
                self._keys.append(key)
        return self._chain[len(recipe.steps)]

    def held_bytes(self) -> int:
        """The size of the rows that it holds."""
        return sum(bytes_in((data.rows, data.test)) for data in self._chain)


def _encoded(recipe: Recipe, fold: Fold) -> Prepared:
    key = (digest(fold.train, fold.test),) if fold.kept else None
    matrix = fold.features.matrix
    training = fold.training
    rows = Rows(matrix[fold.train], training.task.for_fitting(training.y), training.weights, training.groups)
    raw = Prepared(fold, with_keep(rows, fold.problem.places_of_keep), matrix[fold.test], key=key)
    if suits_bare_encoder(recipe, fold.features, raw.train, raw.test):
        return _after(raw, "encoder", lambda: _barely_encoded(raw))
    if (encoder := build_encoder(recipe, fold.features, fold.seed)) is None:
        return replace(raw, fitted=(None,))
    return _after(raw, "encoder", lambda: _applied(fit_encoder, encoder, raw))


def _barely_encoded(raw: Prepared) -> _Applied:
    encoder = BareEncoder(raw.train, raw.fold.features)
    return encoder.encoded(raw.rows), encoder.transform(raw.test), (), encoder


def _next(step: Part, before: Prepared) -> Prepared:
    learner = catalogue.steps()[step.name]
    shortcut: StepShortcut | None = shortcut_of(learner)

    def apply() -> _Applied:
        transformer = build_step(step, before.fold.problem, before.fold.seed)
        is_passed_by = passes_kept_by(step, before.fold.problem)
        seen = before.shared("without kept", lambda: _without_kept(before)) if is_passed_by else before
        transformer, notes = shortcut(seen, step, transformer) if shortcut and seen.train.size else (transformer, ())
        transformer = BesideKept(transformer) if is_passed_by else transformer
        return _applied(fit_step, transformer, before.copied() if learner.provider else before, *notes)

    return _after(before, None if learner.uses_targets else step.key(), apply)


def _without_kept(data: Prepared) -> Prepared:
    assert data.rows.keep is not None
    return Prepared(data.fold, without_kept(data.rows), data.test[:, ~data.rows.keep])


def _applied(fit: Callable[[Any, Rows], tuple[Any, Rows]], step: Any, before: Prepared, *earlier: str) -> _Applied:
    with noting() as notes:
        fitted, rows = fit(step, before.rows)
        test = fitted.transform(before.test)
    return rows, test, (*earlier, *notes), fitted


def _after(before: Prepared, name: str | None, apply: Callable[[], _Applied]) -> Prepared:
    """The rows after one more step. Its work is kept under `name`, which is None if it looks at the targets."""
    rows, test, notes, fitted = apply() if name is None else before.kept(name, apply)
    if name is not None:
        # Rows that were kept have another permutation's targets.
        rows = replace(before.rows, x=rows.x, categories=rows.categories, keep=rows.keep)
    key = None if name is None or before.key is None else (*before.key, name)
    return Prepared(before.fold, rows, test, (*before.notes, *notes), (*before.fitted, fitted), key)
