"""The guides, as they are written: their code, and their clicks in a real browser."""

import shlex
from contextlib import chdir

import pandas as pd
import pytest
from playwright.sync_api import expect

from support.browser import downloaded, downloaded_file, field, follow, look, press, sign_in, verdict
from support.guides import PAGES, blocks, examples, python_blocks, run
from support.manuscripts import Manuscript
from support.needs import reference
from support.servers import Server, TlsProxy, command, keys


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("tables")):
        for guide in ("clinics", "genes", "survival", "study"):
            exec(python_blocks(f"guides/{guide}.md")[0], {})
    return folder


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    key = keys("create", "lab", "--role", "write", data_dir=folder)
    with Server(data_dir=folder, root_path="/lab/dl") as server, TlsProxy(folder, server.port, "/lab/dl") as proxy:
        yield proxy.url, key
        assert server.tracebacks == []


@pytest.fixture(params=["without keys", "with a key, behind a TLS proxy with a prefix"])
def page(request, chromium):
    with chromium.page() as page:
        if request.param == "without keys":
            page.goto(str(request.getfixturevalue("embedded").base_url))
        else:
            url, key = request.getfixturevalue("guarded")
            page.goto(f"{url}/")
            look(page, "sign-in")
            sign_in(page, key)
            (cookie,) = page.context.cookies()
            assert (cookie["secure"], cookie["httpOnly"], cookie["path"]) == (True, True, "/lab/dl/")
        yield page


def choose_file(page, file, target, name):
    follow(page, "Data")
    page.get_by_label("Drop a file here").set_input_files(file)
    page.locator("[name=target]").first.select_option(target)
    page.get_by_label("Name", exact=True).fill(name)


def manuscript_on(page):
    link = page.get_by_role("link", name="Manuscript as Word")
    return Manuscript(downloaded_file(page, link).read_bytes())


def write_up(page, subgroups, names):
    page.wait_for_load_state("domcontentloaded")
    page.get_by_label("The rows are").fill("patients")
    page.get_by_label("The origins are").fill("clinics")
    page.get_by_label("Names of columns").fill(names)
    page.get_by_label("Subgroups, with any cut points").fill(subgroups)
    with page.expect_event("load"):
        press(page, "Save the words and subgroups")
    expect(page.get_by_label("Subgroups, with any cut points")).to_have_value(subgroups)


def validate_and_update(page, cohort):
    page.locator("#validate select").select_option(label=cohort)
    press(page, "Validate")
    expect(page.get_by_text("applied unchanged to")).to_be_visible()
    page.wait_for_load_state("domcontentloaded")
    page.get_by_label("Rows of the new clinic").select_option(label=cohort)
    press(page, "Update")
    expect(page.locator("h1")).to_contain_text(f"updated on {cohort}")


