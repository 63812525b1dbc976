"""The processor seconds that each amount of work takes on the reference machine, from `benchmarks/rates.py`."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from doubleloop.costs.formula import Amounts, Formula
from doubleloop.costs.shape import Shape
from doubleloop.spec.base import Params

# How a fit is made: by its shortcut, for an inner block's scores or for an outer cell's predictions; or without one.
Way = Literal["inner", "outer", "plain"]

FILE = Path(__file__).with_name("rates.json")


class Unmeasured(Exception):
    """There are no rates for something. The message names it."""


@cache
def rates() -> dict[str, dict[str, float]]:
    """By "learner/variant/way", the seconds for each amount."""
    measured: dict[str, dict[str, float]] = json.loads(FILE.read_text())
    return measured


def amounts_of(formula: Formula, shape: Shape, block: Sequence[Params], way: Way, cells: float) -> Amounts:
    """The work of a block of so many cells, of which `block` may be a sample."""
    weight = cells / len(block)
    total: defaultdict[str, float] = defaultdict(float)
    for params in block:
        for name, amount in formula.each(shape, params).items():
            total[name] += weight * amount
        for name, amount in (_of_any_fit(shape) | formula.shared(shape, params)).items():
            total[name] = total[name] + weight * amount if way == "plain" else max(total[name], amount)
    scored = cells * shape.test_rows * shape.outputs
    return {**total, "cells": cells, "predicted": scored, "scored": scored if shape.with_scores else 0}


def _of_any_fit(shape: Shape) -> Amounts:
    return {"fit": 1, "values": shape.values}


def rates_of(learner: str, variant: str, way: Way) -> dict[str, float] | None:
    """A learner's rates. One without a shortcut has only plain ones, and a step has the same for any variant."""
    return rates().get(f"{learner}/{variant}/{way}") or rates().get(f"{learner}/any/{way}")


def seconds_of(amounts: Amounts, learner: str, variant: str, way: Way) -> float:
    """The time of this work. Raises Unmeasured."""
    measured = rates_of(learner, variant, way)
    if measured is None:
        raise Unmeasured(learner)
    return sum(rate * amounts.get(name, 0) for name, rate in measured.items())
