"""The code in the docs."""

import re
import subprocess
import sys

from support.needs import ROOT


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def python_blocks(page):
    return blocks(page, "python")


def run(script, folder, url=""):
    script = script.replace("http://127.0.0.1:8000", str(url))
    return subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True)
