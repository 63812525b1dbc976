"""From a comparison to one model and its manuscript: thresholds, subgroups, updates, words and Word files."""

import io
import json
import re

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from scipy import special
from sklearn.metrics import recall_score

from doubleloop.cli.main import main
from support.api import ok, refusal, warnings_of
from support.data import blobs, patients
from support.manuscripts import Manuscript
from support.models import FinalModel, assert_bundle_reproduces, assert_same_answers
from support.needs import libraries
from support.r import answers_of_r

LOOPS = {"outer": {"kind": "kfold", "folds": 3}, "inner": {"folds": 2}}
WORDS = {"rows": "patients", "origins": "clinics", "names": {"x1": "Cholesterol"}}


def cohort(rows, seed):
    frame = patients(rows, seed).drop(columns=["amount", "days", "died", "w"])
    # The positive class sorts first, which is the harder way round.
    return frame.assign(y=frame.y.map({1: "ill", 0: "well"}), sex=np.arange(rows) % 3 % 2, x2=frame.x2 * 40 + 200)


DEVELOPMENT = cohort(240, 0)
NEW_CLINIC = cohort(150, 3).assign(clinic="new", x0=lambda frame: frame.x0 + 0.7)


@pytest.fixture(scope="module")
def study(embedded):
    id = embedded.upload(DEVELOPMENT, name="twelve clinics", target="y", origin="clinic", positive="ill")["id"]
    methods = [
        {"estimator": "logistic_regression", "grid": {"C": [0.3, 3]}, "impute": {"indicator": True}},
        {"estimator": "linear_svm", "calibration": {"folds": 2}, "threshold": 0.3},
        {"estimator": "ensemble"},
    ]
    shared = {"threshold": {"sensitivity": 0.9, "folds": 3}, "words": WORDS, "metrics": ["roc_auc", "sensitivity"]}
    return embedded.run(
        datasets=[id], methods=methods, subgroups=["sex", {"by": "x2", "cuts": [200]}], **shared, **LOOPS
    )


@pytest.fixture(scope="module")
def new_clinic(embedded):
    return embedded.upload(NEW_CLINIC, name="Turku")["id"]


@pytest.fixture(scope="module")
def model(study):
    return FinalModel(study, "logistic_regression")


@pytest.fixture(scope="module")
def evaluation(model, new_clinic):
    return ok(model.api.post(f"{model.url}/evaluations", json={"dataset": new_clinic}))


@pytest.fixture(scope="module")
def updated(model, evaluation, new_clinic):
    return model.updated(new_clinic, "slope")


def risks_of(model, frame):
    return np.array([item["scores"]["ill"] for item in model.served(frame)])


def as_printed(frame):
    return json.loads(frame.rename(columns=WORDS["names"]).to_json(orient="records"))


def test_each_fit_decides_by_its_own_threshold(study):
    assert [method["threshold"].get("sensitivity") for method in study.info["spec"]["methods"]] == [0.9, None, 0.9]
    rates = {row["method"]: row for row in study.items("operating-point")}
    for method, row in rates.items():
        tested = study.items("predictions", method=method)
        truth, said = ([each[name] for each in tested] for name in ("truth", "predicted"))
        assert row["sensitivity"] == pytest.approx(recall_score(truth, said, pos_label="ill"))
        if method == "linear_svm":
            assert said == ["ill" if each["scores"]["ill"] >= 0.3 else "well" for each in tested]
        else:
            assert row["sensitivity_low"] < 0.9 < row["sensitivity_high"]
    assert len(rates) == 3


@pytest.mark.slow
def test_the_bundle_reproduces_the_thresholds(study, tmp_path):
    assert_bundle_reproduces(study, tmp_path)


@pytest.mark.parametrize("method", ["logistic_regression", "linear_svm", "ensemble"])
def test_a_final_model_shows_the_threshold_that_it_and_its_file_decide_by(study, method):
    model = FinalModel(study, method)
    served = model.served(NEW_CLINIC)
    threshold = model.info["threshold"]
    assert model.info["threshold_on"] == "risk"
    assert [item["predicted"] == "ill" for item in served] == [item["scores"]["ill"] >= threshold for item in served]
    assert_same_answers(model.download(), NEW_CLINIC, served)


