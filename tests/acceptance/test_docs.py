import json
import re
import runpy
import subprocess
from itertools import count

from doubleloop.experiment.spec import ExperimentSpec
from doubleloop.settings import Settings
from support.guides import PAGES, blocks, name_of
from support.needs import ROOT, program
from support.servers import environment

WRITTEN = [page for page in PAGES if page.parent.name != "reference"]
FOR_USERS = [page for page in WRITTEN if page.name not in ("architecture.md", "operations.md")]
LONGEST_CELL = 25


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them, which numbers a repeated heading."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        slug = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        found.add(next(each for each in (f"{slug}-{n}" if n else slug for n in count()) if each not in found))
    return found


def in_all_pages(language):
    pattern = rf"^```(?:{language})\n(.*?)^```"
    return [block for page in WRITTEN for block in re.findall(pattern, page.read_text(), re.DOTALL | re.MULTILINE)]


def test_the_curl_walk_through(embedded, tmp_path):
    program("curl")
    script = blocks("guides/http.md", "sh")[0]
    script = script.replace("http://127.0.0.1:8000", str(embedded.base_url).rstrip("/")).replace(".venv/bin/", "")
    printed = subprocess.check_output(["bash", "-euc", script], cwd=tmp_path, env=environment(), text=True)
    assert "wine,svm,accuracy,0.9" in printed
    assert (tmp_path / "boxplot.png").read_bytes().startswith(b"\x89PNG")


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


def test_links_lead_to_headings_that_exist():
    links = [
        (name_of(page), page.parent / to if to else page, anchor)
        for page in PAGES
        for to, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)\)", prose(page))
    ]
    headings = {target: anchors(target) for _, target, _ in links}
    assert links
    assert [(page, target.name, anchor) for page, target, anchor in links if anchor not in headings[target]] == []


def test_no_table_cell_holds_a_paragraph():
    cells = [
        (name_of(page), cell)
        for page in WRITTEN
        for row in re.findall(r"^\|.*", prose(page), re.MULTILINE)
        for cell in row.split("|")
    ]
    assert cells
    assert [(page, cell) for page, cell in cells if len(cell.split()) > LONGEST_CELL] == []


def test_only_the_operations_page_speaks_of_earlier_releases():
    earlier = r"(?i)\b(?:release|from|since|in|than) 0\.\d+\.\d|earlier release"
    assert [name_of(page) for page in FOR_USERS if re.search(earlier, prose(page))] == []


def test_the_commands_that_are_shown_have_those_options():
    reference = (ROOT / "docs/reference/commands.md").read_text()
    helps = dict(re.findall(r"^## `doubleloop ([^`]+)`\n(.*?)```\n(?:\n|\Z)", reference, re.DOTALL | re.MULTILINE))
    scripts = [block.replace("\\\n", "") for block in in_all_pages("sh|console")]
    spans = [span for page in WRITTEN for span in re.findall(r"`(doubleloop [^`]+)`", prose(page))]
    lines = [line for text in scripts + spans for line in re.findall(r"\bdoubleloop ([a-z][^\n#|&;]*)", text)]
    assert lines
    for line in lines:
        shown = [text for name, text in helps.items() if f"{line} ".startswith(f"{name} ") or name.startswith(line)]
        assert shown, line
        assert set(re.findall(r"--[\w-]+", line)) <= set(re.findall(r"--[\w-]+", "".join(shown))), line


def test_the_json_that_is_shown_has_the_fields_of_a_spec():
    for block in in_all_pages("json"):
        shown = json.loads(block.replace("whsec_...", f"whsec_{'A' * 32}"))
        methods = shown if isinstance(shown, list) else [shown]
        ExperimentSpec.model_validate(shown if "datasets" in shown else {"datasets": ["any"], "methods": methods})


def test_the_architecture_names_files_that_exist():
    named = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/architecture.md").read_text())
    sources = [
        path.as_posix() for folder in ("app", "worker", "migrations", "tests") for path in (ROOT / folder).rglob("*.py")
    ]
    assert named
    assert [name for name in named if not any(path.endswith(f"/{name}") for path in sources)] == []
