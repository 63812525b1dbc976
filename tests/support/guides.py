"""The code in the docs."""

import re
import subprocess
import sys

from support.needs import ROOT


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def run(script, folder, url=""):
    script = script.replace("http://127.0.0.1:8000", str(url))
    return subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True)