# The other guides are clicked through without keys.
@pytest.mark.parametrize("page", ["with a key, behind a TLS proxy with a prefix"], indirect=True)
def test_clinics_by_clicks(page, tables):
    choose_file(page, tables / "clinics.csv", "disease", "five clinics by clicks")
    page.locator("[name=origin]").select_option("clinic")
    expect(page.get_by_text("5 origins")).to_be_visible()
    look(page, "upload")
    press(page, "Read again with missing")
    press(page, "Save")
    expect(page.get_by_label("Automatic")).to_be_checked()
    page.get_by_label("Positive class").select_option("ill")
    page.get_by_text("A threshold for a purpose").click()
    page.get_by_label("Sensitivity to reach", exact=True).fill("90%")
    expect(page.locator("#fits")).to_contain_text(" fits")
    expect(page.get_by_label("Outer splits")).to_contain_text("Default: Leave one origin out")
    look(page, "builder")
    press(page, "Start")

    verdict(page)
    expect(page.locator(".verdict", has_text="On average at new sites, expect its AUC")).to_be_visible()
    expect(page.locator("h1")).to_have_text("five clinics by clicks: 7 methods")
    expect(page.get_by_role("heading", name="Each origin, and a new one")).to_be_visible()
    page.get_by_label("at a risk of").fill("0.3")
    press(page, "Show")
    expect(page.get_by_text("Where a risk of 0.3 or more")).to_be_visible()
    write_up(page, "smoker; age = 55, 65", "marker = Serum marker")
    expect(page.get_by_role("cell", name="smoker: yes")).to_be_visible()
    look(page, "clinics")
    page.get_by_label("Method to fit on all rows").select_option("elastic_net")
    press(page, "Fit a final model")
    expect(page.get_by_role("columnheader", name="Odds ratio")).to_be_visible()

    model = page.url
    choose_file(page, tables / "later.csv", "disease", "a sixth clinic by clicks")
    press(page, "Save")
    follow(page, "About a sixth clinic by clicks")
    expect(page.get_by_role("heading", name="100 rows, 5 columns")).to_be_visible()
    page.goto(model)
    validate_and_update(page, "a sixth clinic by clicks")
    page.get_by_label("New rows").set_input_files(tables / "later.csv")
    press(page, "Predict")
    header, *rows = downloaded(page, page.get_by_role("link", name="Download all 100")).splitlines()
    assert (header, len(rows)) == ("row,predicted,scores.ill,scores.well,score_kind,line", 100)
    look(page, "model")
    assert all(words in manuscript_on(page).prose for words in ("500 patients from 5 clinics", "Serum marker"))
    follow(page, "Back to the experiment")
    follow(page, "five clinics by clicks")
    expect(page.get_by_role("row", name="Arles 100")).to_be_visible()
    expect(page.get_by_role("region", name="The first rows")).to_contain_text("23 missing")
    look(page, "dataset")


@pytest.mark.parametrize("page", ["without keys"], indirect=True)
def test_the_heart_study_by_clicks(page, tmp_path):
    heart = pd.read_csv(reference("origins/heart-clinics.csv"))
    for name, rows in heart.groupby(heart.clinic.eq("hungarian").map({True: "Budapest", False: "three clinics"})):
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    choose_file(page, tmp_path / "Budapest.csv", "disease", "Budapest")
    press(page, "Save")
    expect(page.get_by_label("Automatic")).to_be_checked()
    choose_file(page, tmp_path / "three clinics.csv", "disease", "three clinics by clicks")
    page.locator("[name=origin]").select_option("clinic")
    expect(page.get_by_text("3 origins")).to_be_visible()
    press(page, "Save")
    page.get_by_text("A threshold for a purpose").click()
    page.get_by_label("Sensitivity to reach", exact=True).fill("0.9")
    expect(page.locator("#fits")).to_contain_text(" fits")
    press(page, "Start")

    verdict(page)
    page.get_by_label("Method to fit on all rows").select_option("elastic_net")
    press(page, "Fit a final model")
    expect(page.get_by_text("chosen to reach a sensitivity of 90%")).to_be_visible()
    page.get_by_label("Names of values").fill("sex: 0 = Women; sex: 1 = Men")
    write_up(page, "sex; age = 50, 65", "chol = Cholesterol; sex = Sex")
    validate_and_update(page, "Budapest")
    look(page, "heart")
    manuscript = manuscript_on(page)
    manuscript.assert_fit_for_a_journal()
    assert {"The model", "External validation", "Updating", "Subgroups"} <= set(manuscript.headings)
    assert all(words in manuscript.text for words in ("Cholesterol", "Sex: Women", "age: 65 and over", "of 90%"))


