"""When a kernel may stand in for scikit-learn: with a tested release, and if the two agree on this very machine."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import numpy as np
import sklearn

from doubleloop.arrays import Floats
from doubleloop.portable.rows import Rows

log = logging.getLogger(__name__)

# With another release, the shortcuts keep to its public interface. Change this once the tests pass with that one.
RELEASE_IS_TESTED: bool = sklearn.__version__.startswith("1.9.")

_CHECKS: list[Callable[[], bool]] = []


def trusted(agrees: Callable[[], bool]) -> Callable[[], bool]:
    """A check of a kernel against scikit-learn, made only once. Another processor's build may round otherwise."""

    @cache
    def check() -> bool:
        # A private name that has moved or changed raises one of these.
        with suppress(ImportError, AttributeError, TypeError, ValueError):
            if RELEASE_IS_TESTED and agrees():
                return True
        log.warning("%s is left to scikit-learn, which is slower.", agrees.__module__)
        return False

    _CHECKS.append(check)
    return check


def warm_kernels() -> list[bool]:
    """Make every check, which compiles or loads its kernel, so that no fit's time includes that."""
    return [check() for check in _CHECKS]


def probe_rows() -> tuple[Rows, Floats]:
    """Training rows of three classes that overlap, and test rows."""
    random = np.random.RandomState(0)
    y = random.permutation(90) % 3
    x = (random.normal(size=(90, 5)) + y[:, None] / 2).round(2)
    return Rows(x[:70], y[:70]), x[70:]
