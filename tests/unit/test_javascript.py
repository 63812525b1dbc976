"""The dashboard's scripts that need no browser, in node's own test runner."""

import subprocess

import pytest

from support.needs import ROOT, program


@pytest.mark.parametrize("file", sorted((ROOT / "tests/javascript").glob("*.test.js")), ids=lambda file: file.name)
def test_in_node(file):
    run = subprocess.run([program("node"), "--test", file], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
