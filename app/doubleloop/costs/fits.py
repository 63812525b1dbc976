"""What it takes to fit some candidates on one fold: their steps, their estimator, and what wraps them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from doubleloop.costs.catalogue import ENCODING, formula_of
from doubleloop.costs.cost import Cost, in_turn, side_by_side
from doubleloop.costs.formula import Formula
from doubleloop.costs.rates import Unmeasured, Way, amounts_of, rates_of, seconds_of
from doubleloop.costs.sampling import Block, Sample
from doubleloop.costs.shape import Shape
from doubleloop.costs.steps import encoding_params
from doubleloop.learners import catalogue
from doubleloop.learners.base import Learner
from doubleloop.learners.recipes import Recipe, variant_for
from doubleloop.resampling.base import INNER_FOLDS
from doubleloop.spec.base import Params
from doubleloop.tasks.base import Task

# A trainer that has loaded the libraries, and the copies of the rows that a pipeline makes.
_IDLE_BYTES = 250 << 20
_COPIES = 3
# What a wrapper takes to learn from the scores on its folds.
_SECONDS_A_CALIBRATOR = 0.001
_SECONDS_A_THRESHOLD = 0.025
_SECONDS_A_WRAPPED_ROW = 5e-7
# A kernel that makes a whole model with its curves, against one that gives only the test rows' risks.
_QUICK_FIT_OVER_SHORTCUT = 8


@dataclass(frozen=True)
class Trainer:
    """The conditions under which fits are made."""

    shortcuts: bool
    memory_bytes: int
    # By the name of the shortcut's module.
    kernels_off: frozenset[str] = frozenset()


@dataclass(frozen=True)
class FoldCosts:
    """The costs of one task's fits in one kind of trainer. Raises Unmeasured for a plug-in."""

    task: Task
    trainer: Trainer

    def of(self, sample: Sample, shape: Shape, way: Way, *, with_probabilities: bool) -> Cost:
        """The cost of the sample's candidates on one fold, with the further fits of any wrappers."""
        recipe = sample.blocks[0].recipes[0]
        way = way if self.trainer.shortcuts else "plain"
        if not (with_probabilities and recipe.for_probabilities):
            return self._wrapped(sample, recipe.for_classes, shape, way)
        calibrated = self._wrapped(sample, recipe.for_probabilities, shape, way)
        if self.trainer.shortcuts and not recipe.threshold:
            return calibrated  # Its fit on all the rows gives the classes too.
        return in_turn([calibrated, self._wrapped(sample, recipe.for_classes, shape, way)])

    def _wrapped(self, sample: Sample, recipe: Recipe, shape: Shape, way: Way) -> Cost:
        if recipe.threshold and not recipe.threshold.is_learned:
            recipe = replace(recipe, threshold=None)
        wrapper = recipe.threshold or recipe.calibration
        if wrapper is None:
            return self._unwrapped(sample, shape, way)
        inside = replace(recipe, threshold=None) if recipe.threshold else replace(recipe, calibration=None)
        folds = wrapper.folds or INNER_FOLDS
        shape = replace(shape, with_scores=True)
        on_fold = shape.divided(shape.rows * (1 - 1 / folds), shape.rows / folds)
        of_fold = self._wrapped(sample, inside, on_fold, "plain" if way == "plain" else "inner")
        learning = _SECONDS_A_THRESHOLD if recipe.threshold else _SECONDS_A_CALIBRATOR
        of_wrappers = Cost(sample.cells * shape.outputs * (learning + _SECONDS_A_WRAPPED_ROW * shape.rows))
        return in_turn([*[of_fold] * folds, self._wrapped(sample, inside, shape, way), of_wrappers])

    def _unwrapped(self, sample: Sample, shape: Shape, way: Way) -> Cost:
        costs = [self._block(sample, block, shape, way) for block in sample.blocks]
        return side_by_side(costs).times(sample.block_count / len(costs))

    def _block(self, sample: Sample, block: Block, shape: Shape, way: Way) -> Cost:
        first = block.recipes[0]
        parts: list[tuple[str, Learner | None, Params]] = [(ENCODING, None, encoding_params(first))]
        parts += [(step.name, catalogue.steps()[step.name], step.params) for step in first.steps]
        seconds = 0.0
        widest = shape.columns
        for (name, learner, params), runs in zip(parts, sample.step_runs, strict=True):
            formula = self._formula(name, learner)
            # With shortcuts, a step is fitted once for all the blocks that have it alike.
            times = block.cells if way == "plain" else runs / sample.block_count
            step_way = self._way("plain" if way == "plain" else "inner", name, learner, shape, params)
            amounts = amounts_of(formula, shape, [params], step_way, 1)
            seconds += times * seconds_of(amounts, name, self.task.variant, step_way)
            shape = _after(formula, learner, shape, params)
            widest = max(widest, shape.columns)

        name = first.estimator.name
        estimator = catalogue.estimators()[name]
        formula = self._formula(name, estimator)
        params_of_cells = [recipe.estimator.params for recipe in block.recipes]
        models = shape.causes
        if shape.labels and not estimator.native_multilabel:
            models = shape.labels
            shape = replace(shape, labels=0, classes=2)
        is_shared = self.task.takes_shortcuts and shape.takes_shortcuts
        is_quick = is_shared or variant_for(estimator, self.task).quick_fit
        way = self._way(way if is_quick else "plain", name, estimator, shape, params_of_cells[0])
        slowing = 1 if is_shared or way == "plain" else _QUICK_FIT_OVER_SHORTCUT
        amounts = amounts_of(formula, shape, params_of_cells, way, block.cells)
        seconds += models * slowing * seconds_of(amounts, name, self.task.variant, way)
        of_model = 0.0
        if way == "plain" or formula.shortcut_holds_model:
            of_model = models * max(formula.memory(shape, params) for params in params_of_cells)
        of_rows = _COPIES * 8 * (shape.rows + shape.test_rows) * widest
        return Cost(seconds, seconds, _IDLE_BYTES + of_rows + of_model)

    def _formula(self, name: str, learner: Learner | None) -> Formula:
        formula = formula_of(name, self.task.variant)
        if formula is None or (learner and learner.provider):
            raise Unmeasured(name)
        return formula

    def _way(self, wanted: Way, name: str, learner: Learner | None, shape: Shape, params: Params) -> Way:
        """The wanted way, or "plain" if the learner's shortcut will not take the fit."""
        suits = self._formula(name, learner).suits_shortcut(shape, params, self.trainer.memory_bytes)
        return wanted if suits and rates_of(name, self.task.variant, wanted) and self._has_kernel(learner) else "plain"

    def _has_kernel(self, learner: Learner | None) -> bool:
        if learner is None:
            return True
        shortcut = variant_for(learner, self.task).shortcut or learner.shortcut or ""
        module = shortcut.partition(":")[0]
        return module.rpartition("shortcuts.")[2] not in self.trainer.kernels_off


def _after(formula: Formula, step: Learner | None, shape: Shape, params: Params) -> Shape:
    """The shape that the encoder or a step leaves, with any kept columns that went round it."""
    if step is None or step.takes_kept or not shape.kept:
        return formula.leaves(shape, params)
    of_others = formula.leaves(replace(shape, numeric=max(shape.numeric - shape.kept, 1)), params)
    return replace(of_others, numeric=of_others.numeric + shape.kept)


def mean_cost(costs: Sequence[Cost]) -> Cost:
    """The cost of whichever of these it turns out to be. The memory is the most that any takes."""
    seconds = fmean(cost.seconds for cost in costs)
    return Cost(seconds, fmean(cost.span for cost in costs), max(cost.memory for cost in costs))
