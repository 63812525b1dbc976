"""The libraries that only some built-in learners need."""

from dataclasses import dataclass
from functools import cache
from importlib import metadata


@dataclass(frozen=True)
class Library:
    """The extra of doubleloop that installs a library, and the other distributions that may provide it."""

    extra: str | None
    also_called: tuple[str, ...] = ()


LIBRARIES = {
    "xgboost": Library("boosting", ("xgboost-cpu",)),
    "lightgbm": Library("boosting"),
    "catboost": Library("boosting"),
    "scikit-survival": Library("survival"),
    "imbalanced-learn": Library(None),
}


@cache
def installed_version(name: str) -> str | None:
    """The version of a distribution, without importing it; or None if it is not installed."""
    other_names = LIBRARIES[name].also_called if name in LIBRARIES else ()
    for candidate in (name, *other_names):
        for distribution in metadata.distributions(name=candidate):
            return distribution.version
    return None


def how_to_install(name: str) -> str:
    """The command that installs a library."""
    extra = LIBRARIES[name].extra if name in LIBRARIES else None
    return f'pip install "doubleloop[{extra}]"' if extra else f"pip install {name}"
