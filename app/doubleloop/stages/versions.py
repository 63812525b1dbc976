"""The versions that can change a cell, by name: this package's, its libraries', and those of plug-ins."""

from collections.abc import Collection

Versions = dict[str, str]

OWN = ("doubleloop", "training_code")
LIBRARIES = ("scikit-learn", "numpy", "scipy")


def relevant(installed: Versions, plugins: Collection[str]) -> Versions:
    """The installed versions, less those of unused plug-ins. What a plug-in wraps is listed as `plug-in/library`."""
    wanted = {*OWN, *LIBRARIES, *plugins}
    return {name.rpartition("/")[2]: version for name, version in installed.items() if name.split("/")[0] in wanted}
