"""A method: a pipeline and the way to tune it."""

from typing import Annotated, Any, Literal

from pydantic import Field, PrivateAttr

from doubleloop.learners.spec import Columns, PipelineSpec, StepSpec, optional
from doubleloop.spec.base import Name
from doubleloop.tuning import Search
from doubleloop.tuning.base import Tuner
from doubleloop.tuning.grid import GridSearch


class Method(PipelineSpec):
    """A pipeline and how to tune it, as a user asks for them."""

    name: Name | None = Field(None, description="Default: the estimator's name.")
    grid: Any = Field(None, description='An object of lists of values, a list of such objects, or "default".')
    search: Search | None = None
    select: Literal["best", "one_standard_error"] = "best"
    features: Columns | None = Field(None, description="The only columns that it sees. Default: all the features.")
    keep: Columns | None = optional(
        "Columns that no step drops or mixes, and that elastic_net and cox do not penalise."
    )
    members: Annotated[list[Name], Field(min_length=1, max_length=100)] | None = Field(
        None, description="For best_of and ensemble: the methods to combine. Default: all trained ones but dummies."
    )

    @property
    def needs_inner_loop(self) -> bool:
        """Whether it chooses anything within a training set: parameters, a member, or weights."""
        return bool(self.members or self.tuner())

    def grids(self) -> list[dict[str, list[Any]]]:
        """`grid` as a list, however it was written."""
        if not self.grid:
            return []
        return self.grid if isinstance(self.grid, list) else [self.grid]

    def tuner(self) -> Tuner | None:
        """The method's tuner, or None if it is not tuned."""
        if self.search:
            return self.search.tuner()
        return GridSearch(grids=self.grids()) if self.grid else None


class ResolvedMethod(Method):
    """A method that has passed its checks, with every default filled in."""

    name: Name
    preprocess: list[StepSpec]

    _sizes: dict[int, list[int]] = PrivateAttr(default_factory=dict)

    def round_sizes(self, seed: int) -> list[int]:
        """The number of candidates in each round. It is kept, as drawing them again for each dataset would be slow."""
        if seed not in self._sizes:
            tuner = self.tuner()
            self._sizes[seed] = tuner.round_sizes(seed) if tuner else []
        return self._sizes[seed]
