"""What some tests need from the machine. Without it they skip, except in CI."""

import os
import shutil
from pathlib import Path

import pytest

from doubleloop.learners.libraries import installed_version

ROOT = Path(__file__).parents[2]


def lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = str(debian[-1]) if debian else shutil.which(name)
    return found or lacking(f"{name} is not installed")


def reference(relative):
    folder = os.environ.get("DOUBLELOOP_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        lacking("DOUBLELOOP_REFERENCE_DATA does not name the folder of reference data")
    return Path(folder, relative)


def libraries(*names):
    for name in names:
        if not installed_version(name):
            lacking(f"{name} is not installed")
