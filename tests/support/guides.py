"""The code in the docs."""

import re
import subprocess
import sys
from typing import NamedTuple

from support.needs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(
    r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```\n(?:\n(?!#|```)(.*?)(?:\n\n|\Z))?)?", re.DOTALL | re.MULTILINE
)


class Example(NamedTuple):
    """A Python block, the `text` block right after it, and the paragraph right after that."""

    code: str
    output: str
    reading: str


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def examples(page):
    return [Example(*found) for found in EXAMPLE.findall(page.read_text())]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def python_blocks(page):
    return blocks(page, "python")


def run(script, folder, url=""):
    script = script.replace("http://127.0.0.1:8000", str(url))
    return subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True)
