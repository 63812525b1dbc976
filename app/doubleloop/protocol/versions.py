"""The versions that can change a cell, by name: this package's, its libraries', and those of plug-ins."""

from collections.abc import Collection

Versions = dict[str, str]

OWN = ("doubleloop", "training_code")
LIBRARIES = ("scikit-learn", "numpy", "scipy")


def relevant(installed: Versions, plugins: Collection[str]) -> Versions:
    """A plug-in that the work does not use has no say in it."""
    return {name: version for name, version in installed.items() if name in (*OWN, *LIBRARIES) or name in plugins}
