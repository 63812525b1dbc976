"""The builder's automatic choice, and its combinations, in a real browser."""

import re

from playwright.sync_api import expect

from support.browser import field, look, press, spec_of, verdict
from support.data import blobs, patients, with_genes


def test_the_builder_starts_from_auto_and_can_change_its_list(page, embedded):
    dataset = embedded.upload(blobs(40), target="y")["id"]
    page.goto(f"/new?dataset={dataset}")
    expect(page.get_by_label("Automatic")).to_be_checked()
    expect(page.locator("#plan")).to_contain_text("best_of, ensemble")
    page.get_by_text("Report further scores").click()
    page.get_by_role("checkbox", name="f1_macro", exact=True).check()
    assert spec_of(page)["metrics"] == ["brier_score", "f1_macro"]

    page.get_by_label("My own list").check()
    expect(field(page, "/methods/5/estimator")).to_have_value("ensemble")
    # The combinations follow the list, so a member can be removed.
    page.get_by_role("button", name="Remove").nth(2).click()
    field(page, "/methods/3/members").fill("elastic_net")
    field(page, "/outer/repeats").fill("3")
    assert spec_of(page)["methods"][-2:] == [
        {"estimator": "best_of", "members": ["elastic_net"]},
        {"estimator": "ensemble"},
    ]
    look(page, "combinations")
    press(page, "Start")
    verdict(page)
    page.get_by_label("Method to fit on all rows").select_option("ensemble")
    look(page, "ensemble")
    press(page, "Fit a final model")
    expect(page.get_by_text("It was tuned on all rows, and chose weights")).to_be_visible()
    look(page, "ensemble-model")


def test_the_time_is_told_before_the_start_and_a_budget_shortens_it(page, embedded):
    dataset = embedded.upload(blobs(300), target="y")["id"]
    page.goto(f"/new?dataset={dataset}")
    expect(page.locator("#estimate")).to_contain_text(re.compile(r"About (a|\d+) seconds?\. This assumes 2 slots"))
    budget = page.get_by_label("Seconds you will wait")
    budget.fill("0.01")
    expect(page.locator("#plan")).to_have_text("of dummy, elastic_net")
    expect(page.locator("#warnings")).to_contain_text("leaves out")
    look(page, "budget")

    page.get_by_label("The standard set").check()
    expect(budget).to_be_hidden()
    assert "budget_seconds" not in spec_of(page)
    page.get_by_label("Automatic").check()
    assert spec_of(page)["budget_seconds"] == 0.01
    press(page, "Start")
    verdict(page)
    form = page.get_by_role("form", name="An analysis")
    expect(form.locator(".forecast")).to_contain_text("About")
    field(page, "/permutations").fill("99999")
    expect(form.locator(".warnings")).to_contain_text("fewer permutations")
    look(page, "long-analysis")


def test_clinical_against_clinical_and_genes_by_clicks(page, embedded):
    frame = with_genes(patients())
    dataset = embedded.upload(frame.drop(columns=["amount", "days", "died", "w", "x2"]), target="y", origin="clinic")
    page.goto(f"/new?dataset={dataset['id']}")
    keep = page.get_by_label("Block to keep")
    expect(keep).to_be_hidden()
    page.get_by_text("Does a block of columns add anything?").click()
    page.get_by_label("Blocks, as in").fill("clinical = x0, x1, stage; genes = G*")
    keep.select_option("clinical")
    page.get_by_label("Seconds you will wait").fill("0.01")
    expect(page.locator("#plan")).to_have_text("of dummy, elastic_net, clinical alone")
    look(page, "blocks")
    press(page, "Start")
    expect(page.get_by_text("Adding genes to clinical")).to_be_visible(timeout=60_000)
    expect(page.get_by_role("heading", name="Gain over the kept columns")).to_be_visible()
    look(page, "gain")
