"""Fit each distinct prefix of steps once a fold, and score the features once for every number of them kept."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from doubleloop.arrays import Floats
from doubleloop.learners import catalogue
from doubleloop.learners.encoding import build_encoder
from doubleloop.learners.pipelines import build_step
from doubleloop.learners.recipes import Part, Recipe
from doubleloop.resampling.splits import digest
from doubleloop_worker.training.messages import noting
from doubleloop_worker.training.plain import Fold
from doubleloop_worker.training.shortcuts.interface import Prepared

# The training and test rows after a step, what it warned of, and the fitted step.
_Applied = tuple[Floats, Floats, tuple[str, ...], Any]


class Prefixes:
    """A fold's rows after each of the latest recipe's steps. Blocks come sorted by their steps, so that is enough."""

    def __init__(self, fold: Fold) -> None:
        self._fold = fold
        self._keys: list[str] = []
        self._chain: list[Prepared] = []

    def prepare(self, recipe: Recipe) -> Prepared:
        """The fold's rows after the recipe's steps, fitting only those that differ from the last recipe's."""
        if not self._chain:
            self._chain = [_encoded(self._fold)]
        for depth, (step, key) in enumerate(zip(recipe.steps, recipe.step_keys, strict=True)):
            if self._keys[depth : depth + 1] != [key]:
                del self._keys[depth:], self._chain[depth + 1 :]
                self._chain.append(_next(step, self._chain[depth]))
                self._keys.append(key)
        return self._chain[len(recipe.steps)]


def _encoded(fold: Fold) -> Prepared:
    key, matrix = (digest(fold.train, fold.test),) if fold.kept else None, fold.features.matrix
    raw = Prepared(fold, matrix[fold.train], matrix[fold.test], key=key)
    if (encoder := build_encoder(fold.features)) is None:
        return replace(raw, fitted=(None,))
    return _after(raw, "encoder", lambda: _applied(encoder, raw))


def _next(step: Part, before: Prepared) -> Prepared:
    learner = catalogue.steps()[step.name]

    def apply() -> _Applied:
        transformer = build_step(step, before.fold.problem, before.fold.seed)
        if learner.provider:
            # A plug-in may write into its input.
            return _applied(transformer, replace(before, train=before.train.copy(), test=before.test.copy()))
        if "score_func" not in step.params:
            return _applied(transformer, before)
        scores, notes = before.shared(step.params["score_func"], partial(_scored, transformer.score_func, before))
        return _applied(transformer.set_params(score_func=lambda *_: scores), before, *notes)

    return _after(before, None if learner.uses_targets else step.key(), apply)


def _scored(function: Callable[..., Any], data: Prepared) -> tuple[Any, list[str]]:
    with noting() as notes:
        return function(data.train, data.y), notes


def _applied(transformer: Any, before: Prepared, *earlier: str) -> _Applied:
    with noting() as notes:
        # As in a Pipeline: for some steps fit_transform rounds differently from fit and then transform.
        train = transformer.fit_transform(before.train, before.y)
        test = transformer.transform(before.test)
    return train, test, (*earlier, *notes), transformer


def _after(before: Prepared, name: str | None, apply: Callable[[], _Applied]) -> Prepared:
    """`name` is None for a step that looks at the targets."""
    train, test, notes, transformer = apply() if name is None else before.kept(name, apply)
    key = None if name is None or before.key is None else (*before.key, name)
    return Prepared(before.fold, train, test, (*before.notes, *notes), (*before.fitted, transformer), key)
