"""The Cox model in full, XGBoost with Cox's loss, and risks from elsewhere, through the API."""

import numpy as np
import pandas as pd
import pytest

from doubleloop.client.external import as_items
from doubleloop.portable.absolute_risk import risk_at
from support.api import ok, refusal, warnings_of
from support.by_hand import NUMBERS, SMALL, upload_patients
from support.data import patients
from support.models import FinalModel, assert_bundle_reproduces
from support.needs import libraries, reference
from support.r import answers_of_r

FRAME = patients()
ONE_SPLIT = {"outer": {"kind": "holdout", "repeats": 1, "test_fraction": 0.05}}


@pytest.fixture(autouse=True)
def installed():
    libraries("scikit-survival")


def upload(api, frame=FRAME, **roles):
    return upload_patients(api, frame, "died", time="days", **{"horizon": 20} | roles)


def ratios_in(info):
    """Each term's hazard ratio and the ends of its interval, by its category or else its column."""
    names = ("hazard_ratio", "hazard_ratio_low", "hazard_ratio_high")
    return {each["level"] or each["feature"]: [each[name] for name in names] for each in info["coefficients"]}


def risks_by_hand(info, rows, time, strata=None):
    """As a reader of the paper would work them out."""
    scores = sum(
        each["against_reference"] * (rows[each["feature"]] == each["level"] if each["level"] else rows[each["feature"]])
        for each in info["coefficients"]
    )
    baseline = {each["stratum"]: each["survival"] for each in info["baseline_survival"] if each["time"] == time}
    return list(1 - (rows[strata].map(baseline) if strata else baseline[None]) ** np.exp(scores))


def test_the_worked_example_of_mclernon(embedded):
    rotterdam, gbsg = (pd.read_csv(reference(f"survival/{name}.csv")) for name in ("rotterdam", "gbsg"))
    dataset = embedded.upload(rotterdam.iloc[:, :6], target="event", time="years", horizon=4.99)["id"]
    model = FinalModel(embedded.run(datasets=[dataset], methods=[{"estimator": "cox"}], **ONE_SPLIT), "cox")
    against_small = ok(embedded.get(model.url, params={"reference": "size:small"}))
    ratios = ratios_in(against_small)
    assert ratios["medium"] == pytest.approx([1.407538, 1.238156, 1.600092], abs=1e-6)
    assert ratios["grade3"] == pytest.approx([1.435783, 1.248459, 1.651214], abs=1e-6)
    assert (ratios["large"][0], ratios["small"]) == (pytest.approx(1.774564, abs=1e-6), [1, None, None])
    for info in (model.info, against_small):
        overall = info["proportional_hazards"][-1]
        assert (overall["feature"], round(overall["chi_square"], 2), overall["degrees_of_freedom"]) == (None, 20.08, 5)
        assert risks_by_hand(info, gbsg[:3], 4.99) == pytest.approx([0.312317, 0.733272, 0.600430], abs=1e-6)
    assert "size:small" in refusal(embedded.get(model.url, params={"reference": "size:smal"}))["/reference"]
    page = embedded.get(model.url.removeprefix("/v1")).text
    assert all(words in page for words in ("Baseline survival", "20.08", "95% from"))
    assert "Intercept:" not in page


def test_age_as_the_time_scale(embedded):
    rows = pd.read_csv(reference("survival/flchain.csv")).query("days > 0")
    rows = rows.assign(left=rows.age + rows.days / 365.25)[["death", "age", "left", "sex", "kappa", "lambda"]]
    dataset = embedded.upload(rows, target="death", time="left", entry="age")["id"]
    info = FinalModel(embedded.run(datasets=[dataset], methods=[{"estimator": "cox"}], **ONE_SPLIT), "cox").info
    coefficients = {each["level"] or each["feature"]: each["against_reference"] for each in info["coefficients"]}
    assert coefficients == pytest.approx({"F": 0, "M": 0.342348, "kappa": 0.066604, "lambda": 0.195898}, abs=1e-6)
    assert info["coefficients"][0]["hazard_ratio_low"] is not None


