"""In a real browser. With SCREENSHOTS naming a folder, each page is saved there."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from support.api import ok
from support.data import blobs
from support.needs import program
from support.servers import Server, environment

MARKUP = "<img src=x onerror=alert(1)>\"'&"
expect.set_options(timeout=120_000)


@pytest.fixture
def page():
    quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        page, trouble = playwright.chromium.launch(executable_path=program("chromium"), args=quiet).new_page(), []
        page.on("console", lambda message: trouble.append(message.text) if message.type == "error" else None)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on(
            "dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else trouble.append(dialog.message)
        )
        page.on(
            "request",
            lambda request: (
                None
                if "//127.0.0.1:" in request.url or request.url.startswith("data:")
                else trouble.append(request.url)
            ),
        )
        page.trouble = trouble
        yield page
        assert trouble == []


def look(page, name):
    page.wait_for_load_state()
    for width, scheme in ((390, "dark"), (1200, "light")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{scheme}.png"), full_page=True)


@pytest.mark.parametrize("with_keys", [False, True])
def test_from_a_file_to_a_downloaded_table(page, tmp_path, with_keys):
    frame = blobs(origins=6).rename(columns={"y": MARKUP})
    frame.assign(clinic=frame.clinic + "<b>").to_csv(tmp_path / "trial.csv", index=False)
    create = [sys.executable, "-m", "doubleloop", "keys", "create", "lab", "--role", "write", "--data-dir", tmp_path]
    key = subprocess.check_output(create, env=environment(), text=True).strip() if with_keys else None
    with Server(data_dir=tmp_path) as server:
        page.goto(server.url)
        if key:
            look(page, "sign-in")
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
        page.get_by_role("link", name="Upload a table").click()
        page.locator("[name=file]").set_input_files(tmp_path / "trial.csv")
        expect(page.get_by_text("90 rows, 6 columns")).to_be_visible()
        page.locator("[name=target]").first.select_option(MARKUP)
        expect(page.get_by_text("give it as origin")).to_be_visible()
        page.locator("[name=origin]").select_option("clinic")
        expect(page.get_by_text("6 origins")).to_be_visible()
        look(page, "upload")
        page.get_by_role("button", name="Save and build").click()

        page.get_by_label("Name of the experiment").fill(MARKUP)
        grid = page.locator('[data-path="/methods/0/grid"]')
        grid.fill('{"C": [1, -1]}')
        expect(grid.locator("..")).to_contain_text("C cannot be -1")
        look(page, "new")
        grid.fill('{"C": [1, 10]}')
        expect(page.locator("#fits")).to_have_text("78 fits")
        expect(page.get_by_label("Outer splits")).to_contain_text("Default: Leave one origin out")
        look(page, "ready")
        page.get_by_role("button", name="Start").click()

        expect(page.get_by_role("heading", name="Verdict")).to_be_visible()
        expect(page.locator("h1")).to_have_text(MARKUP)
        look(page, "result")
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        with page.expect_download() as download:
            page.get_by_label("scores as csv", exact=True).click()
        assert len(Path(download.value.path()).read_text().splitlines()) == 1 + 3 * 6

        page.get_by_role("link", name="Edit and run again").click()
        page.get_by_role("button", name="Add a method").click()
        page.get_by_role("button", name="Start").click()
        expect(page.get_by_text("78 reused")).to_be_visible()
        if key:
            assert "default-src 'self'" in page.goto(server.url).headers["content-security-policy"]
            page.get_by_role("button", name="Sign out").click()
            expect(page.get_by_label("API key")).to_be_visible()


def test_editing_changes_only_what_is_edited(page, embedded):
    small, large = (embedded.upload(blobs(rows=rows), target="y")["id"] for rows in (10, 90))
    forest = {"estimator": "random_forest", "params": {"n_estimators": 2}, "grid": {"max_features": [1, 1.0]}}
    first = embedded.run(datasets=[small, large], methods=[forest], outer={"repeats": 2}, metadata={"lot": 2**60 + 1})

    def run_again():
        page.get_by_role("button", name="Start").click()
        expect(page.get_by_role("heading", name="Verdict")).to_be_visible()
        return ok(embedded.get(f"/v1/experiments/{page.url.rpartition('/')[2]}"))["spec"]

    page.goto(str(embedded.base_url.join(f"/new?like={first.id}")))
    assert json.dumps(run_again(), sort_keys=True) == json.dumps(first.info["spec"], sort_keys=True)
    assert [entry["inner"]["folds"] for entry in first.info["spec"]["datasets"]] == [3, 5]
    page.get_by_role("link", name="Edit and run again").click()
    page.get_by_label("Inner folds").fill("2")
    assert run_again()["inner"]["folds"] == 2

    entries = [large, {"dataset": large, "name": "values", "target": "x0", "exclude": ["y"]}]
    mixed = embedded.run(datasets=entries, methods=[{"estimator": "dummy"}], outer={"folds": 3})
    page.goto(str(embedded.base_url.join(f"/new?like={mixed.id}")))
    page.get_by_label("Repeats").fill("2")
    assert [(entry["outer"]["folds"], entry["outer"]["repeats"]) for entry in run_again()["datasets"]] == [(3, 2)] * 2


def test_another_file_starts_afresh_and_gets_its_positive_class(page, embedded, tmp_path):
    blobs().replace({"y": {0: "ill", 1: MARKUP}}).to_csv(tmp_path / "second.csv", index=False)
    blobs(rows=20).to_csv(tmp_path / "first.csv", index=False)
    page.goto(str(embedded.base_url.join("/upload")))
    page.locator("[name=file]").set_input_files(tmp_path / "first.csv")
    page.get_by_text("More options").click()
    page.locator("[name=missing]").fill('{"*": [0]}')
    page.locator("[name=file]").set_input_files(tmp_path / "second.csv")
    expect(page.get_by_text("90 rows, 5 columns")).to_be_visible()
    expect(page.locator("[name=missing]")).to_have_value("")
    page.locator("[name=target]").first.select_option("y")
    expect(page.locator("#preview")).to_contain_text("Classification")
    look(page, "options")
    page.get_by_role("button", name="Save and build").click()
    page.get_by_label("Metric").select_option("f1")
    expect(page.locator("#builder")).to_contain_text("depends on which")
    page.locator("[name=positive]:visible").select_option(MARKUP)
    expect(page.get_by_role("button", name="Start")).to_be_enabled()
    assert json.loads(page.locator("#json").input_value())["datasets"][0]["positive"] == MARKUP
    look(page, "positive")


def test_failures_and_deleting(page, embedded):
    dataset = embedded.upload(blobs(), name="with failures", target="y")
    methods = [{"estimator": "knn", "grid": {"n_neighbors": [5, 60]}}, {"estimator": "dummy"}]
    methods.append({"name": "broken", "estimator": "troublemaker", "params": {"act": "raise"}})
    experiment = embedded.run(datasets=[dataset["id"]], methods=methods, metrics=["f1"])
    page.goto(address := str(embedded.base_url.join(f"/experiments/{experiment.id}")))
    for words in (
        "60 failed cells",
        "knn: 50 like this one",
        "broken has no results",
        "positive class of with failures",
    ):
        expect(page.locator("main")).to_contain_text(words)
    look(page, "failures")
    page.get_by_role("button", name="Delete").click()
    page.wait_for_url(str(embedded.base_url.join("/")))
    page.get_by_role("link", name="Data", exact=True).click()
    page.get_by_role("button", name="Delete with failures").click()
    expect(page.get_by_role("cell", name="with failures", exact=True)).to_have_count(0)
    assert page.goto(address).status == 404
    look(page, "missing")
    assert "404" in page.trouble.pop()


def test_the_demo_cancelling_and_the_api_page(page, tmp_path):
    with Server(data_dir=tmp_path) as server:
        page.goto(server.url)
        look(page, "empty")
        page.get_by_role("button", name="Run the demo").click()
        expect(page.get_by_role("heading", name="Verdict")).to_be_visible()
        look(page, "demo")

        methods = [{"estimator": "lda"}, {"estimator": "troublemaker", "params": {"seconds": 1}}]
        slow = server.api.submit(name="A slow one", datasets=["demo wine"], methods=methods, outer={"repeats": 60})
        page.goto(f"{server.url}/experiments/{slow.id}")
        expect(page.get_by_text(" left")).to_be_visible()
        look(page, "progress")
        page.get_by_role("button", name="Cancel").click()
        page.get_by_role("button", name="Resume").click()
        page.get_by_role("button", name="Cancel").wait_for()
        page.goto(server.url)
        look(page, "front")
        page.goto(f"{server.url}/docs")
        expect(page.get_by_text("/v1/experiments/validate").first).to_be_visible()
