"""In a real browser: what the forms show is what is saved and run."""

import json
import time

import pandas as pd
import pytest
from jinja2 import Environment, PackageLoader
from playwright.sync_api import Error, expect

from doubleloop.spec.base import Notice
from support.api import ok
from support.browser import MARKUP, field, look, opened_page, press, verdict
from support.data import blobs, patients
from support.servers import eventually

GRID = '[data-path="/methods/0/grid"]'


@pytest.fixture
def page(request, embedded):
    """With the back/forward cache off, as Playwright has it, unless the test asks for it."""
    with opened_page(embedded.base_url, cached=getattr(request, "param", False)) as page:
        yield page


def build(page, api, frame=None, **roles):
    """The builder, with one SVM."""
    dataset = api.upload(blobs() if frame is None else frame, **(roles or {"target": "y"}))["id"]
    page.goto("/new")
    page.locator("#json").fill(
        json.dumps({"datasets": [dataset], "methods": [{"estimator": "svm", "grid": "default"}]})
    )
    return dataset


def spec_of(page):
    return json.loads(page.locator("#json").input_value())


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
    build(page, embedded)
    page.locator(GRID).fill("C = 3, 7")
    field(page, "/metrics/0").select_option("roc_auc")
    page.get_by_label("Inner folds").fill("2")
    page.get_by_label("Repeats").fill("2")
    expect(page.locator("#fits")).to_have_text("10 fits")
    evaluate = leave_and_come_back(page, "document.getElementById('start')?.disabled === false")
    time.sleep(0.5)  # For anything that the browser does to the fields late.
    eventually(lambda: evaluate("!document.getElementById('start').disabled"))
    paths = ("/methods/0/grid", "/metrics/0", "/inner/folds")
    shown = [evaluate(f"document.querySelector('[data-path=\"{path}\"]').value") for path in paths]
    assert shown == ["C = 3, 7", "roc_auc", "2"]
    assert json.loads(evaluate("document.getElementById('json').value"))["inner"] == {"folds": 2}
    evaluate("document.getElementById('start').click()")
    path = eventually(lambda: evaluate("location.pathname.match(/^.experiments.*/)?.[0]"), ignoring=[Error])
    spec = ok(embedded.get(f"/v1{path}"))["spec"]
    assert (spec["methods"][0]["grid"], spec["metrics"], spec["inner"]["folds"]) == ({"C": [3, 7]}, ["roc_auc"], 2)


def test_a_repeated_key_is_an_error(page, embedded):
    build(page, embedded)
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
    page.get_by_role("button", name="not_missing").first.click()
    expect(page.locator("#preview")).to_contain_text("6 origins")
    assert [each.input_value() for each in page.locator("[name=not_missing]").all()] == ["NA", "null", ""]
    dataset = saved(page, embedded)
    missing = {column["name"]: column["missing"] for column in dataset["columns"]}
    assert (dataset["origin"], dataset["exclude"], missing["x0"], missing["region"]) == ("clinic", ["x1", "x2"], 9, 0)


def test_another_file_starts_afresh_and_gets_its_positive_class(page, tmp_path):
    blobs().replace({"y": {0: "ill", 1: MARKUP}}).to_csv(tmp_path / "second.csv", index=False)
    blobs(rows=20).to_csv(tmp_path / "first.csv", index=False)
    page.goto("/upload")
    page.locator("[name=file]").set_input_files(tmp_path / "first.csv")
    page.get_by_text("More options").click()
    page.locator("[name=missing]").fill('{"*": [0]}')
    page.locator("[name=file]").set_input_files(tmp_path / "second.csv")
    expect(page.get_by_text("90 rows, 5 columns")).to_be_visible()
    expect(page.locator("[name=missing]")).to_have_value("")
    page.locator("[name=target]").first.select_option("y")
    press(page, "Save")
    field(page, "/metrics/0").select_option("f1")
    expect(page.locator("#builder")).to_contain_text("depends on which")
    page.get_by_label("Positive class").select_option(MARKUP)
    expect(page.locator("#fits")).to_contain_text(" fits")
    assert spec_of(page)["datasets"][0]["positive"] == MARKUP


def test_the_upload_form_follows_its_options_and_keeps_them(page, embedded, tmp_path):
    with pd.ExcelWriter(file := tmp_path / "two sheets.xlsx") as book:
        blobs().to_excel(book, sheet_name="first", index=False)
        blobs(40).rename(columns={"y": "outcome"}).to_excel(book, sheet_name="second", index=False)
    page.goto("/upload")
    page.locator("[name=file]").set_input_files(file)
    expect(page.locator("#refusal")).to_contain_text("second")
    page.locator("[name=sheet]").fill("first")
    page.keyboard.press("Tab")
    page.locator("[name=target]").first.select_option("y")
    page.locator("[name=sheet]").fill("second")
    page.keyboard.press("Tab")
    expect(page.locator("[name=target]").first).not_to_contain_text("y")
    page.locator("[name=target]").first.select_option("outcome")

    page.locator("[name=types]").fill("x0: text")
    page.keyboard.press("Tab")
    expect(page.locator("#refusal")).to_contain_text("Give JSON, with double quotes")
    expect(page.locator("#refusal")).to_be_in_viewport()
    look(page, "options")
    page.reload()
    expect(page.locator("#preview")).to_contain_text("Choose two sheets.xlsx again")
    page.locator("[name=file]").set_input_files(file)
    expect(page.locator("#refusal")).to_contain_text("Give JSON")
    page.locator("[name=types]").fill('{"x0": "categorical"}')
    dataset = saved(page, embedded)
    assert (dataset["rows"], dataset["target"], dataset["columns"][0]["type"]) == (40, "outcome", "categorical")

    page.go_back()
    expect(page.get_by_role("link", name="two sheets", exact=True)).to_be_visible()
    eventually(lambda: page.locator("[name=file]").input_value() == "")
    expect(page.locator("#details")).to_be_hidden()


