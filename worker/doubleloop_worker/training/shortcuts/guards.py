"""When a kernel may stand in for scikit-learn: with a tested release, and if the two agree on this very machine."""

import logging
from collections.abc import Callable
from functools import cache

import numpy as np
import sklearn

from doubleloop.arrays import Floats
from doubleloop.portable.rows import Rows

log = logging.getLogger(__name__)

# With another release, the shortcuts keep to its public interface. Change this with the cap in pyproject.toml.
RELEASE_IS_TESTED: bool = sklearn.__version__.startswith("1.9.")

_CACHE_REMEDY = "If numba's cache is damaged, delete its *.nbi files and restart."

# By the name of the shortcut's module.
_CHECKS: dict[str, Callable[[], bool]] = {}
_CHECKS_ON_USE: dict[str, Callable[[], bool]] = {}
_logged_estimators: set[str] = set()
_have_crashed = False


def trusted(agrees: Callable[[], bool]) -> Callable[[], bool]:
    """A check of a kernel against scikit-learn, made only once. Another processor's build may round otherwise."""
    return _registered(agrees, _CHECKS)


def trusted_on_use(agrees: Callable[[], bool]) -> Callable[[], bool]:
    """As `trusted`, against an optional library. A worker need not load that as it starts, so the check waits."""
    return _registered(agrees, _CHECKS_ON_USE)


def _registered(agrees: Callable[[], bool], checks: dict[str, Callable[[], bool]]) -> Callable[[], bool]:
    name = agrees.__module__.rpartition("shortcuts.")[2]

    @cache
    def check() -> bool:
        reason = _why_untrusted(agrees)
        if reason is not None:
            log.warning("The kernel %s is off, so the library does its work, more slowly. %s", name, reason)
        return reason is None

    checks[name] = check
    return check


def _why_untrusted(agrees: Callable[[], bool]) -> str | None:
    if _have_crashed:
        return f"The process that last loaded the kernels crashed. {_CACHE_REMEDY}"
    if not RELEASE_IS_TESTED:
        return f"It is not tested with scikit-learn {sklearn.__version__}."
    try:
        return None if agrees() else "Its answers differ from the library's on this machine."
    except Exception as error:
        return f"It raised {error!r}. {_CACHE_REMEDY}"


def distrust_kernels() -> None:
    """Keep every kernel off, as loading them crashed another process. Call it before any is used."""
    global _have_crashed
    _have_crashed = True


def warm_kernels() -> dict[str, bool]:
    """Whether each kernel is on. The first call compiles or loads them, so that no fit's time includes that."""
    return {name: check() for name, check in sorted(_CHECKS.items())}


def check_optional_kernels() -> dict[str, bool]:
    """Whether each of the kernels that wait for their first use is on. This compiles them."""
    return {name: check() for name, check in sorted(_CHECKS_ON_USE.items())}


def log_failure(estimator: str, error: str) -> None:
    """Say that an estimator's shared work failed where the plain fit did not; once, as it may for every cell."""
    if estimator not in _logged_estimators:
        _logged_estimators.add(estimator)
        log.warning("A shortcut for %s failed, so the plain fit was used. %s", estimator, error)


def probe_rows() -> tuple[Rows, Floats]:
    """Training rows of three classes that overlap, and test rows."""
    random = np.random.RandomState(0)
    y = random.permutation(90) % 3
    x = (random.normal(size=(90, 5)) + y[:, None] / 2).round(2)
    return Rows(x[:70], y[:70]), x[70:]
