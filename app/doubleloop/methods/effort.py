"""How much the preset "auto" spends on each of its parts."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Literal, get_args

Aspect = Literal["splits", "linear", "svm", "forest", "boosting", "combinations"]


class Effort(IntEnum):
    """From leaving a part out to doing more than is usual. Without a budget, every part is USUAL."""

    NONE = 0
    QUICK = 1
    USUAL = 2
    THOROUGH = 3
    UTMOST = 4


Efforts = Mapping[Aspect, Effort]

USUAL: Efforts = dict.fromkeys(get_args(Aspect), Effort.USUAL)
LEAST: Efforts = {**dict.fromkeys(USUAL, Effort.NONE), "splits": Effort.QUICK, "linear": Effort.QUICK}

# What a budget buys, in the order of its worth. On few rows the scores' noise matters most, and more splits lessen it.
FOR_SMALL_TABLES: list[tuple[Aspect, Effort]] = [
    ("linear", Effort.USUAL),
    ("forest", Effort.QUICK),
    ("boosting", Effort.QUICK),
    ("combinations", Effort.USUAL),
    ("splits", Effort.USUAL),
    ("boosting", Effort.USUAL),
    ("svm", Effort.USUAL),
    ("forest", Effort.USUAL),
    ("boosting", Effort.THOROUGH),
    ("svm", Effort.THOROUGH),
    ("forest", Effort.THOROUGH),
    ("splits", Effort.THOROUGH),
]
# On many rows one split tells the methods apart, and boosting gains most from tuning.
FOR_LARGE_TABLES: list[tuple[Aspect, Effort]] = [
    ("boosting", Effort.QUICK),
    ("boosting", Effort.USUAL),
    ("linear", Effort.USUAL),
    ("combinations", Effort.USUAL),
    ("boosting", Effort.THOROUGH),
    ("forest", Effort.QUICK),
    ("splits", Effort.USUAL),
    ("forest", Effort.USUAL),
    ("boosting", Effort.UTMOST),
    ("svm", Effort.THOROUGH),
    ("splits", Effort.THOROUGH),
    ("forest", Effort.THOROUGH),
]
