import re
import runpy
import subprocess

from doubleloop.settings import Settings
from support.guides import blocks, python_blocks, run
from support.needs import ROOT, program
from support.servers import environment

PAGES = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]


def test_the_curl_walk_through(embedded, tmp_path):
    program("curl")
    script = blocks("guides/http.md", "sh")[0]
    script = script.replace("http://127.0.0.1:8000", str(embedded.base_url).rstrip("/")).replace(".venv/bin/", "")
    printed = subprocess.check_output(["bash", "-euc", script], cwd=tmp_path, env=environment(), text=True)
    assert "wine,svm,accuracy,0.9" in printed
    assert (tmp_path / "boxplot.png").read_bytes().startswith(b"\x89PNG")


def test_the_python_example(embedded, tmp_path):
    (script,) = python_blocks("clients.md")
    assert "expect its accuracy" in run(script, tmp_path, embedded.base_url)


def test_the_example_of_blocks_prints_what_its_page_says(embedded, tmp_path):
    printed = run("\n".join(python_blocks("blocks.md")), tmp_path, embedded.base_url)
    assert f"> {printed}" in (ROOT / "docs/blocks.md").read_text()


def test_the_reference_is_what_the_code_generates():
    generated = runpy.run_path(ROOT / "docs/generate.py")["pages"]()
    checked_in = {path.name: path.read_text() for path in (ROOT / "docs/reference").iterdir()}
    assert [name for name in generated | checked_in if generated.get(name) != checked_in.get(name)] == [], (
        "make reference"
    )


def test_every_setting_is_documented():
    documented = set(re.findall(r"^\| `DOUBLELOOP_(\w+)`", (ROOT / "docs/operations.md").read_text(), re.MULTILINE))
    assert documented == {name.upper() for name in Settings.model_fields}


def test_links_lead_somewhere():
    links = [page.parent / to for page in PAGES for to in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())]
    assert links
    assert [link for link in links if not link.exists()] == []


def test_the_architecture_names_files_that_exist():
    named = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/architecture.md").read_text())
    sources = [
        path.as_posix() for folder in ("app", "worker", "migrations", "tests") for path in (ROOT / folder).rglob("*.py")
    ]
    assert named
    assert [name for name in named if not any(path.endswith(f"/{name}") for path in sources)] == []