@pytest.mark.parametrize("page", ["without keys"], indirect=True)
def test_genes_by_clicks(page, tables):
    choose_file(page, tables / "genes.csv", "tissue", "expression by clicks")
    press(page, "Save")
    expect(page.locator("#fits")).to_contain_text(" fits")
    page.get_by_label("My own list").check()
    for _ in range(5):
        page.get_by_role("button", name="Remove").nth(1).click()
    press(page, "Add a method")
    method = page.locator(".method").last
    field(page, "/methods/1/estimator").select_option("logistic_regression")
    method.get_by_text("Steps, columns and fixed parameters").click()
    method.get_by_label("Steps, in order").fill("standardize, select_k_best")
    method.get_by_label("Grid:").fill("select_k_best.k = 5, 20, 100; C = 0.1, 1")
    page.get_by_label("Outer splits").select_option(label="k-fold")
    field(page, "/metrics/0").select_option("roc_auc")
    expect(page.locator("#fits")).to_have_text("320 fits")
    look(page, "methods")
    press(page, "Start")

    verdict(page)
    page.get_by_label("Question").select_option(label="Better than chance?")
    page.get_by_label("Permutations").fill("24")
    press(page, "Analyse")
    expect(page.locator("#live progress")).to_be_visible()
    expect(page.locator(".verdict", has_text="(permutation test, p = 0.04)")).to_be_visible()
    look(page, "genes")
    manuscript = manuscript_on(page)
    assert "on permuted outcomes" in manuscript.prose
    assert {row[0] for row in manuscript.table("that most splits kept")[1:6]} == {f"gene{n}" for n in range(1, 6)}
    follow(page, "Columns used, and coefficients")
    expect(page.get_by_text("Choose a method to see its own.")).to_be_visible()
    page.get_by_label("Method").select_option("logistic_regression")
    press(page, "Show")
    expect(page.get_by_role("row", name="logistic_regression gene1 1 ")).to_be_visible()
    look(page, "table")
    page.get_by_role("link", name="Back to").click()
    verdict(page)
    press(page, "Fit a final model")
    expect(page.get_by_role("columnheader", name="Odds ratio")).to_be_visible()
    manuscript_on(page).assert_fit_for_a_journal()


@pytest.mark.parametrize("page", ["without keys"], indirect=True)
def test_survival_by_clicks(page, tables):
    for name in ("registry", "relapse"):
        choose_file(page, tables / f"{name}.csv", "relapse", f"{name} by clicks")
        page.locator("[name=time]").select_option("years")
        page.get_by_label("Horizon").fill("5")
        expect(page.get_by_text("marks the event")).to_be_visible()
        press(page, "Save")
        expect(page.locator("#fits")).to_contain_text(" fits")
    press(page, "Start")

    verdict(page)
    page.get_by_label("at a risk of").fill("0.3")
    press(page, "Show")
    expect(page.get_by_text("Where a risk of 0.3 or more")).to_be_visible()
    look(page, "survival")
    page.get_by_label("Method to fit on all rows").select_option("cox")
    press(page, "Fit a final model")
    expect(page.get_by_role("columnheader", name="Hazard ratio", exact=True)).to_be_visible()
    validate_and_update(page, "registry by clicks")
    page.wait_for_load_state("domcontentloaded")
    page.get_by_label("The rows are").fill("patients")
    with page.expect_event("load"):
        press(page, "Save the words and subgroups")
    page.locator("[data-column=age]").fill("64")
    press(page, "Work it out")
    expect(page.get_by_text("The chance of the event within 5 years is")).to_be_visible()
    look(page, "survival-model")
    manuscript = manuscript_on(page)
    manuscript.assert_fit_for_a_journal()
    assert "Risk of relapse within 5 years = 1 - exp(-" in manuscript.text
    assert {"External validation", "Updating"} <= set(manuscript.headings)


def assert_tells_the_whole_study(manuscript):
    for words in (
        "Of 400 observations, 8 were left out for lack of a match in",
        "45 were ineligible by the criterion of age at least 18",
        "53 were held back for validation (clinic \u201cEvora\u201d)",
        "The analysis included 294 observations from 5 sites",
        "Adding genes to clinical improved the AUC",
        "and locked. The software has recorded no other try",
    ):
        assert words in manuscript.prose
    manuscript.assert_fit_for_a_journal()


