"""Random search."""

import json

from typing_extensions import override

from doubleloop.spec.base import Notice, Params
from doubleloop.tuning.base import History, Round, as_settings
from doubleloop.tuning.ranges import RangeSearch


class RandomSearch(RangeSearch):
    """Seeded draws from the ranges, in one round. Equal draws count once."""

    strategy = "random"

    @override
    def round_sizes(self, seed: int) -> list[int]:
        return [len(self._drawn(seed))]

    @override
    def propose(self, history: History) -> Round | None:
        return None if history.rounds else Round(self._drawn(history.seed))

    @override
    def describe(self, seed: int) -> str:
        return f"by a random search of {self.candidates} draws from {as_settings(self.ranges)}"

    @override
    def draw_notices(self, seed: int) -> list[Notice]:
        tried = len(self._drawn(seed))
        if tried == self.candidates:
            return []
        message = (
            f"The random search tries {tried:,} candidates, not {self.candidates:,}, as some of its draws are equal. "
            "To try every combination, give a grid."
        )
        return [Notice(code="fewer_candidates", message=message)]

    def _drawn(self, seed: int) -> list[Params]:
        return list({json.dumps(candidate): candidate for candidate in self.draws(seed, self.candidates)}.values())
