"""In a real browser: what the forms show is what is saved and run."""

import json
import os
import time
from pathlib import Path

import pytest
from jinja2 import Environment, PackageLoader
from playwright.sync_api import Error, expect, sync_playwright

from doubleloop.spec.base import Notice
from support.api import ok
from support.data import blobs
from support.needs import program
from support.servers import eventually

expect.set_options(timeout=60_000)
GRID = '[data-path="/methods/0/grid"]'


@pytest.fixture
def page(request, embedded):
    """With the back/forward cache off, as Playwright has it, unless the test asks for it."""
    flags = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
    cached = getattr(request, "param", False)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"),
            args=flags + ["--enable-features=BackForwardCache,CacheControlNoStoreEnterBackForwardCache"] * cached,
            ignore_default_args=["--disable-back-forward-cache"] * cached,
        )
        page, errors = browser.new_page(base_url=str(embedded.base_url)), []
        page.on("pageerror", lambda error: errors.append(error))
        page.cached = cached
        yield page
        assert errors == []


def leave_and_come_back(page, condition):
    """Playwright's locators lose track of a page that comes from the cache, so this asks the page itself."""
    page.evaluate("window.untouched = true")
    page.get_by_role("link", name="Experiments", exact=True).click()
    page.wait_for_load_state()
    session = page.context.new_cdp_session(page)

    def evaluate(expression):
        return session.send("Runtime.evaluate", {"expression": expression, "returnByValue": True})["result"].get(
            "value"
        )

    evaluate("history.back()")
    eventually(lambda: evaluate(condition), ignoring=[Error])
    assert bool(evaluate("window.untouched")) == page.cached
    return evaluate


@pytest.mark.parametrize("page", [False, True], ids=["loaded again", "from the cache"], indirect=True)
def test_what_is_shown_after_back_is_what_runs(page, embedded):
    page.goto(f"/new?dataset={embedded.upload(blobs(), target='y')['id']}")
    page.locator(GRID).fill('{"C": [3, 7]}')
    page.get_by_label("Metric").select_option("roc_auc")
    page.get_by_label("Inner folds").fill("2")
    page.get_by_label("Repeats").fill("2")
    expect(page.locator("#fits")).to_have_text("14 fits")
    evaluate = leave_and_come_back(page, "document.getElementById('start')?.disabled === false")
    time.sleep(0.5)  # For anything that the browser does to the fields late.
    eventually(lambda: evaluate("!document.getElementById('start').disabled"))
    paths = ("/methods/0/grid", "/metrics/0", "/inner/folds")
    shown = [evaluate(f"document.querySelector('[data-path=\"{path}\"]').value") for path in paths]
    assert shown == ['{"C":[3,7]}', "roc_auc", "2"]
    assert json.loads(evaluate("document.getElementById('json').value"))["inner"] == {"folds": 2}
    evaluate("document.getElementById('start').click()")
    path = eventually(lambda: evaluate("location.pathname.match(/^.experiments.*/)?.[0]"), ignoring=[Error])
    spec = ok(embedded.get(f"/v1{path}"))["spec"]
    assert (spec["methods"][0]["grid"], spec["metrics"], spec["inner"]["folds"]) == ({"C": [3, 7]}, ["roc_auc"], 2)


def test_a_repeated_key_is_an_error(page, embedded):
    page.goto(f"/new?dataset={embedded.upload(blobs(), target='y')['id']}")
    start, box = page.get_by_role("button", name="Start"), page.locator("#json")
    page.locator(GRID).fill('{"C":[1,2],"\\u0043":[5]}')
    expect(page.locator(GRID).locator("..")).to_contain_text("stands twice")
    expect(start).to_be_disabled()
    page.locator(GRID).fill('[{"C":[1,2]},{"C":[5]}]')
    expect(start).to_be_enabled()
    box.fill(box.input_value().replace("{", '{"seed": 1, "name": "}", "seed": 2,', 1))
    expect(box.locator("..")).to_contain_text('"seed" stands twice')
    expect(start).to_be_disabled()


