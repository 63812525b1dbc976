"""Leave one row out, and leave one origin out."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from typing_extensions import override

from doubleloop.data.table import Table
from doubleloop.errors import Invalid
from doubleloop.resampling.base import Asked, Loop, Resampling, Seeds
from doubleloop.resampling.splits import Draw
from doubleloop.tasks.problem import Problem


class LeaveOneOriginOut(Resampling):
    """Each split tests one origin, and trains on the others."""

    kind = "leave_one_origin_out"

    @classmethod
    @override
    def resolve(cls, asked: Asked, loop: Loop) -> Self:
        if loop.problem.origins is None:
            raise Invalid.at("kind", "There are no origins to leave out. Name the dataset's origin column.")
        return cls.of(asked)

    @override
    def count(self, problem: Problem, table: Table | None) -> int:
        return problem.independent_count()

    @override
    def draws(self, problem: Problem, table: Table | None, seeds: Seeds, *, inner: bool) -> Iterator[Draw]:
        assert problem.groups is not None
        yield Draw.of(np.unique(problem.groups, return_inverse=True)[1])

    @override
    def describe(self, problem: Problem) -> str:
        return "leaving out one origin at a time"


class LeaveOneOut(Resampling):
    """Each split tests one row, and trains on the others."""

    kind = "leave_one_out"
    tests_single_rows = True

    @classmethod
    @override
    def resolve(cls, asked: Asked, loop: Loop) -> Self:
        if loop.problem.independent_count() < len(loop.problem.y):
            raise Invalid.at(
                "kind", 'Leaving one row out would train on the rest of its origin. Use "leave_one_origin_out".'
            )
        return cls.of(asked)

    @override
    def count(self, problem: Problem, table: Table | None) -> int:
        return len(problem.y)

    @override
    def draws(self, problem: Problem, table: Table | None, seeds: Seeds, *, inner: bool) -> Iterator[Draw]:
        yield Draw.of(np.arange(len(problem.y)))

    @override
    def describe(self, problem: Problem) -> str:
        return "leaving out one row at a time"
