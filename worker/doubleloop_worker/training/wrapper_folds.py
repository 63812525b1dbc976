"""The folds that a calibration or a threshold makes of a fold's training rows, each with its own shared work."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from doubleloop.arrays import Ints
from doubleloop.learners.recipes import Recipe
from doubleloop.resampling.splits import Splits
from doubleloop.resampling.wrapper_folds import wrapper_folds
from doubleloop_worker.training.plain import Fold
from doubleloop_worker.training.shared_fits import RowFit, share
from doubleloop_worker.training.shortcuts.preprocessing import Prefixes
from doubleloop_worker.training.wrappers import probed

# The part of the memory limit that a wrapper's folds may fill between them with rows that are kept for the next block.
_KEPT_SHARE = 1 / 8


class WrapperFold:
    """A fold on which a wrapper's pipelines are fitted, and which makes further folds of its training rows."""

    def __init__(self, fold: Fold, alive: Callable[[], None], room: float | None = None) -> None:
        """`alive` is called after each fit. `room` is the bytes of rows that it may keep between blocks."""
        # A wrapper learns from the scores, so they must be exact.
        self.fold = replace(fold, outer=True, with_scores=True, with_terms=fold.needs_model)
        self._alive = alive
        self._room = fold.memory_bytes * _KEPT_SHARE if room is None else room
        self._prefixes = Prefixes(self.fold)
        self._divisions: dict[int | None, tuple[Splits, list[WrapperFold]]] = {}
        self._block: Sequence[Recipe] = ()
        self._fits: dict[str, RowFit | Exception] = {}

    def fit(self, block: Sequence[Recipe], recipe: Recipe) -> RowFit:
        """The fit of one of a block's recipes, which have no wrappers."""
        if block is not self._block:
            self._fits = self._fit_all(block)
            self._block = block
        fitted = self._fits[recipe.key]
        if isinstance(fitted, Exception):
            raise fitted
        return fitted

    def _fit_all(self, block: Sequence[Recipe]) -> dict[str, RowFit | Exception]:
        """All at once, so that only one of the folds at a time holds shared work, such as a kernel matrix."""
        data = self._prefixes.prepare(block[0])
        finish = share(data.without_shared_work(), block)
        fits: dict[str, RowFit | Exception] = {}
        for recipe in block:
            try:
                fitted = finish(recipe)
                fits[recipe.key] = fitted if self.fold.needs_model else replace(fitted, parts=())
            except Exception as error:
                fits[recipe.key] = error.with_traceback(None)
            self._alive()
        if self._prefixes.held_bytes() > self._room:
            self._prefixes = Prefixes(self.fold)
        return fits

    def divided(self, folds: int | None) -> tuple[Splits, list["WrapperFold"]]:
        """A wrapper's folds of the training rows: as positions among those, and ready to be fitted."""
        if folds not in self._divisions:
            fold = self.fold
            splits = wrapper_folds(fold.training.y, fold.training.groups, folds, fold.seed)
            room = self._room / len(splits)
            within = [self._within(fold.train[fit], fold.train[held], room) for fit, held in splits]
            self._divisions[folds] = splits, within
        return self._divisions[folds]

    @cached_property
    def probe(self) -> "WrapperFold":
        """The same training rows, with those as test rows on which a calibration's direction is judged."""
        return self._within(self.fold.train, probed(self.fold.train), 0)

    @cached_property
    def has_every_class(self) -> bool:
        """Whether the training rows hold every class of the problem."""
        return bool(self.fold.training.class_counts().all())

    def _within(self, train: Ints, test: Ints, room: float) -> "WrapperFold":
        # Other targets give other folds, so no work is kept for them.
        return WrapperFold(replace(self.fold, train=train, test=test, with_terms=False, kept=None), self._alive, room)
