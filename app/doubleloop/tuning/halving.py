"""Successive halving."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field
from typing_extensions import override

from doubleloop.errors import Fault, quoted, unknown
from doubleloop.learners import catalogue
from doubleloop.learners.recipes import locate, parameter_at, variant_for
from doubleloop.learners.spec import PipelineSpec
from doubleloop.spec.base import Name, Notice, Params
from doubleloop.tasks.base import Task
from doubleloop.tasks.problem import Problem
from doubleloop.tuning.base import History, Round, as_settings
from doubleloop.tuning.ranges import RangeSearch

ROWS = "rows"
# On fewer rows, the first round would drop good candidates by luck.
_FEWEST_ROWS = 30
_ROWS_A_CLASS = 10
_FEW_ORIGINS = 8


class SuccessiveHalving(RangeSearch):
    """Tries many candidates cheaply, and gives the best of each round more to spend. The last round has it all."""

    strategy = "halving"
    is_adaptive = True

    factor: Annotated[int, Field(ge=2, le=100)] = Field(
        3, description="Halving: one in so many survives a round. Default: 3."
    )
    resource: Name = Field(ROWS, description='Halving: "rows" (the default), or a parameter such as "n_estimators".')
    max_resource: Annotated[int, Field(ge=1, lt=2**31)] | None = Field(
        None, description="Halving over a parameter: its value in the last round."
    )

    @override
    def parameters(self) -> list[str]:
        parameters = super().parameters()
        return parameters if self.resource == ROWS else [*parameters, self.resource]

    @override
    def round_sizes(self, seed: int) -> list[int]:
        sizes = [len(self.distinct_draws(seed))]
        while sizes[-1] > self.factor:
            sizes.append(math.ceil(sizes[-1] / self.factor))
        return sizes

    @override
    def propose(self, history: History) -> Round | None:
        sizes = self.round_sizes(history.seed)
        number = len(history.rounds)
        if number == len(sizes):
            return None
        candidates = self._survivors(history, sizes[number]) if number else self.distinct_draws(history.seed)
        if self.max_resource is not None:
            amount = self._amount(1, self.max_resource, number, len(sizes))
            return Round([candidate | {self.resource: amount} for candidate in candidates], amount)
        least = min(max(_FEWEST_ROWS, _ROWS_A_CLASS * history.classes), history.rows / 2)
        rows = self._amount(least, history.rows, number, len(sizes))
        return Round(candidates, rows, rows / history.rows)

    @override
    def first_finalist(self, sizes: Sequence[int]) -> int:
        return sum(sizes[:-1])

    @override
    def settings_tried(self, seed: int) -> int:
        return self.round_sizes(seed)[0]

    @override
    def describe(self, seed: int) -> str:
        sizes = self.round_sizes(seed)
        growing = "the training rows" if self.resource == ROWS else f"{self.resource} up to {self.max_resource}"
        return (
            f"by successive halving over {growing}, with {', then '.join(map(str, sizes))} candidates drawn from "
            f"{as_settings(self.ranges)}, separately within each training set"
        )

    @override
    def faults(self, pipeline: PipelineSpec, tasks: Sequence[Task]) -> Iterator[Fault]:
        if self.resource == ROWS:
            if self.max_resource is not None:
                yield Fault(
                    ("max_resource",),
                    "The last round has all the rows. Leave max_resource out, or name a parameter in resource.",
                )
            return
        counts = self._counts(pipeline, tasks)
        if self.resource not in counts:
            yield Fault(("resource",), unknown("resource", self.resource, [ROWS, *counts]))
        elif locate(pipeline, self.resource) in [locate(pipeline, key) for key in self.ranges]:
            yield Fault(("resource",), f"{self.resource} grows from round to round. Take it out of ranges.")
        elif self.max_resource is None:
            yield Fault(("max_resource",), f"Give max_resource: the value of {self.resource} in the last round.")
        else:
            accepts = parameter_at(pipeline, self.resource, tasks[0]).accepts
            if not accepts.holds(self.max_resource):
                detail = f"{self.resource} cannot be {quoted(self.max_resource)}. Give {accepts.words}."
                yield Fault(("max_resource",), detail)

    @override
    def notices(self, training: Problem) -> list[Notice]:
        count = training.independent_count()
        if self.resource != ROWS or training.origins is None or count >= _FEW_ORIGINS:
            return []
        message = (
            f"Subsamples keep origins whole, and a training set has only {count}, so early rounds use far more rows "
            'than their resource, and halving saves little. Use a parameter as the resource, or "strategy": "random".'
        )
        return [Notice(code="halving_few_origins", message=message)]

    def _counts(self, pipeline: PipelineSpec, tasks: Sequence[Task]) -> list[str]:
        """The parameters that take whole numbers from 1 on."""
        learners = {"": catalogue.estimators()[pipeline.estimator]}
        learners |= {f"{item.step}.": catalogue.steps()[item.step] for item in pipeline.preprocess or ()}
        by_task = [
            [
                prefix + name
                for prefix, learner in learners.items()
                for name, parameter in variant_for(learner, task).parameters.items()
                if name != "random_state"
                and parameter.accepts.holds(1)
                and type(parameter.accepts.convert(2)) is int
                and parameter.accepts.holds(2)
            ]
            for task in tasks
        ]
        return [name for name in by_task[0] if all(name in names for names in by_task)]

    def _survivors(self, history: History, count: int) -> list[Params]:
        """The best candidates of the last round, in their first order, so that the first among equals wins."""
        best = np.argsort(-np.nan_to_num(history.merits[-1], nan=-np.inf), kind="stable")[:count]
        return [history.rounds[-1].candidates[index] for index in sorted(best.tolist())]

    def _amount(self, least: float, most: int, number: int, rounds: int) -> int:
        """The resource of a round: `factor` times the one before, or less if the first would fall under `least`."""
        step = min(self.factor, (most / least) ** (1 / max(rounds - 1, 1)))
        return max(round(most / step ** (rounds - 1 - number)), 1)
