"""In a real browser: what the builder shows is what is run."""

import json
import os
import random
import time

import pytest
from playwright.sync_api import Error, expect

from support.api import ok
from support.browser import field, follow, look, press, spec_of, verdict
from support.data import blobs, patients
from support.form_edits import contradictions, fill_in, random_edit, visible_values
from support.servers import eventually

GRID = '.method [data-path="/grid"]'


def build(page, api, frame=None, **roles):
    """The builder, with one SVM."""
    dataset = api.upload(blobs() if frame is None else frame, **(roles or {"target": "y"}))["id"]
    page.goto("/new")
    page.locator("#json").fill(
        json.dumps({"datasets": [dataset], "methods": [{"estimator": "svm", "grid": "default"}]})
    )
    return dataset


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
    expect(fraction).to_have_value("20%")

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
    expect(fraction).to_have_value("20%")
    press(page, "Discard these edits")
    expect(page.locator("#fits")).to_have_text("33 fits")
    assert spec_of(page)["methods"][0]["name"] == "mine"


def test_a_double_click_or_a_lost_answer_starts_one_experiment(page, embedded):
    dataset = build(page, embedded)
    page.route("**/v1/experiments", lambda route: route.fetch() and route.abort(), times=1)
    press(page, "Start")
    expect(page.locator("#problem")).to_contain_text("answer")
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
    page.get_by_label("Ranges, as in").fill("C = 0.01 to 100.0 log; kernel = rbf, linear")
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


def test_editing_changes_only_what_is_edited(page, embedded):
    small, large = (embedded.upload(blobs(rows=rows), target="y")["id"] for rows in (10, 90))
    forest = {"estimator": "random_forest", "params": {"n_estimators": 2}, "grid": {"max_features": [1, 1.0]}}
    first = embedded.run(
        name="exact", datasets=[small, large], methods=[forest], outer={"repeats": 2}, metadata={"lot": 2**60 + 1}
    )

    def run_again():
        press(page, "Start")
        verdict(page)
        return ok(embedded.get(f"/v1/experiments/{page.url.rpartition('/')[2]}"))["spec"]

    page.goto(f"/new?like={first.id}")
    expect(field(page, "/methods/0/grid")).to_have_value("max_features = 1, 1.0")
    copied = first.info["spec"] | {"name": "exact (run 2)"}
    assert json.dumps(run_again(), sort_keys=True) == json.dumps(copied, sort_keys=True)
    assert [entry["inner"]["folds"] for entry in first.info["spec"]["datasets"]] == [3, 5]
    follow(page, "Edit and run again")
    expect(page.get_by_label("Inner folds")).to_be_hidden()
    look(page, "own-splits")
    press(page, "Use the same inner splits for all")
    page.get_by_label("Inner folds").fill("2")
    third = run_again()
    assert (third["name"], third["inner"]["folds"]) == ("exact (run 3)", 2)

    entries = [large, {"dataset": large, "name": "values", "target": "x0", "exclude": ["y"]}]
    mixed = embedded.run(datasets=entries, methods=[{"estimator": "dummy"}], outer={"folds": 3})
    page.goto(f"/new?like={mixed.id}")
    press(page, "Use the same outer splits for all")
    page.get_by_label("Outer folds").fill("3")
    page.get_by_label("Repeats").fill("2")
    assert [(entry["outer"]["folds"], entry["outer"]["repeats"]) for entry in run_again()["datasets"]] == [(3, 2)] * 2


def sent_by_start(page):
    """The request that Start sends, which is kept from the service."""
    page.route("**/v1/experiments", lambda route: route.fulfill(status=409, json={"detail": "Held back."}), times=1)
    with page.expect_request("**/v1/experiments") as request:
        page.locator("#start").click()
    expect(page.locator("#problem")).to_have_text("Held back.")
    return request.value.post_data_json


def checked(page):
    """Waits for the service's answer, and gives whether the form is ready."""
    page.wait_for_selector("#fits:not([aria-busy])")
    return page.locator("#start").is_enabled()


@pytest.fixture(scope="module")
def originals(embedded):
    """Experiments to copy, with much that a copy could hide, and their datasets."""
    small = embedded.upload(blobs(rows=14, seed=5), name="random edits, small", target="y")["id"]
    clinics = embedded.upload(patients(), name="random edits, clinics", target="y", origin="clinic", row_weight="w")[
        "id"
    ]
    tuned = {"estimator": "logistic_regression", "grid": {"C": [1, 2.0]}, "threshold": {"metric": "f1", "folds": 2}}
    searched = {
        "estimator": "decision_tree",
        "search": {"ranges": {"max_depth": {"low": 1, "high": 4}}, "candidates": 2},
    }
    searched |= {"impute": {"strategy": "mean", "indicator": True}, "calibration": {"folds": 2}}
    specs = [
        {"datasets": [clinics], "methods": [tuned, searched], "outer": {"folds": 3, "only": [0]}, "reuse": False},
        {
            "datasets": [{"dataset": small, "outer": {"repeats": 2}}, {"dataset": clinics, "origin": None}],
            "methods": [{"estimator": "dummy"}],
            "metrics": ["f1", "accuracy", "roc_auc"],
        },
    ]
    return [embedded.run(**spec).id for spec in specs], [small, clinics]


