"""Absolute risks by a horizon: of test rows and new ones, how they are judged, their update, and their manuscript."""

import json
import math
import re

import numpy as np
import pandas as pd
import pytest

from support.api import ok, refusal
from support.data import patients
from support.manuscripts import Manuscript
from support.models import FinalModel
from support.needs import libraries, reference
from support.r import answers_of_r

ROLES = {"target": "died", "time": "days"}
FEATURES = ["x0", "x2", "stage"]
HORIZON = 20


def cohort(rows, seed):
    return patients(rows, seed).assign(sex=np.arange(rows) % 2)[[*FEATURES, "days", "died", "clinic", "sex"]]


DEVELOPMENT = cohort(240, 0)
NEW_CLINIC = cohort(200, 3).assign(clinic="new", days=lambda frame: np.ceil(frame.days * 0.6))


@pytest.fixture(scope="module")
def study(embedded):
    libraries("scikit-survival")
    id = embedded.upload(DEVELOPMENT, **ROLES, horizon=HORIZON, origin="clinic", exclude="sex")["id"]
    methods = [{"estimator": name} for name in ("dummy", "cox", "linear_svm")]
    methods.append({"name": "by sex", "estimator": "cox", "strata": "sex"})
    methods.append({"estimator": "random_forest", "params": {"n_estimators": 10}})
    words = {"rows": "patients", "origins": "clinics", "names": {"died": "death"}}
    outer = {"kind": "kfold", "folds": 3}
    return embedded.run(datasets=[id], methods=methods, outer=outer, words=words, subgroups=["sex"])


@pytest.fixture(scope="module")
def new_clinic(embedded):
    return embedded.upload(NEW_CLINIC, name="Tartu", **ROLES)["id"]


@pytest.fixture(scope="module")
def model(study):
    return FinalModel(study, "cox")


@pytest.fixture(scope="module")
def evaluation(model, new_clinic):
    return ok(model.api.post(f"{model.url}/evaluations", json={"dataset": new_clinic}))


def asked(model, frame, **params):
    rows = json.loads(frame.to_json(orient="records"))
    return model.api.post(f"{model.url}/predictions", json={"rows": rows}, params=params)


def why_refused(response):
    (detail,) = refusal(response).values()
    return detail


def risks_of(model, frame=NEW_CLINIC[FEATURES], **params):
    return np.array([item["risk"] for item in ok(asked(model, frame, **params))["items"]])


def test_the_published_validation_in_gbsg(embedded):
    libraries("scikit-survival")
    features = ["size", "nodes", "nodes_spline", "grade3"]
    rotterdam, gbsg = (pd.read_csv(reference(f"survival/{name}.csv")) for name in ("rotterdam", "gbsg"))
    roles = {"target": "event", "time": "years"}
    id = embedded.upload(rotterdam[[*features, "event", "years"]], **roles, horizon=4.99)["id"]
    study = embedded.run(datasets=[id], methods=[{"estimator": "cox"}], outer={"kind": "kfold", "folds": 2})
    model = FinalModel(study, "cox")
    risks = risks_of(model, gbsg[features])
    assert [*risks[:3], risks.mean()] == pytest.approx([0.312317, 0.733272, 0.600430, 0.499666], abs=1e-6)

    made = ok(embedded.post(f"{model.url}/evaluations", json={"dataset": embedded.upload(gbsg, **roles)["id"]}))
    calibration = made["calibration"]
    error = (calibration["slope_high"] - calibration["slope"]) / 1.959964
    found = [made["scores"][0]["value"], calibration["observed_expected"], calibration["slope"], error]
    assert found == pytest.approx([0.652401, 1.017390, 1.056204, 0.122613], abs=1e-6)
    curve = ok(embedded.get(f"{model.url}/evaluations/{made['id']}/decision-curve"))["items"]
    (point,) = [row for row in curve if row["threshold"] == 0.5]
    assert [point["net_benefit"], point["treat_all"]] == pytest.approx([0.131740, 0.016710], abs=1e-6)


def test_test_rows_have_risks_unless_the_method_only_ranks(study):
    risks = pd.DataFrame(study.items("predictions")).groupby("method").risk
    assert risks.count().to_dict() == {"dummy": 240, "cox": 240, "by sex": 240, "random_forest": 240, "linear_svm": 0}
    rows = {row["method"]: row for row in study.items("calibration") if row["column"] is None}
    assert rows["cox"]["expected"] == pytest.approx(risks.mean()["cox"])
    assert rows["cox"]["brier"] < rows["cox"]["null_brier"] < rows["dummy"]["brier"]
    assert "only ranks" in rows["linear_svm"]["reason"]
    by_sex = study.items("subgroups", by="sex", threshold=0.5, method="cox")
    assert {"observed_expected", "sensitivity"} <= {row["metric"] for row in by_sex if row["gap_low"] is not None}