@pytest.mark.parametrize(
    ("spec", "pointer", "words"),
    [
        ({"methods": [{"estimator": "svm", "threshold": 0.3}]}, "/methods/0/threshold", "Add calibration"),
        ({"methods": [{"estimator": "lda"}], "threshold": "f1"}, "/threshold", "in each method"),
        ({"methods": [{"estimator": "lda"}], "words": {"names": {"X1": "a"}}}, "/words/names/X1", "'x1'"),
        ({"methods": [{"estimator": "lda"}], "subgroups": ["x2"]}, "/subgroups/0", "Give cut points"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_remedy(study, spec, pointer, words):
    response = study.api.post("/v1/experiments/validate", json={"datasets": ["twelve clinics"], **spec})
    assert words in refusal(response)[pointer]


def test_an_evaluation_gives_the_rates_at_the_threshold_and_by_subgroup(model, evaluation):
    is_flagged = risks_of(model, NEW_CLINIC) >= model.info["threshold"]
    is_ill = (NEW_CLINIC.y == "ill").to_numpy()
    rates = {row["metric"]: row for row in evaluation["rates"]}
    assert evaluation["threshold"] == model.info["threshold"]
    assert rates["specificity"]["value"] == pytest.approx(np.mean(~is_flagged[~is_ill]))
    assert rates["ppv"]["ci_low"] < np.mean(is_ill[is_flagged]) < rates["ppv"]["ci_high"]
    rows = model.api.items(f"{model.url}/evaluations/{evaluation['id']}/subgroups", by="sex", limit=5)
    (of_ones,) = (row for row in rows if (row["group"], row["metric"]) == ("1", "sensitivity"))
    assert of_ones["value"] == pytest.approx(np.mean(is_flagged[is_ill & (NEW_CLINIC.sex == 1)]))


@pytest.mark.slow
def test_an_update_is_that_of_r(model, updated, new_clinic):
    logits = special.logit(risks_of(model, NEW_CLINIC))
    fit = """function(d) c(
        coef(glm(d$y ~ d$logit, family = binomial)), coef(glm(d$y ~ 1, offset = d$logit, family = binomial)))"""
    ((intercept, slope, shift),) = answers_of_r(fit, [{"logit": logits, "y": (NEW_CLINIC.y == "ill").to_numpy(int)}])
    assert special.logit(risks_of(updated, NEW_CLINIC)) == pytest.approx(intercept + slope * logits, abs=1e-5)
    shifted = model.updated(new_clinic, "intercept")
    assert special.logit(risks_of(shifted, NEW_CLINIC)) == pytest.approx(shift + logits, abs=1e-5)
    assert model.api.delete(shifted.url).is_success


def test_an_update_says_where_it_came_from_and_is_cross_validated(model, updated, evaluation, new_clinic):
    source = updated.info["updated_from"]
    assert (source["model"], source["dataset"], source["kind"]) == (model.info["id"], "Turku", "slope")
    served = updated.served(NEW_CLINIC)
    assert [item["predicted"] for item in served] == [item["predicted"] for item in model.served(NEW_CLINIC)]
    assert_same_answers(updated.download(), NEW_CLINIC, served)

    again = ok(model.api.post(f"{updated.url}/evaluations", json={"dataset": new_clinic}))
    assert (again["id"], again["folds"]) == (source["evaluation"], 10)
    assert updated.info["expected"] == again["scores"][0]["value"] == pytest.approx(evaluation["scores"][0]["value"])
    # On the rows that fitted it, the slope would be exactly 1.
    assert 0.7 < again["calibration"]["slope"] < 0.999
    copy = model.api.upload(NEW_CLINIC[:90])["id"]
    on_copy = ok(model.api.post(f"{updated.url}/evaluations", json={"dataset": copy}))
    assert "trained_on_rows" in warnings_of(on_copy)
    assert model.api.delete(f"{updated.url}/evaluations/{on_copy['id']}").is_success


def test_a_rows_own_outcome_does_not_change_its_cross_validated_update(embedded):
    frame = patients(60).drop(columns=["y", "days", "died", "w", "clinic"])
    study = embedded.run(
        datasets=[embedded.upload(frame, target="amount")["id"]], methods=[{"estimator": "ridge"}], **LOOPS
    )
    model = FinalModel(study, "ridge")
    new = patients(40, 1).drop(columns=["y", "days", "died", "w", "clinic"]).eval("amount = 2 * amount + 5")
    predictions = []
    for rows in (new, new.assign(amount=new.amount.mask(new.index == 7, 500))):
        updated = model.updated(embedded.upload(rows)["id"], "slope")
        url = f"{updated.url}/evaluations/{updated.info['updated_from']['evaluation']}/predictions"
        predictions.append([item["predicted"] for item in embedded.items(url)])
    assert predictions[0][7] == predictions[1][7]
    assert predictions[0] != predictions[1]
    original = [item["predicted"] for item in model.served(rows)]
    line = np.polyfit(original, rows.amount, 1)
    assert [item["predicted"] for item in updated.served(rows)] == pytest.approx(np.polyval(line, original))


def test_an_update_needs_enough_rows_that_are_coded_alike(model):
    def refused(rows):
        return refusal(
            model.api.post(f"{model.url}/updates", json={"dataset": model.api.upload(rows)["id"], "kind": "slope"})
        )

    assert "at least 20 rows" in refused(NEW_CLINIC[:12])["/dataset"]
    assert "no slope above 0" in refused(NEW_CLINIC.assign(y=NEW_CLINIC.y.map({"ill": "well", "well": "ill"})))["/kind"]


def test_coefficients_and_odds_ratios_have_one_coding(model):
    for row in model.info["coefficients"]:
        assert row["odds_ratio"] == pytest.approx(np.exp(row["against_reference"]))
    assert [row["against_reference"] for row in model.info["coefficients"] if row["level"] == "early"] == [0]


@pytest.mark.slow
@pytest.mark.parametrize("which", ["model", "updated", "calibrated"])
def test_the_printed_equation_gives_the_models_risk(which, study, request):
    model = FinalModel(study, "linear_svm") if which == "calibrated" else request.getfixturevalue(which)
    manuscript = Manuscript(model.api.get(f"{model.url}/report.docx").content)
    rows = NEW_CLINIC[:40].copy()
    rows.loc[0, ["x0", "stage"]] = None
    assert rows.x1.hasnans
    assert [manuscript.risk(row) for row in as_printed(rows)] == pytest.approx(risks_of(model, rows), abs=2e-4)
    assert f"at a risk of {model.info['threshold']:.4g} or more" in manuscript.prose


@pytest.mark.slow
def test_a_models_manuscript_tells_the_whole_study_and_its_checklist_points_into_it(model, updated, evaluation):
    manuscript = Manuscript(model.api.get(f"{model.url}/report.docx").content)
    manuscript.assert_fit_for_a_journal()
    assert manuscript.headings[0] == "Summary"
    order = ["Patients", "The model", "Internal validation", "External validation", "Updating", "Subgroups"]
    assert [heading for heading in manuscript.headings if heading in order] == order
    for words in ("240 patients from 12 clinics", "Cholesterol", "a sensitivity of 90%", "Turku", "Riley"):
        assert words in manuscript.prose
    (auc,) = (row for row in manuscript.table("Performance.") if row[0] == "AUC")
    assert auc[2].startswith(f"{evaluation['scores'][0]['value']:.2f}")
    for shape in manuscript.file.inline_shapes:
        part = manuscript.file.part.related_parts[shape._inline.graphic.graphicData.pic.blipFill.blip.embed]
        assert Image.open(io.BytesIO(part.blob)).width / shape.width.inches >= 300

    supplement = Manuscript(model.api.get(f"{model.url}/supplement.docx").content)
    supplement.assert_in_plain_words()
    _, *checklist = supplement.table("Where each item is reported")
    assert {int(number) for row in checklist for number in re.findall(r"\d+", row[0])} == set(range(1, 28))
    labels = {caption.partition(".")[0] for caption in manuscript.captions + supplement.captions}
    places = {place for row in checklist if not row[2].startswith("Not applicable") for place in row[2].split("; ")}
    assert places - {"", "Title"} <= {*manuscript.headings, *labels}
    assert set(re.findall(r"(?:Table|Figure) S\d+", manuscript.prose)) <= labels
    assert [row[2:] for row in checklist if row[0] in ("22", "24")] == [["The model; Table 2", ""], ["Updating", ""]]


@pytest.mark.slow
def test_the_comparison_is_the_same_in_word_and_in_html(study):
    manuscript = Manuscript(study.get("report.docx").content)
    manuscript.assert_fit_for_a_journal()
    assert manuscript.prose.startswith(study.items("answer")[0]["headline"])
    page = study.get("report.html").text
    assert re.findall(r"<h[23]>(.*?)</h[23]>", page) == manuscript.headings
    assert page.count("<img") + page.count("<table") == len(manuscript.captions)


@pytest.mark.slow
def test_a_manuscript_of_survival_names_the_interval_that_was_used(embedded):
    libraries("scikit-survival")
    id = embedded.upload(patients().drop(columns=["y", "amount", "w", "clinic"]), target="died", time="days")["id"]
    study = embedded.run(datasets=[id], methods=[{"estimator": "cox"}], **LOOPS)
    for text in (study.get("report.html").text, study.get("supplement.html").text):
        assert "a bootstrap for the C-index" in text
        assert not re.search("DeLong|Wilson|net benefit|Holm", text)


@pytest.mark.slow
def test_words_can_be_changed_later_and_reach_pages_plots_and_files(api, tmp_path):
    id = api.upload(blobs(), target="y")["id"]
    study = api.run(datasets=[id], methods=[{"estimator": "lda"}], **LOOPS)
    before = study.get("plots/features.svg").headers["etag"]
    connection = ["--server", str(api.base_url), "--output", tmp_path / "paper.docx"]
    words = ["--rows", "mice", "--name", "x0=<Weight>", "--subgroups", "x1=0"]
    done = CliRunner().invoke(main, ["write-up", study.id, *words, *map(str, connection)])
    assert done.exit_code == 0, done.output
    assert "90 mice" in Manuscript((tmp_path / "paper.docx").read_bytes()).prose
    assert "TRIPOD+AI checklist" in Manuscript((tmp_path / "paper-supplement.docx").read_bytes()).headings
    assert "&lt;Weight&gt;" in api.get(f"{study.url}/plots/features.svg", headers={"If-None-Match": before}).text
    assert all(text in api.get(f"/experiments/{study.id}").text for text in ("The mice of", "x1: 0 and over"))
    spec = ok(api.patch(study.url, json={"subgroups": None}))["spec"]
    assert ("subgroups" in spec, spec["words"]["rows"]) == (False, "mice")
    assert "/name" in refusal(api.patch(study.url, json={"name": "other"}))