def test_the_builder_loses_nothing_that_was_typed(page, embedded):
    build(page, embedded)
    kind, fraction, box = page.get_by_label("Outer splits"), page.get_by_label("Test fraction"), page.locator("#json")
    page.get_by_label("Repeats").fill("3")
    for typed in (".2", "0,2", "20%"):
        fraction.fill(typed)
        assert spec_of(page)["outer"] == {"repeats": 3, "test_fraction": 0.2}
    kind.select_option("kfold")
    assert spec_of(page)["outer"] == {"repeats": 3, "kind": "kfold"}
    kind.select_option("holdout")
    expect(fraction).to_have_value("0.2")

    field(page, "/methods/0/name").fill("mine")
    page.locator(GRID).fill("C = 0,1")
    expect(page.locator(GRID).locator("..")).to_contain_text("Write decimals with a point")
    page.locator(GRID).fill("C = .1, 1")
    field(page, "/methods/0/estimator").select_option("linear_svm")
    assert spec_of(page)["methods"] == [{"estimator": "linear_svm", "name": "mine", "grid": {"C": [0.1, 1]}}]

    box.fill(broken := box.input_value().replace('"mine"', '"yours",'))
    expect(fraction).to_be_disabled()
    page.reload()
    expect(box).to_have_value(broken)
    expect(fraction).to_have_value("0.2")
    press(page, "Discard these edits")
    expect(page.locator("#fits")).to_have_text("33 fits")
    assert spec_of(page)["methods"][0]["name"] == "mine"


def test_a_double_click_or_a_lost_answer_starts_one_experiment(page, embedded):
    dataset = build(page, embedded)
    page.route("**/v1/experiments", lambda route: route.fetch() and route.abort(), times=1)
    press(page, "Start")
    expect(page.locator("#problem")).to_contain_text("does not answer")
    page.locator("#start").dblclick()
    verdict(page)
    assert len(embedded.items("/v1/experiments", dataset=dataset)) == 1


def test_the_builder_has_fields_for_calibration_and_searches(page, embedded):
    build(page, embedded)
    page.get_by_text("Report further scores").click()
    page.get_by_role("checkbox", name="log_loss").check()
    calibration = field(page, "/methods/0/calibration/method")
    expect(calibration.locator("..")).to_contain_text("needs probabilities")
    calibration.select_option("sigmoid")
    page.get_by_label("Calibration changes").select_option("true")
    field(page, "/methods/0/search/strategy").select_option("halving")
    page.get_by_label("Ranges").fill("C = 0.01 to 100.0 log; kernel = rbf, linear")
    page.get_by_label("One in so many").fill("2")
    expect(page.locator("#fits")).to_contain_text(" fits")
    look(page, "search")
    field(page, "/methods/0/search/strategy").select_option("bayesian")
    ranges = {"C": {"low": 0.01, "high": 100.0, "log": True}, "kernel": ["rbf", "linear"]}
    assert spec_of(page)["metrics"] == ["accuracy", "log_loss"]
    assert spec_of(page)["methods"][0] == {
        "estimator": "svm",
        "calibration": {"method": "sigmoid", "probabilities_only": True},
        "search": {"strategy": "bayesian", "ranges": ranges},
    }
    field(page, "/methods/0/search/strategy").select_option("")
    assert spec_of(page)["methods"][0]["grid"] == "default"
    assert "search" not in spec_of(page)["methods"][0]


def test_the_builder_splits_in_time_and_poses_another_task_by_keyboard(page, embedded):
    build(page, embedded, patients(200).assign(visit=[day // 2 * 7 % 100 for day in range(200)]), target="y")
    expect(field(page, "/outer/column")).to_be_hidden()
    page.get_by_label("Outer splits").focus()
    page.keyboard.type("In time")
    expect(page.locator("#validation .error")).to_contain_text("need a column")
    for value in ("visit", "3", "1", "80"):
        page.keyboard.press("Tab")
        page.keyboard.type(value)
    page.get_by_text("Use its columns otherwise").press("Enter")
    field(page, "/datasets/0/target").fill("amount")
    expect(field(page, "/datasets/0/task")).to_contain_text("Default: regression")
    assert spec_of(page)["outer"] == {"kind": "time_series", "column": "visit", "folds": 3, "gap": 1, "window": 80}