def test_other_horizons_and_a_curve(model):
    first = NEW_CLINIC[FEATURES][:1]
    (item,) = ok(asked(model, first, curve=True))["items"]
    for point in item["curve"][10::30]:
        assert risks_of(model, first, horizon=point["time"]) == pytest.approx([point["risk"]])
    assert "past the follow-up" in why_refused(asked(model, first, horizon=DEVELOPMENT.days.max() + 1))
    answer = model.api.post(model.url.replace("/v1", "") + "/patient", json=first.iloc[0].to_dict()).text
    assert f"within 20 days is <strong>{item['risk']:.1%}" in answer


@pytest.mark.parametrize("kind", ["intercept", "slope"])
def test_an_update_renews_the_baseline_as_r_does(model, evaluation, new_clinic, kind):
    updated = model.updated(new_clinic, kind)
    scores = [item["predicted"] for item in model.served(NEW_CLINIC[FEATURES])]
    function = """function(case) {
      rows <- data.frame(case[c("days", "died", "score")])
      fit <- survival::coxph(survival::Surv(days, died) ~ score, rows, init = 1, iter.max = case$steps)
      1 - c(summary(survival::survfit(fit, rows), times = 20)$surv)
    }"""
    case = {**NEW_CLINIC[["days", "died"]].to_dict("list"), "score": scores, "steps": 30 * (kind == "slope")}
    assert risks_of(updated) == pytest.approx(answers_of_r(function, [case], ["survival"])[0], abs=1e-6)
    curves = updated.download().predict_survival_function(NEW_CLINIC[FEATURES])
    assert [1 - curve(HORIZON) for curve in curves] == pytest.approx(risks_of(updated))

    held_out = ok(model.api.get(f"{updated.url}/evaluations/{updated.info['updated_from']['evaluation']}"))
    assert evaluation["calibration"]["observed_expected"] > 1.2
    assert held_out["calibration"]["observed_expected"] == pytest.approx(1, abs=0.1)
    assert held_out["calibration"]["expected"] != pytest.approx(risks_of(updated).mean(), abs=1e-9)
    # Its risks end where the new clinic's follow-up does.
    assert "past the follow-up" in why_refused(asked(updated, NEW_CLINIC[FEATURES], horizon=NEW_CLINIC.days.max() + 1))
    assert_the_printed_equation_is_the_model(updated)
    (baseline,) = updated.info["baseline_survival"]
    at_reference = pd.DataFrame({"x0": [0], "x2": [0], "stage": ["early"]})
    assert risks_of(updated, at_reference) == pytest.approx([1 - baseline["survival"]])


@pytest.mark.parametrize("method", ["random_forest", "by sex"])
def test_a_forest_or_strata_have_no_one_baseline_to_renew(embedded, study, method):
    # In one stratum the risks look like those of one baseline.
    women = embedded.upload(NEW_CLINIC[NEW_CLINIC.sex == 0], **ROLES)["id"]
    model = FinalModel(study, method)
    assert "no one baseline" in why_refused(embedded.post(f"{model.url}/updates", json={"dataset": women}))


def test_a_patient_without_a_stratum_gets_a_score_and_the_reason(study):
    model = FinalModel(study, "by sex")
    patient = {"x0": 0, "x2": 0, "stage": "early", "sex": None}
    answer = model.api.post(model.url.replace("/v1", "") + "/patient", json=patient).raise_for_status().text
    assert "no absolute risk" in answer
    assert "risk-curve" not in answer


def assert_the_printed_equation_is_the_model(model):
    manuscript = Manuscript(model.api.get(f"{model.url}/report.docx", params={"threshold": 0.5}).content)
    hazard = float(re.search(r"death within 20 days = 1 - exp\(-([\d.]+) \u00d7 exp\(score\)\)", manuscript.text)[1])
    rows = NEW_CLINIC[FEATURES].to_dict("records")
    by_hand = [1 - math.exp(-hazard * math.exp(manuscript.score(row))) for row in rows]
    assert by_hand == pytest.approx(risks_of(model), abs=2e-4)
    return manuscript


def test_the_manuscript_speaks_of_risks(model, evaluation):
    manuscript = assert_the_printed_equation_is_the_model(model)
    manuscript.assert_fit_for_a_journal()
    assert "Intercept" not in [row[0] for row in manuscript.table("The final model")]
    figures = {row[0] for row in manuscript.table("Performance.")}
    assert {
        "Observed / expected",
        "Brier score at the horizon",
        "Brier score of the null model",
        "Sensitivity",
    } <= figures
    x0 = next(each for each in model.info["coefficients"] if each["feature"] == "x0")
    printed = next(row[2] for row in manuscript.table("The final model") if row[0] == "x0")
    expected = [x0[f"hazard_ratio{end}"] for end in ("", "_low", "_high")]
    assert list(map(float, re.findall(r"[\d.]+", printed))) == pytest.approx(expected, abs=1e-3)
    assert "The test of proportional hazards" in manuscript.prose
    assert "By the reverse Kaplan-Meier method" in manuscript.prose
