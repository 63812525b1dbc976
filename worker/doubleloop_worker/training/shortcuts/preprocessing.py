"""Fit each distinct prefix of steps once a fold, and score the features once for every number of them kept."""

from typing import Any

from doubleloop.learners import catalogue
from doubleloop.learners.pipelines import build_encoder, build_step
from doubleloop.learners.recipes import Part, Recipe
from doubleloop_worker.training.messages import noting
from doubleloop_worker.training.plain import Fold
from doubleloop_worker.training.shortcuts.interface import Prepared


class Prefixes:
    """A fold's rows after each of the latest recipe's steps. Blocks come sorted by their steps, so that is enough."""

    def __init__(self, fold: Fold) -> None:
        self._fold = fold
        self._keys: list[str] = []
        self._chain: list[Prepared] = []

    def prepare(self, recipe: Recipe) -> Prepared:
        """The fold's rows after the recipe's steps, fitting only those that differ from the last recipe's."""
        if not self._chain:
            matrix = self._fold.features.matrix
            raw = Prepared(self._fold, matrix[self._fold.train], matrix[self._fold.test])
            encoder = build_encoder(self._fold.features)
            self._chain = [raw if encoder is None else _apply(encoder, raw)]
        for depth, (step, key) in enumerate(zip(recipe.steps, recipe.step_keys, strict=True)):
            if self._keys[depth : depth + 1] != [key]:
                del self._keys[depth:], self._chain[depth + 1 :]
                self._chain.append(_next(step, self._chain[depth]))
                self._keys.append(key)
        return self._chain[len(recipe.steps)]


def _next(step: Part, before: Prepared) -> Prepared:
    transformer = build_step(step, before.fold.problem, before.fold.seed)
    if catalogue.steps()[step.name].provider:
        # A plug-in may write into its input.
        return _apply(transformer, Prepared(before.fold, before.train.copy(), before.test.copy(), before.notes))
    if "score_func" not in step.params:
        return _apply(transformer, before)
    function = transformer.score_func

    def scored() -> tuple[Any, list[str]]:
        with noting() as notes:
            return function(before.train, before.y), notes

    scores, notes = before.shared(step.params["score_func"], scored)
    return _apply(transformer.set_params(score_func=lambda *_: scores), before, *notes)


def _apply(transformer: Any, before: Prepared, *earlier: str) -> Prepared:
    with noting() as notes:
        # As in a Pipeline: for some steps fit_transform rounds differently from fit and then transform.
        train = transformer.fit_transform(before.train, before.y)
        test = transformer.transform(before.test)
    return Prepared(before.fold, train, test, (*before.notes, *earlier, *notes))