def saved(page, api):
    page.get_by_role("button", name="Save and build").click()
    page.wait_for_url("**/new?dataset=*")
    return ok(api.get(f"/v1/datasets/{page.url.rpartition('=')[2]}"))


@pytest.mark.parametrize("page", [False, True], ids=["cache off", "cache on"], indirect=True)
def test_a_corrected_file_is_read_again_and_the_preview_is_what_is_saved(page, embedded, tmp_path):
    file = tmp_path / f"corrected-{page.cached}.csv"
    page.goto("/upload")
    for rows in (78, 79):
        blobs(rows=rows).to_csv(file, index=False)
        page.locator("[name=file]").set_input_files(file)
        expect(page.get_by_text(f"{rows} rows, 5 columns")).to_be_visible()
        if rows == 78:
            page.locator("[name=target]").first.select_option("y")
        expect(page.locator("#preview")).to_contain_text("Classification")
    blobs(rows=80).to_csv(file, index=False)
    assert saved(page, embedded)["rows"] == 79


def test_a_remedy_fills_its_fields_and_reads_the_file_again(page, embedded, tmp_path):
    frame = blobs(origins=6).assign(region=["NA", "null", "EU"] * 30)
    frame.assign(x0=frame.x0.mask(frame.index < 9, -999)).to_csv(tmp_path / "remedied.csv", index=False)
    remedy = {"origin": "clinic", "exclude": ["x1", "x2"], "missing": {"x0": [-999]}, "not_missing": ["NA", "null"]}
    remedy |= {"task": "classification", "header": True, "skip_rows": 0, "format": "delimited"}
    warnings = [Notice(code="example", message="Something is amiss.", remedy=remedy)]
    templates = Environment(loader=PackageLoader("doubleloop.dashboard"), autoescape=True)
    html = templates.get_template("parts.html").module.warnings(warnings, remedies=True)

    page.goto("/upload")
    page.locator("[name=file]").set_input_files(tmp_path / "remedied.csv")
    page.locator("[name=target]").first.select_option("y")
    expect(page.locator("#preview")).to_contain_text("Classification")
    # No one warning has a field of every kind.
    page.locator("#preview h2").evaluate("(heading, html) => heading.insertAdjacentHTML('afterend', html)", str(html))
    if folder := os.environ.get("SCREENSHOTS"):
        page.get_by_text("More options").click()
        page.screenshot(path=Path(folder, "remedy.png"), full_page=True)
    page.get_by_role("button", name="not_missing").first.click()
    expect(page.locator("#preview")).to_contain_text("6 origins")
    assert [field.input_value() for field in page.locator("[name=not_missing]").all()] == ["NA", "null", ""]
    dataset = saved(page, embedded)
    missing = {column["name"]: column["missing"] for column in dataset["columns"]}
    assert (dataset["origin"], dataset["exclude"], missing["x0"], missing["region"]) == ("clinic", ["x1", "x2"], 9, 0)


def test_the_builder_splits_in_time(page, embedded):
    id = embedded.upload(blobs(200).assign(visit=range(200)), target="y")["id"]
    page.goto("/new")
    page.locator(f'[name=dataset][value="{id}"]').check()
    expect(page.get_by_label("Time column")).to_be_hidden()
    page.get_by_label("Outer splits").select_option(label="In time")
    expect(page.locator("#validation .error")).to_contain_text("need a column")
    for label, value in (("Time column", "visit"), ("Gap,", "1"), ("Window,", "80")):
        page.get_by_label(label).fill(value)
    expect(page.locator("#start")).to_be_enabled()
    outer = json.loads(page.locator("#json").input_value())["outer"]
    assert outer == {"kind": "time_series", "column": "visit", "gap": 1, "window": 80}
