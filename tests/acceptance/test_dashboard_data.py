"""In a real browser: what the Data page shows is what is saved."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from doubleloop.dashboard.rendering import environment
from doubleloop.spec.base import Notice
from support.api import ok
from support.browser import MARKUP, field, follow, look, press, spec_of
from support.data import blobs, patients
from support.servers import eventually


def saved(page, api):
    page.get_by_role("button", name="Save and build").click()
    page.wait_for_url("**/new?dataset=*")
    return ok(api.get(f"/v1/datasets/{page.url.rpartition('=')[2]}"))


def test_a_remedy_fills_its_fields_and_reads_the_file_again(page, embedded, tmp_path):
    frame = blobs(origins=6).assign(region=["NA", "null", "EU"] * 30)
    frame.assign(x0=frame.x0.mask(frame.index < 9, -999)).to_csv(tmp_path / "remedied.csv", index=False)
    remedy = {"origin": "clinic", "exclude": ["x1", "x2"], "missing": {"x0": [-999]}, "not_missing": ["NA", "null"]}
    remedy |= {"task": "classification", "header": True, "skip_rows": 0, "format": "delimited"}
    warnings = [Notice(code="example", message="Something is amiss.", remedy=remedy)]
    html = environment().get_template("parts.html").module.warnings(warnings, remedies=True)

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
    # Typed, but with no event of a change, which a browser can omit.
    typing = "(input, text) => { input.value = text; input.dispatchEvent(new Event('input', {bubbles: true})) }"
    page.locator("[name=types]").evaluate(typing, '{"x0": "categorical"}')
    dataset = saved(page, embedded)
    assert (dataset["rows"], dataset["target"], dataset["columns"][0]["type"]) == (40, "outcome", "categorical")

    page.go_back()
    expect(page.get_by_role("link", name="two sheets", exact=True)).to_be_visible()
    eventually(lambda: page.locator("[name=file]").input_value() == "")
    expect(page.locator("#details")).to_be_hidden()


def choose(page, file):
    page.goto("/upload")
    page.locator("[name=file]").set_input_files(file)


def test_a_remedy_for_one_sheet_is_undone_for_another(page, tmp_path):
    with pd.ExcelWriter(file := tmp_path / "causes.xlsx", engine="xlsxwriter") as book:
        blobs().to_excel(book, sheet_name="titled", index=False, startrow=2)
        book.sheets["titled"].write(0, 0, "A title")
        blobs(60).to_excel(book, sheet_name="plain", index=False)
    choose(page, file)
    page.locator("[name=sheet]").fill("titled")
    page.keyboard.press("Enter")
    press(page, "Read again with skip_rows")
    expect(page.locator("[name=skip_rows]")).to_have_value("2")
    page.locator("[name=sheet]").fill("plain")
    page.keyboard.press("Enter")
    expect(page.get_by_text("60 rows, 5 columns")).to_be_visible()


def test_a_remedy_leaves_the_preview_in_view_and_is_undone_for_another_target(page, embedded, tmp_path):
    blobs(60).assign(score=[20 + row // 2 for row in range(60)]).to_csv(tmp_path / "scores.csv", index=False)
    choose(page, tmp_path / "scores.csv")
    page.locator("[name=target]").first.select_option("score")
    press(page, "Read again with task = regression")
    expect(page.get_by_role("list", name="Set by remedies")).to_contain_text("task = regression")
    expect(page.locator("[name=task]")).to_be_hidden()
    expect(page.get_by_text("60 rows, 6 columns")).to_be_in_viewport()
    look(page, "remedied")
    page.locator("[name=target]").first.select_option("y")
    dataset = saved(page, embedded)
    assert (dataset["task"], dataset["rows"]) == ("classification", 60)


def test_the_event_is_chosen_a_plain_code_is_taken_and_left_out_columns_are_marked(page, embedded, tmp_path):
    frame = patients()[["x0", "x2", "days", "died"]].replace({"died": {0: "kind A", 1: "kind B"}})
    frame.assign(x0=frame.x0.mask(frame.index < 9, -999)).to_csv(tmp_path / "events.csv", index=False)
    choose(page, tmp_path / "events.csv")
    page.locator("[name=target]").first.select_option("died")
    page.locator("[name=time]").select_option("days")
    expect(page.locator("#refusal")).to_contain_text("kind B")
    page.get_by_label("Positive class, or event").select_option("kind B")
    expect(page.locator("#preview")).to_contain_text("kind B marks the event")
    page.get_by_text("More options").click()
    page.locator("[name=missing]").fill("-999")
    page.locator("[name=exclude]").select_option("x2")
    marks = page.get_by_role("region", name="The first rows").locator("tr.quiet td")
    expect(marks).to_contain_text(["9 missing", "left out", "time", "target"])
    look(page, "event")
    dataset = saved(page, embedded)
    assert (dataset["survival"]["event"], dataset["columns"][0]["missing"]) == ("kind B", 9)


def test_the_warnings_of_a_saved_dataset_have_buttons(page, embedded, tmp_path):
    frame = blobs(origins=6).assign(leak=lambda rows: rows.y)
    frame.assign(x0=frame.x0.mask(frame.index < 9, -999)).to_csv(file := tmp_path / "warned.csv", index=False)
    first = embedded.upload(file.read_bytes(), name="warned", target="y", origin="clinic", exclude="x3")
    page.goto(f"/datasets/{first['id']}")
    look(page, "warned")
    follow(page, "New experiment with exclude = x3, leak")
    assert spec_of(page)["datasets"] == [{"dataset": first["id"], "exclude": ["x3", "leak"]}]

    page.go_back()
    page.get_by_role("link", name="Upload again with missing").click()
    expect(page.locator("#preview")).to_contain_text("Choose the file of warned")
    page.locator("[name=file]").set_input_files(file)
    expect(page.locator("#preview")).to_contain_text("9 missing")
    second = saved(page, embedded)
    assert (second["name"], second["origin"], second["exclude"]) == ("warned, amended", "clinic", ["x3"])
    assert second["columns"][0]["missing"] == 9


# Last, as the browser is started anew for the cache.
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
