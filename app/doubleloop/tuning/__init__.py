"""Which candidates the inner loop tries, and which of them wins.

To add a search strategy, write a `Tuner` in a file of its own, and list it here.
"""

from typing import TYPE_CHECKING, Literal

from pydantic import Field, create_model

from doubleloop.errors import Invalid
from doubleloop.spec.base import Params, Request
from doubleloop.spec.kinds import optional_fields
from doubleloop.tuning.bayesian import BayesianSearch
from doubleloop.tuning.halving import SuccessiveHalving
from doubleloop.tuning.random_search import RandomSearch
from doubleloop.tuning.ranges import RangeSearch

STRATEGIES: dict[str, type[RangeSearch]] = {
    tuner.strategy: tuner for tuner in (RandomSearch, BayesianSearch, SuccessiveHalving)
}

if TYPE_CHECKING:

    class _Options(Request):
        strategy: str = RandomSearch.strategy

else:
    _Options = create_model(
        "_Options",
        __base__=Request,
        strategy=(Literal[tuple(STRATEGIES)], RandomSearch.strategy),
        **optional_fields(STRATEGIES.values()),
    )


class Search(_Options):
    """A search of ranges, as a user asks for it: a strategy, and the options of that strategy."""

    ranges: Params = Field(min_length=1, description="For each parameter, a list of values or {low, high, log}.")
    candidates: int = Field(20, ge=1, le=100_000)

    def tuner(self) -> RangeSearch:
        """The strategy, with its defaults filled in. Raises Invalid for an option of another."""
        kind = STRATEGIES[self.strategy]
        given = self.model_dump(exclude={"strategy"}, exclude_none=True)
        for name in sorted(given.keys() - kind.model_fields.keys()):
            takers = " or ".join(f'"{other.strategy}"' for other in STRATEGIES.values() if name in other.model_fields)
            raise Invalid.at(
                name, f'{name} does not apply to "{self.strategy}". Leave it out, or set strategy to {takers}.'
            )
        return kind(**given)
