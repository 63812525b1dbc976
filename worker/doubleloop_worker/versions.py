"""The versions of everything that can change a cell."""

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import Distribution, PackageNotFoundError, distribution, packages_distributions, version
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

import doubleloop
import doubleloop_worker
from doubleloop.learners import catalogue
from doubleloop.learners.libraries import LIBRARIES as OPTIONAL
from doubleloop.learners.libraries import installed_version
from doubleloop.stages.versions import LIBRARIES
from doubleloop.tasks import TASKS
from doubleloop.tuning import STRATEGIES


@cache
def versions() -> dict[str, str]:
    """The versions of this package, its libraries and its plug-ins, and a hash of its source."""
    of_tuners = (name for tuner in STRATEGIES.values() for name in tuner.libraries)
    libraries = {name: version(name) for name in (*LIBRARIES, *of_tuners)}
    libraries |= {name: number for name in OPTIONAL if (number := installed_version(name))}
    return {"doubleloop": doubleloop.__version__, "training_code": _source_hash(), **libraries, **_plugin_versions()}


def _source_hash() -> str:
    """A hash of all the source, so that nobody has to remember to raise a number or to list a folder."""
    hasher = hashlib.sha256()
    for package in (doubleloop, doubleloop_worker):
        for path in sorted(Path(package.__path__[0]).rglob("*.py"), key=Path.as_posix):
            hasher.update(path.read_text(encoding="utf-8").encode())
    return hasher.hexdigest()[:16]


def _plugin_versions() -> dict[str, str]:
    """The version of each plug-in, and as `plug-in/library` of each library that it depends on.

    Those are the ones that it names, that it requires, and that hold its classes.
    """
    modules: dict[tuple[str, str], set[str]] = {}
    named: dict[str, list[str]] = {}
    for item in (*catalogue.estimators().values(), *catalogue.steps().values()):
        if item.provider:
            paths = (variant.path for variant in item.variants())
            libraries = [name for task in TASKS.values() for name in item.libraries_for(task)]
            named.setdefault(item.provider[0], []).extend(libraries)
            modules.setdefault(item.provider, set()).update(path.replace(":", ".").split(".")[0] for path in paths)
    by_name = {}
    owners = packages_distributions() if modules else {}
    for (plugin, own_version), used in sorted(modules.items()):
        by_name[plugin] = own_version
        # Its extras count too, if installed: that is how a plug-in offers a library that it wraps.
        direct = [*_requirements(distribution(plugin), extras=True), *named[plugin]]
        wrapped = _with_requirements([*direct, *(name for module in used for name in owners.get(module, ()))])
        by_name |= {f"{plugin}/{name}": number for name, number in sorted(wrapped.items()) if name != plugin}
        by_name |= {f"{plugin}/{name}": number for name in named[plugin] if (number := installed_version(name))}
    return by_name


def _with_requirements(names: Iterable[str]) -> dict[str, str]:
    """The versions of the named distributions that are installed, and of all that they need."""
    by_name = {}
    waiting = list(names)
    # These are listed for every cell already.
    seen = {"doubleloop", *LIBRARIES}
    while waiting:
        if (name := canonicalize_name(waiting.pop())) in seen:
            continue
        seen.add(name)
        try:
            installed = distribution(name)
        except PackageNotFoundError:
            continue
        by_name[installed.name] = installed.version
        waiting += _requirements(installed, extras=False)
    return by_name


def _requirements(installed: Distribution, *, extras: bool) -> list[str]:
    names = []
    for line in installed.requires or ():
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            continue
        if extras or requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            names.append(requirement.name)
    return names