@pytest.mark.slow
def test_weights_and_strata_from_the_upload_to_the_bundle(embedded, tmp_path):
    # The strata are numbers that stand before other columns, and the origins are patients with two rows.
    frame = FRAME.assign(x0=(FRAME.x0 > FRAME.x0.median()) * 7, clinic=np.arange(len(FRAME)) // 2)
    ridge = {"estimator": "cox", "strata": "stage", "preprocess": ["standardize", "pca"], "grid": {"alpha": [1, 9]}}
    methods = [{"estimator": "cox", "strata": "x0"}, {"name": "ridge", **ridge}]
    methods.append({"estimator": "best_of", "members": ["cox", "ridge"]})
    spec = {"methods": methods, "metrics": ["concordance", "integrated_brier_score"], **SMALL}
    experiment = embedded.run(datasets=[upload(embedded, frame, row_weight="w")], **spec)
    assert None not in experiment.values()
    assert_bundle_reproduces(experiment, tmp_path)

    model = FinalModel(experiment, "cox")
    filled = frame.fillna({"x1": frame.x1.median()})
    (in_r,) = answers_of_r(
        """function(case) {
            library(survival)
            rows <- as.data.frame(case)
            fit <- coxph(Surv(days, died) ~ x1 + x2 + stage + strata(x0), rows, weights = w, cluster = clinic)
            risks <- sapply(1:5, function(row) 1 - summary(survfit(fit, rows[row, ]), 20)$surv)
            list(ratios = unname(summary(fit)$conf.int[, -2]), risks = risks, p = unname(cox.zph(fit)$table[, "p"]))
        }""",
        [filled.to_dict("list")],
        ["survival"],
    )
    ratios = ratios_in(model.info)
    np.testing.assert_allclose([ratios[name] for name in ("x1", "x2", "late", "middle")], in_r["ratios"], rtol=1e-6)
    assert [each["p"] for each in model.info["proportional_hazards"]] == pytest.approx(in_r["p"], rel=1e-5)
    assert risks_by_hand(model.info, filled[:5].astype({"x0": str}), 20, "x0") == pytest.approx(in_r["risks"])
    fitted = model.download()
    rows = frame[[*NUMBERS, "stage"]][:5]
    assert [1 - curve(20) for curve in fitted.predict_survival_function(rows)] == pytest.approx(in_r["risks"])
    records = rows.assign(x0=[3, *rows.x0[1:]]).fillna(frame.x1.median()).to_dict("records")
    served = ok(embedded.post(f"{model.url}/predictions?explain=true&curve=true", json={"rows": records}))
    assert [each["score"] for each in served["items"]] == pytest.approx(fitted.predict(rows))
    assert [each["risk"] for each in served["items"]] == pytest.approx([None, *in_r["risks"][1:]])
    assert [bool(each["curve"]) for each in served["items"]] == [False, True, True, True, True]
    assert "no absolute risk" in warnings_of(served)["no_baseline"]
    assert (
        "'x0' is left out" in refusal(embedded.post(f"{model.url}/predictions", json={"rows": [{"x1": 1}]}))["/rows/0"]
    )

    chosen = FinalModel(experiment, "best_of").info
    assert set(chosen["features"]) == set(rows)
    assert (chosen["proportional_hazards"], chosen["coefficients"][0]["hazard_ratio_low"]) == (None, None)
    assert "For intervals and tests" in chosen["hazard_ratio_reason"]
    assert len({each["stratum"] for each in chosen["baseline_survival"]}) > 1


def test_strata_that_are_the_origins_give_scores_and_no_risks(embedded):
    spec = {"datasets": [upload(embedded)], "methods": [{"estimator": "cox", "strata": "clinic"}], **SMALL}
    experiment = embedded.run(**spec)
    assert "no absolute risks" in warnings_of(experiment.info)["strata_never_seen"]
    assert min(experiment.values()) > 0.5
    refused = embedded.post("/v1/experiments", json=spec | {"metrics": ["integrated_brier_score"]})
    assert "Leave out integrated_brier_score" in refusal(refused)["/methods/0/strata"]


def test_strata_that_cannot_serve_are_refused(embedded):
    dataset = upload(embedded)
    for method, words in [
        ({"estimator": "random_forest"}, "takes no strata"),
        ({"estimator": "external"}, "takes no strata"),
        ({"strata": "stages"}, "Did you mean 'stage'"),
        ({"strata": "days"}, "part of the outcome"),
        ({"strata": "x1"}, "has no value in"),
        ({"features": ["x0", "stage"]}, "Take it out of features"),
        ({"confounds": ["x0"]}, "not both"),
    ]:
        spec = {"datasets": [dataset], "methods": [{"estimator": "cox", "strata": "stage"} | method]}
        assert words in refusal(embedded.post("/v1/experiments/validate", json=spec))["/methods/0/strata"]


@pytest.mark.slow
def test_xgboost_is_the_librarys_with_breslows_baseline(embedded):
    libraries("xgboost")
    from sksurv.linear_model.coxph import BreslowEstimator
    from xgboost import XGBRegressor

    method = {"estimator": "xgboost", "features": NUMBERS, "params": {"max_depth": 2}, "grid": {"n_estimators": [3, 9]}}
    spec = {"datasets": [upload(embedded)], "methods": [method], "metrics": ["integrated_brier_score"], **SMALL}
    quick, plain = (embedded.run(**spec, shortcuts=each) for each in (True, False))
    assert quick.values("cv-scores") == pytest.approx(plain.values("cv-scores"), abs=1e-12)
    model = FinalModel(quick, "xgboost")
    x = FRAME[NUMBERS]
    booster = XGBRegressor(objective="survival:cox", base_score=1, max_depth=2, n_jobs=1, **model.info["params"])
    scores = np.log(booster.fit(x, np.where(FRAME.died, FRAME.days, -FRAME.days)).predict(x), dtype=float)
    curves = BreslowEstimator().fit(scores, FRAME.died.to_numpy(bool), FRAME.days.to_numpy()).get_survival_function
    expected = [1 - curve(20) for curve in curves(scores)]
    assert risk_at(np.array([20]), model.download(), x)[:, 0] == pytest.approx(expected, abs=1e-6)


def test_an_external_method_sends_risks(embedded):
    experiment = embedded.run(datasets=[upload(embedded)], methods=[{"estimator": "external"}], **SMALL)
    risks = (FRAME.x0.rank(pct=True) * 0.9).round(4)
    first, second = (
        pd.DataFrame(as_items(each["split"], each["test"], risks[each["test"]].to_frame("risk")))
        for each in experiment.items("splits", inner=False)
    )

    def send(rows, **options):
        url = f"{experiment.url}/predictions?method=external"
        return embedded.put(url, content=rows.to_csv(index=False, **options), headers={"Content-Type": "text/csv"})

    assert "a chance from 0 to 1" in refusal(send(first.assign(risk=37)))["/0/risk"]
    assert "all or none" in refusal(send(first.assign(predicted=1, risk=first.risk[1:])))["/0/risk"]
    assert ok(send(first, sep=";", decimal=","))["warnings"] == []
    assert "These have no risks" in str(refusal(send(second.rename(columns={"risk": "predicted"}))))
    assert "scores_disagree" in warnings_of(ok(send(second.assign(predicted=second.risk, risk=1 - second.risk))))
    stored = experiment.items("predictions", split=0)
    assert [(each["predicted"], each["risk"]) for each in stored] == [(risks[each["row"]],) * 2 for each in stored]
