"""The manual quotes what the seeded simulations give: each line that one prints is a passage of a page."""

import re
import subprocess
import sys

import pytest

from support.needs import ROOT, reference

PAGES = {
    "answers.py": "evidence.md",
    "permutations.py null": "evidence.md",
    "few_origins.py": "evidence.md",
    "false_alarms.py": "evidence.md",
    "one_model.py": "evidence.md",
    "true_risks.py": "evidence.md",
    "splitter.py gaps": "performance.md",
    "tuners.py": "performance.md",
}
RATIO_OF_TIMES = re.compile(r"[\d.]+x \([\d.]+ to [\d.]+\) \|$", re.MULTILINE)


def on_one_line(text):
    return " ".join(text.split())


@pytest.mark.parametrize("command", PAGES)
def test_the_page_quotes_the_simulation(command):
    if command == "tuners.py":
        reference("notebook")
    printed = subprocess.check_output([sys.executable, *f"benchmarks/{command}".split()], cwd=ROOT, text=True)
    print(printed)
    page = on_one_line((ROOT / "docs" / PAGES[command]).read_text())
    passages = RATIO_OF_TIMES.sub("", printed).splitlines()
    assert passages
    assert [passage for passage in passages if on_one_line(passage) not in page] == []
