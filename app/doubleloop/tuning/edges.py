"""Whether a method's choices keep landing on the edge of its grid or range."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from typing_extensions import TypedDict

from doubleloop.learners import catalogue
from doubleloop.learners.parameters import POSITIVE, Values, whole
from doubleloop.learners.recipes import parameter_at
from doubleloop.learners.spec import PipelineSpec
from doubleloop.spec.base import Params
from doubleloop.tasks.base import Task
from doubleloop.tuning.base import Tuner
from doubleloop.tuning.ranges import Range

# The share of a range that counts as its edge, and the share by which to widen it.
_NEAR = 0.1
_FURTHER = 0.25


class Edge(TypedDict):
    """An end of a parameter's values, how many splits chose it, and values beyond it to try."""

    parameter: str
    value: float
    splits: int
    add: list[float]


def edges(
    pipeline: PipelineSpec, task: Task, tuner: Tuner, tried: Sequence[Params], choices: Sequence[Sequence[Params]]
) -> Iterator[Edge]:
    """The edges that the splits keep choosing. A choice is a winner and its ties; a tie with the inside is no edge."""
    spaces = {key: space for grid in tuner.spaces() for key, space in grid.items()}
    for key in tuner.parameters():
        if key not in spaces or key.endswith("random_state"):
            continue
        values = [candidate[key] for candidate in tried if key in candidate]
        numbers = sorted({value for value in values if type(value) in (int, float)})
        if len(numbers) < 2:
            continue
        accepts = _accepted(pipeline, task, key, numbers)
        # Each with the next value inside, and the furthest that counts as being at the edge.
        if tuner.is_adaptive and isinstance(spaces[key], dict):
            span = Range(**spaces[key])
            ends = [
                (span.low, span.at(_FURTHER), span.at(_NEAR)),
                (span.high, span.at(1 - _FURTHER), span.at(1 - _NEAR)),
            ]
        else:
            # null and "all" lie beyond every number.
            ends = [(numbers[0], numbers[1], numbers[0]), (numbers[-1], numbers[-2], numbers[-1])]
            ends = ends[:1] if None in values or "all" in values else ends
        for edge, inside, limit in ends:
            count = sum(all(_is_between(tied.get(key), edge, limit) for tied in choice) for choice in choices)
            # A count may also be given as a share, but a share is no step past the count 1.
            is_count = not (accepts.holds(edge * 0.99) and accepts.holds(edge + 0.5))
            further = (_beyond(edge, inside, steps, counts=is_count) for steps in (1, 2))
            add = [value for value in dict.fromkeys(further) if value != edge and accepts.holds(value)]
            if add and count > len(choices) / 2:
                yield {"parameter": key, "value": edge, "splits": count, "add": add}


def _is_between(value: Any, *ends: float) -> bool:
    return type(value) in (int, float) and min(ends) <= value <= max(ends)


def _accepted(pipeline: PipelineSpec, task: Task, key: str, tried: Sequence[float]) -> Values:
    if catalogue.is_installed(pipeline):
        return parameter_at(pipeline, key, task).accepts
    return whole(1) if all(isinstance(value, int) for value in tried) else POSITIVE


def _beyond(edge: float, inside: float, steps: int, *, counts: bool) -> Any:
    """The value so many steps past the edge, where a step is that from `inside` to the edge."""
    # A product overflows to infinity, which no parameter accepts, where a power would raise.
    value = math.prod([edge / inside] * steps) * edge if edge * inside > 0 else edge + (edge - inside) * steps
    return round(value) if counts and isinstance(edge, int) and math.isfinite(value) else float(f"{value:.2g}")
