"""Whether a method's choices keep landing on the edge of its grid."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from typing_extensions import TypedDict

from doubleloop.learners import catalogue
from doubleloop.learners.parameters import POSITIVE, Values, whole
from doubleloop.learners.recipes import parameter_at
from doubleloop.stages.cells import CellOrder


class Edge(TypedDict):
    parameter: str
    value: float
    splits: int
    add: list[float]


def edges(order: CellOrder, choices: Sequence[Sequence[int]]) -> Iterator[Edge]:
    """Each choice is the winner and its ties: an edge that only ties with the inside shows nothing."""
    for key in order.tuned_keys:
        tried = [candidate[key] for candidate in order.candidates if key in candidate]
        numbers = sorted({value for value in tried if type(value) in (int, float)})
        if len(numbers) < 2 or key.endswith("random_state"):
            continue
        accepts = _accepted(order, key, numbers)
        # null and "all" lie beyond every number.
        for edge, inside in [numbers[:2]] + [numbers[:-3:-1]] * (None not in tried and "all" not in tried):
            count = sum(all(order.candidates[cell].get(key) == edge for cell in choice) for choice in choices)
            further = (_beyond(edge, inside, steps, counts=not accepts.holds(edge * 0.99)) for steps in (1, 2))
            add = [value for value in dict.fromkeys(further) if value != edge and accepts.holds(value)]
            if add and count > len(choices) / 2:
                yield {"parameter": key, "value": edge, "splits": count, "add": add}


def _accepted(order: CellOrder, key: str, tried: Sequence[float]) -> Values:
    if catalogue.is_installed(order.method):
        return parameter_at(order.method, key, order.task).accepts
    return whole(1) if all(isinstance(value, int) for value in tried) else POSITIVE


def _beyond(edge: float, inside: float, steps: int, *, counts: bool) -> Any:
    # A product overflows to infinity, which no parameter accepts, where a power would raise.
    value = math.prod([edge / inside] * steps) * edge if edge * inside > 0 else edge + (edge - inside) * steps
    return round(value) if counts and isinstance(edge, int) and math.isfinite(value) else float(f"{value:.2g}")
