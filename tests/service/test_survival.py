"""Survival, against scikit-survival and R."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from support.api import ok, refusal, warnings_of
from support.by_hand import NUMBERS, SMALL, assert_cells, encoder, upload_patients
from support.data import patients
from support.models import FinalModel, assert_bundle_reproduces
from support.needs import libraries
from support.r import answers_of_r

# Follow-up ends at one time for all, so that scikit-survival can weigh every test row.
FRAME = patients().pipe(lambda rows: rows.assign(days=rows.days.clip(upper=40), died=rows.died * (rows.days < 40)))
METRICS = ["concordance", "concordance_ipcw", "roc_auc", "integrated_brier_score"]
METHODS = [
    {"estimator": "cox", "grid": {"alpha": [0.1, 30]}},
    {"name": "lasso", "estimator": "cox", "params": {"l1_ratio": 1}, "grid": {"alpha": [0.01, 0.1]}},
    {"estimator": "random_forest", "params": {"n_estimators": 5}, "grid": {"min_samples_leaf": [3, 9]}},
    {"estimator": "gradient_boosting", "grid": {"n_estimators": [3, 9]}},
]


@pytest.fixture(autouse=True)
def installed():
    libraries("scikit-survival")


def upload(api, frame=FRAME, **roles):
    return upload_patients(api, frame, "died", time="days", task="survival", **roles)


def targets(rows):
    return np.array(list(zip(rows.died == 1, rows.days, strict=True)), [("event", bool), ("time", float)])


def scores_of(model, train, test):
    from sksurv import metrics

    known, truth, risk = targets(train), targets(test), model.predict(test)
    times = np.linspace(np.quantile(train.days, 0.1), 20, 100)
    curves = model[-1].predict_survival_function(model[:-1].transform(test))
    surviving = [np.append(1, curve.y)[np.searchsorted(curve.x, times, side="right")] for curve in curves]
    return [
        metrics.concordance_index_censored(truth["event"], truth["time"], risk)[0],
        metrics.concordance_index_ipcw(known, truth, risk, tau=20)[0],
        metrics.cumulative_dynamic_auc(known, truth, risk, [20])[0][0],
        *([metrics.integrated_brier_score(known, truth, surviving, times)] if times[0] >= test.days.min() else []),
    ]


@pytest.mark.parametrize("shortcuts", [True, False])
def test_the_cells_are_scikit_survivals(embedded, shortcuts):
    from sksurv import ensemble, linear_model

    spec = {"methods": METHODS, "metrics": METRICS, "shortcuts": shortcuts, **SMALL}
    experiment = embedded.run(datasets=[{"dataset": upload(embedded), "horizon": 20}], **spec)
    for name, build in {
        "cox": lambda alpha: linear_model.CoxPHSurvivalAnalysis(alpha, ties="efron"),
        "lasso": lambda alpha: linear_model.CoxnetSurvivalAnalysis(alphas=[alpha], l1_ratio=1, fit_baseline_model=True),
        "random_forest": lambda **params: ensemble.RandomSurvivalForest(5, random_state=3, **params),
        "gradient_boosting": lambda **params: ensemble.GradientBoostingSurvivalAnalysis(random_state=3, **params),
    }.items():

        def score(params, train, test, name=name, build=build):
            model = make_pipeline(encoder(), *[StandardScaler()] * (name in ("cox", "lasso")), build(**params))
            return scores_of(model.fit(train, targets(train)), train, test)

        assert_cells(experiment, name, FRAME, score)
    row = experiment.items("predictions", method="cox")[0]
    assert (row["truth"], row["time"]) == (FRAME.died[row["row"]], FRAME.days[row["row"]])


@pytest.mark.slow
def test_the_cox_model_agrees_with_r_on_lung(embedded):
    (columns,) = answers_of_r("function(case) lapply(survival::lung, as.character)", [0], ["survival"])
    lung = pd.DataFrame(columns).apply(pd.to_numeric).dropna(subset="inst").reset_index(drop=True)
    dataset = embedded.upload(lung, task="survival", target="status", time="time", origin="inst")
    assert (dataset["origins"], warnings_of(dataset)["event_coding"][:14]) == (18, "In 'status', '")
    experiment = embedded.run(datasets=[dataset["id"]], methods=[{"estimator": "cox"}], outer={"folds": 3})
    splits = [each for each in experiment.items("splits") if each["fold"] is None]
    everyone = {"train": lung.index.tolist(), "test": lung.index.tolist()}
    *expected, whole = answers_of_r(
        """function(split) {
            rows <- subset(survival::lung, !is.na(inst), -inst)
            for (name in names(rows)) rows[is.na(rows[name]), name] <- median(rows[split$train + 1, name], na.rm = TRUE)
            fit <- survival::coxph(survival::Surv(time, status) ~ ., rows[split$train + 1, ])
            list(c = survival::concordance(fit, newdata = rows[split$test + 1, ])$concordance, b = as.list(coef(fit)))
        }""",
        [*({side: each[side] for side in ("train", "test")} for each in splits), everyone],
        ["survival"],
    )
    assert experiment.values() == pytest.approx([each["c"] for each in expected], abs=1e-9)
    found = FinalModel(experiment, "cox").info["coefficients"]
    assert {each["feature"]: each["coefficient"] for each in found} == pytest.approx(whole["b"], rel=1e-5)
    assert [each["hazard_ratio"] for each in found] == pytest.approx(np.exp(list(whole["b"].values())), rel=1e-5)


@pytest.mark.slow
def test_the_whole_analysis(embedded, tmp_path):
    methods = [{"name": "m", "estimator": "cox"}, METHODS[1], METHODS[2] | {"grid": None}, {"estimator": "dummy"}]
    spec = {"methods": methods, "metrics": METRICS, "outer": {"kind": "kfold", "folds": 5}, "inner": {"folds": 2}}
    experiment = embedded.run(datasets=[upload(embedded, horizon=20)], **spec)
    assert experiment.items("failures") == []
    assert experiment.values(method="dummy", metric="concordance") == [0.5] * 5
    pairs = {(row["a"], row["b"]): row for row in experiment.items("comparison", metric="concordance")}
    assert pairs["m", "dummy"]["winner"] == "m"
    pooled = experiment.items("heterogeneity", method="m", metric="concordance")[0]
    assert 0.5 < pooled["ci_low"] < pooled["estimate"] < pooled["ci_high"] < 1
    assert experiment.analyse("permutation_test", permutations=19).results()[0]["p"] == 0.05
    assert experiment.analyse("importance", repeats=2).results()[0]["feature"] == "x0"
    assert len(experiment.analyse("learning_curve", fractions=[0.5, 1]).results()) == 2
    assert b"high risk" in experiment.get("plots/kaplan-meier.svg").content
    assert "no classes" in refusal(experiment.get("plots/roc.svg"))["/kind"]

    other = patients(seed=5).pipe(
        lambda rows: rows.assign(days=rows.days.clip(upper=40), died=rows.died * (rows.days < 40))
    )
    for name in ("m", "lasso", "random_forest"):
        model, rows = FinalModel(experiment, name), other[[*NUMBERS, "stage"]]
        fitted = model.download()
        assert [each["predicted"] for each in model.served(rows)] == pytest.approx(fitted.predict(rows))
        found = ok(embedded.post(f"{model.url}/evaluations", json={"dataset": upload(embedded, other)}))
        if name == "m":
            # Its curves allow for ties as Efron does, and the Brier score keeps the library's baseline.
            breslow = type(fitted[-1]._baseline_model)()
            fitted[-1]._baseline_model = breslow.fit(fitted.predict(FRAME), FRAME.died.values == 1, FRAME.days.values)
        assert [each["value"] for each in found["scores"]] == pytest.approx(scores_of(fitted, FRAME, other))
        assert all(each["ci_low"] < each["value"] < each["ci_high"] for each in found["scores"])
    report = experiment.get("supplement.html").text
    assert all(words in report for words in ("Kaplan-Meier curves by predicted risk", "by predicted risk, m on"))
    assert_bundle_reproduces(experiment, tmp_path)
    embedded.get(f"/experiments/{experiment.id}").raise_for_status()


@pytest.mark.parametrize(
    ("changed", "fields", "pointer", "words"),
    [
        ({"days": FRAME.days - 2}, {}, "/time", "negative"),
        ({"days": FRAME.stage}, {}, "/time", "as a number"),
        ({"died": 0}, {}, "/target", "No row has an event"),
        ({"died": np.where(FRAME.died, "dead", "lost")}, {}, "/positive", "Name the value"),
        ({}, {"horizon": 40}, "/horizon", "past the follow-up"),
        ({}, {"time": None}, "/time", "needs a time"),
        ({}, {"task": "regression"}, "/time", "takes no time"),
    ],
)
def test_bad_times_and_events_are_refused(embedded, changed, fields, pointer, words):
    roles = {"target": "died", "time": "days", "task": "survival"} | fields
    assert words in refusal(embedded.try_upload(FRAME.assign(**changed), **roles))[pointer]


def test_an_entry_changes_the_task_and_the_time_is_never_a_feature(embedded):
    dataset = upload(embedded, FRAME.assign(died=np.where(FRAME.died, "dead", "lost")), positive="dead", horizon=9)

    def resolved(**entry):
        return embedded.validate(datasets=[{"dataset": dataset, **entry}], methods="standard")["spec"]

    spec = resolved()
    assert [m["name"] for m in spec["methods"]] == ["dummy", "cox", "linear_svm", "random_forest", "gradient_boosting"]
    assert embedded.validate(**spec)["spec"] == spec
    (entry,) = resolved(task="classification")["datasets"]
    assert (entry["time"], entry["horizon"], entry["exclude"]) == (None, None, ["days"])
    spec = {"datasets": [{"dataset": dataset, "horizon": None}], "metrics": ["roc_auc"]}
    assert "Give horizon" in refusal(embedded.post("/v1/experiments", json=spec))["/metrics/0"]