@pytest.mark.parametrize("page", ["with a key, behind a TLS proxy with a prefix"], indirect=True)
def test_a_study_of_two_tables_by_clicks(page, tables):
    follow(page, "Data")
    page.get_by_label("Drop a file here").set_input_files(tables / "matrix.csv")
    expect(page.get_by_text("392 rows")).to_be_visible()
    press(page, "Save, to join or select first")
    expect(page.locator("h1")).to_have_text("matrix")
    choose_file(page, tables / "sheet.csv", "relapse", "sheet")
    page.locator("[name=origin]").select_option("clinic")
    expect(page.get_by_text("6 origins")).to_be_visible()
    press(page, "Save, to join or select first")
    expect(page.locator("h1")).to_have_text("sheet")
    page.wait_for_load_state("domcontentloaded")
    page.get_by_label("Join with").select_option(label="matrix")
    page.get_by_label("Identifiers here").fill("sample")
    page.get_by_label("Keep the rows where").fill("age >= 18")
    page.get_by_label("Name of the new dataset").fill("adults")
    press(page, "Derive")
    expect(page.get_by_role("row", name="age at least 18 45")).to_be_visible()
    look(page, "derived")
    page.get_by_label("Hold back the rows where").fill("clinic = Evora")
    press(page, "Lock")
    expect(page.get_by_role("heading", name="53 rows")).to_be_visible()
    look(page, "locked")

    follow(page, "New experiment on the development part")
    page.get_by_text("Does a block of columns add anything?").click()
    page.get_by_label("Blocks, as in").fill("clinical = age, grade; genes = gene*")
    page.get_by_label("Block to keep").select_option(label="clinical")
    expect(page.locator("#fits")).to_contain_text(" fits")
    press(page, "Start")
    verdict(page)
    expect(page.locator(".verdict", has_text="Adding genes to clinical")).to_be_visible()
    press(page, "Fit a final model")
    page.locator("#validate select").select_option(label="adults-locked")
    press(page, "Validate")
    expect(page.get_by_text("held back and locked")).to_be_visible()
    look(page, "evaluated-on-locked")
    assert_tells_the_whole_study(manuscript_on(page))
    follow(page, "Data")
    follow(page, "adults")
    expect(page.get_by_role("heading", name="2 tries on these rows")).to_be_visible()
    look(page, "tries")


def test_a_study_of_two_tables_from_the_shell(tables, one_worker):
    """On a service of its own, as the same rows are tried on the shared one."""
    making, evaluating = (block.replace("\\\n", "") for block in blocks("guides/study.md", "sh"))

    def run_all(script):
        for line in script.splitlines():
            done = command(*shlex.split(line)[1:], "--server", str(one_worker.base_url), cwd=tables)
        return done.stdout

    evaluate, write_up = evaluating.splitlines()
    experiment = run_all(making).split()[1]
    model = run_all(evaluate.replace("$ID", experiment)).split()[-1]
    run_all(write_up.replace("$MODEL", model))
    assert_tells_the_whole_study(Manuscript((tables / "manuscript.docx").read_bytes()))


# What each guide's code prints, and what its manuscript says.
ENDINGS = {
    "clinics": ("roc_auc", "The intercept was refitted"),
    "genes": ("p = 0.01", "The predictors that most splits kept"),
    "survival": ("within 5 years", "The baseline hazard was refitted"),
    "study": ("Adding genes to clinical improved", "and locked. The software has recorded no other try"),
    "elsewhere": ("network", "a model that was trained elsewhere (network)"),
}


@pytest.mark.parametrize("guide", [page.stem for page in PAGES if page.parent.name == "guides" and examples(page)])
def test_the_code_of_a_guide_ends_in_a_manuscript(guide, embedded, tmp_path):
    printed, reported = ENDINGS[guide]
    assert printed in run("\n".join(python_blocks(f"guides/{guide}.md")), tmp_path, embedded.base_url)
    assert reported in Manuscript((tmp_path / "manuscript.docx").read_bytes()).text
