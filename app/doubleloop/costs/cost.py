"""What some fits take."""

from collections.abc import Iterable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Cost:
    """Processor seconds on the reference machine, and memory."""

    seconds: float = 0
    # The seconds that pass however many slots there are, as a fit has one core, and some wait for others.
    span: float = 0
    # The most bytes that one fit holds.
    memory: float = 0

    def times(self, count: float) -> "Cost":
        """The cost of so many of these, which can run side by side."""
        return replace(self, seconds=count * self.seconds)

    def in_one_slot(self) -> "Cost":
        """The cost where one slot does it all."""
        return replace(self, span=self.seconds)


def side_by_side(costs: Iterable[Cost]) -> Cost:
    """The cost of things that do not wait for each other."""
    total = Cost()
    for cost in costs:
        total = Cost(total.seconds + cost.seconds, max(total.span, cost.span), max(total.memory, cost.memory))
    return total


def in_turn(costs: Iterable[Cost]) -> Cost:
    """The cost of things that each wait for the one before."""
    total = Cost()
    for cost in costs:
        total = Cost(total.seconds + cost.seconds, total.span + cost.span, max(total.memory, cost.memory))
    return total
