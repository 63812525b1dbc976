"""The versions of everything that can change a cell."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

import doubleloop
from doubleloop.protocol.versions import LIBRARIES
from doubleloop.spec.catalogue import plugin_versions


@cache
def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in LIBRARIES}
    return {"doubleloop": doubleloop.__version__, "training_code": _source_hash(), **libraries, **plugin_versions()}


def _source_hash() -> str:
    """Of the source itself, so that nobody has to remember to raise a number."""
    app, hasher = Path(doubleloop.__file__).parent, hashlib.sha256()
    for folder in (app / "spec", app / "protocol", Path(__file__).parent / "training"):
        for path in sorted(folder.rglob("*.py"), key=Path.as_posix):
            hasher.update(path.read_text(encoding="utf-8").encode())
    return hasher.hexdigest()[:16]