@pytest.mark.parametrize("seed", range(3))
def test_after_random_edits_the_request_is_that_of_a_fresh_form_that_shows_the_same(page, originals, seed):
    experiments, datasets = originals
    chance = random.Random(seed)
    addresses = [*(f"/new?like={id}" for id in experiments), f"/new?dataset={datasets[1]}"]
    fresh = page.context.new_page()
    # It remembers no draft, so that each visit starts anew.
    fresh.add_init_script("history.replaceState = () => {}")
    page.goto(addresses[seed % 3])
    for step in range(int(os.environ.get("FORM_STEPS", 20))):
        draw = chance.random()
        if draw < 0.05:
            page.goto(chance.choice(addresses))
        elif draw < 0.15:
            before = visible_values(page)
            page.reload()
            assert visible_values(page) == before, step
        else:
            random_edit(page, chance, datasets)
        shown = visible_values(page)
        is_thorough = step % 9 == 0
        if is_thorough:
            fresh.goto("/new")
        fill_in(fresh, shown)
        assert visible_values(fresh) == shown, step
        assert spec_of(page) == spec_of(fresh), step
        assert contradictions(shown, spec_of(page)) == [], step
        if is_thorough:
            assert checked(page) == checked(fresh), step
            if checked(page):
                name = field(page, "/name").get_attribute("placeholder")
                assert sent_by_start(page) == {"name": name, **spec_of(fresh)}, step


def test_a_copy_sends_nothing_that_its_cleared_fields_deny(page, embedded, originals):
    (detailed, two_datasets), (small, _) = originals
    page.goto(f"/new?like={detailed}")
    for summary in page.get_by_text("Steps, columns and fixed parameters").all():
        summary.click()
    assert checked(page)
    look(page, "copy")
    field(page, "/methods/0/threshold/metric").fill("")
    field(page, "/methods/1/impute/strategy").select_option("")
    first, second = sent_by_start(page)["methods"]
    assert "threshold" not in first
    assert "impute" not in second
    expect(field(page, "/methods/1/impute/strategy")).to_contain_text("Default: The median")

    page.goto(f"/new?like={two_datasets}")
    expect(page.get_by_label("Repeats")).to_be_hidden()
    assert "repeats = 2" in field(page, "/datasets/0/outer").input_value()
    press(page, "Use the same outer splits for all")
    assert "repeats" not in json.dumps(sent_by_start(page)["datasets"])

    # Its name follows its methods, and is not that of the original.
    page.goto(f"/new?dataset={small}")
    page.locator("#json").fill(json.dumps({"datasets": [small], "methods": [{"estimator": "dummy"}]}))
    press(page, "Start")
    verdict(page)
    follow(page, "Edit and run again")
    assert sent_by_start(page)["name"] == "random edits, small: dummy (run 2)"


def test_edits_keep_what_they_are_not_about(page, embedded):
    dataset = embedded.upload(blobs(origins=6, seed=3), target="y", exclude="clinic")["id"]
    page.goto(f"/new?dataset={dataset}")
    page.get_by_label("The standard set").check()
    page.get_by_text("Use its columns otherwise").click()
    page.get_by_label("Origin", exact=True).fill("clinic")
    page.get_by_label("Treat the rows as independent").check()
    expect(page.get_by_label("Origin", exact=True)).to_be_hidden()
    assert spec_of(page)["datasets"] == [{"dataset": dataset, "origin": None}]
    page.get_by_label("Treat the rows as independent").uncheck()
    page.locator(f"[value={dataset}]").uncheck()
    press(page, "Add a method")
    expect(page.locator("#problem")).to_contain_text("Choose a dataset")
    expect(page.get_by_label("The standard set")).to_be_checked()
    page.locator(f"[value={dataset}]").check()

    page.get_by_label("Seed").fill("no number")
    assert not checked(page)
    press(page, "Add a method")
    expect(page.locator(".method")).to_have_count(6)
    page.get_by_label("Seed").fill("")

    field(page, "/methods/2/grid").fill("C = 3, 7")
    field(page, "/methods/2/grid").press("Enter")
    field(page, "/methods/2/search/strategy").select_option("random")
    press(page, "Remove")
    field(page, "/methods/1/search/strategy").select_option("")
    page.get_by_text("Report further scores").click()
    page.get_by_role("checkbox", name="f1", exact=True).check()
    for metric in ("roc_auc", ""):
        field(page, "/metrics/0").select_option(metric)
    sent = sent_by_start(page)
    assert sent["datasets"] == [{"dataset": dataset, "origin": "clinic"}]
    assert (sent["methods"][1]["grid"], sent["metrics"]) == ({"C": [3, 7]}, ["accuracy", "f1"])
    assert embedded.items("/v1/experiments", dataset=dataset) == []


def test_a_deleted_dataset_can_be_taken_out_of_the_draft(page, embedded):
    kept, deleted = (embedded.upload(blobs(seed=seed), target="y")["id"] for seed in (11, 12))
    page.goto(f"/new?dataset={deleted}")
    page.locator(f"[value={kept}]").check()
    embedded.delete(f"/v1/datasets/{deleted}").raise_for_status()
    page.reload()
    expect(page.locator(".entry .error")).to_contain_text(deleted)
    press(page, "Take this dataset out")
    assert sent_by_start(page)["datasets"] == [{"dataset": kept}]


# Last, as the browser is started anew for the cache.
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
    paths = ("/grid", "/metrics/0", "/inner/folds")
    shown = [evaluate(f"document.querySelector('[data-path=\"{path}\"]').value") for path in paths]
    assert shown == ["C = 3, 7", "roc_auc", "2"]
    assert json.loads(evaluate("document.getElementById('json').value"))["inner"] == {"folds": 2}
    evaluate("document.getElementById('start').click()")
    path = eventually(lambda: evaluate("location.pathname.match(/^.experiments.*/)?.[0]"), ignoring=[Error])
    spec = ok(embedded.get(f"/v1{path}"))["spec"]
    assert (spec["methods"][0]["grid"], spec["metrics"], spec["inner"]["folds"]) == ({"C": [3, 7]}, ["roc_auc"], 2)
