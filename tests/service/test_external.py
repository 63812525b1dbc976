"""Models that are trained elsewhere: the same scores as here, strict checks, and a mark on everything."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from doubleloop.client import Client
from support.api import ok, refusal, warnings_of
from support.data import blobs, patients, subjects
from support.needs import libraries

OUTSIDE = {"name": "outside", "estimator": "external"}
FOLDS = {"kind": "kfold", "folds": 3}
pytestmark = pytest.mark.filterwarnings("ignore::doubleloop.client.DoubleloopWarning")


def start(api, frame, *methods, fields=None, entry=None, **spec):
    id = api.upload(frame, **{"target": "y"} | (fields or {}))["id"]
    return api.run(datasets=[{"dataset": id, **(entry or {})}], methods=[*methods, OUTSIDE], **{"outer": FOLDS} | spec)


def send(experiment, items, **params):
    body = {"content": items, "headers": {"Content-Type": "text/csv"}} if isinstance(items, str) else {"json": items}
    return experiment.api.put(f"{experiment.url}/predictions", params={"method": "outside", **params}, **body)


def evaluate(experiment, fit_predict, **options):
    with Client(str(experiment.api.base_url)) as client:
        return client.experiment(experiment.id).evaluate("outside", fit_predict, **options)


def figures(experiment, table, method):
    rows = experiment.items(table, method=method)
    assert rows and all(row["external"] == (method == "outside") for row in rows)
    return [{k: v for k, v in row.items() if k not in ("method", "external")} for row in rows]


def test_scikit_learn_outside_gives_exactly_the_results_of_the_same_method_here(api):
    frame = blobs(120, origins=6).assign(y=lambda f: f.y.where(f.index != 4))
    forest = {"name": "here", "estimator": "random_forest", "params": {"n_estimators": 9}}
    metrics = ["roc_auc", "accuracy", "log_loss"]
    experiment = start(api, frame, {"estimator": "dummy"}, forest, fields={"origin": "clinic"}, metrics=metrics)
    assert (experiment.info["awaiting"], "0 of 3" in warnings_of(experiment.info)["awaiting_predictions"]) == (
        ["outside"],
        True,
    )
    wholeness = [("scores", {}), ("scores", {"method": "here"}), ("comparison", {"method": "here"})]
    assert [ok(experiment.get(table, **only))["complete"] for table, only in wholeness] == [False, True, False]
    assert experiment.get("supplement.html").headers["x-complete"] == "false"
    x = frame[["x0", "x1", "x2", "x3"]].to_numpy()

    def fit_predict(train, test):
        model = RandomForestClassifier(9, random_state=0).fit(x[train], frame.y.iloc[train])
        return pd.DataFrame(model.predict_proba(x[test]), columns=model.classes_)

    assert evaluate(experiment, fit_predict) == {"splits": 3, "awaiting": [], "warnings": []}
    assert experiment.info["awaiting"] == [] and ok(experiment.get("comparison"))["complete"]
    for table in ("scores", "summary", "predictions", "group-scores", "calibration", "confusion"):
        assert figures(experiment, table, "outside") == figures(experiment, table, "here"), table
    here, outside, between = experiment.items("comparison", metric="roc_auc")
    assert [here[name] for name in ("difference", "p", "ci_low")] == [outside[n] for n in ("difference", "p", "ci_low")]
    assert (between["difference"], here["external"], "Trained elsewhere" in outside["verdict"]) == (0, False, True)


@pytest.mark.parametrize("case", ["classes", "aggregate", "regression", "multilabel"])
def test_every_task_gets_the_scores_of_the_same_method_here(embedded, case):
    frame, fields, entry, metrics = blobs(classes=3), {}, {}, ["f1_macro", "average_precision"]
    method, model = {"estimator": "svm"}, SVC()
    if case == "aggregate":
        frame, fields, entry = subjects(signal=1.0, rows=3), {"origin": "who"}, {"aggregate": "mean"}
        method, model, metrics = {"estimator": "lda"}, LinearDiscriminantAnalysis(), ["accuracy", "brier_score"]
    elif case == "regression":
        frame, fields, metrics = frame.assign(y=frame.x3, x3=1 + frame.y), {"row_weight": "x3"}, ["r2", "mae"]
        method, model = {"estimator": "linear_regression"}, LinearRegression()
    elif case == "multilabel":
        frame, fields = blobs().assign(z=lambda f: 1 * (f.x0 > f.x0.median())), {"target": ["y", "z"]}
        method, model, metrics = {"estimator": "knn"}, KNeighborsClassifier(), ["f1_macro", "hamming_loss"]
    experiment = start(
        embedded, frame, method | {"name": "here", "preprocess": []}, fields=fields, entry=entry, metrics=metrics
    )
    x, y = frame.filter(regex="^x[012]$" if case == "regression" else "^x").to_numpy(), frame[fields.get("target", "y")]

    def fit_predict(train, test):
        model.fit(x[train], y.iloc[train], **{"sample_weight": frame.x3.iloc[train]} if case == "regression" else {})
        if case in ("classes", "aggregate"):
            scores = model.decision_function(x[test]) if case == "classes" else model.predict_proba(x[test])
            return model.predict(x[test]), pd.DataFrame(scores, columns=model.classes_)
        said = model.predict(x[test])
        return {"predicted": pd.DataFrame(said, columns=y.columns)} if case == "multilabel" else said

    evaluate(experiment, fit_predict)
    assert experiment.values(method="outside") == pytest.approx(experiment.values(method="here"), abs=1e-12)


def test_risks_of_an_event(embedded):
    libraries("scikit-survival")
    frame, fields = patients()[["x0", "x2", "days", "died"]], {"target": "died", "time": "days", "horizon": 20}
    experiment = start(embedded, frame, {"estimator": "cox"}, fields=fields, metrics=["concordance_ipcw", "roc_auc"])
    ok(send(experiment, experiment.get("predictions", method="cox", format="csv").text))
    assert experiment.values(method="outside") == experiment.values(method="cox")
    spec = experiment.info["spec"] | {"metrics": ["integrated_brier_score"]}
    assert "gives none" in refusal(embedded.post("/v1/experiments", json=spec))["/methods/1/estimator"]


@pytest.fixture
def waiting(embedded):
    frame = blobs(30).assign(y=lambda f: f.y.map({0: "no", 1: "yes"}), id=[f"{n:03}" for n in range(30)])
    experiment = start(embedded, frame, {"estimator": "lda"}, fields={"sample_id": "id"}, metrics=["roc_auc"])
    rows = experiment.items("predictions", method="lda")
    return experiment, [{name: row[name] for name in ("split", "row", "predicted", "scores")} for row in rows]


def test_a_bad_request_stores_nothing_and_says_why(waiting):
    experiment, good = waiting
    *first, last = good

    def changed(**fields):
        return [*first, last | fields]

    for words, items in {
        "rows seem to be counted from 1": [item | {"row": item["row"] + 1} for item in good],
        "splits seem to be counted from 1": [item | {"split": item["split"] + 1} for item in good],
        "lacks 1 of its 10": first,
        "stands twice": [*good, last],
        "a training row": changed(row=good[0]["row"]),
        "no test row": changed(row=99),
        "no split 7": [*good, last | {"split": 7}],
        "Unknown label 'maybe'": changed(predicted="maybe"),
        "Did you mean 'yes'": changed(scores={"no": 0.5, "Yes": 0.5}),
        "no score for 'yes'": changed(scores={"no": 0.5, "yes": None}),
        "needs a score": [item | {"scores": None} for item in good],
        "Did you mean 'predicted'": changed(prediction="no"),
        "zeros were lost": changed(row=None, sample_id="7"),
        "counting from 0": changed(sample_id=f"{good[0]['row']:03}"),
        "are no probabilities": changed(scores={"no": 0.9, "yes": 0.9}, score_kind="probability"),
        "no predictions": [],
        "list of objects": {"items": good},
        "Line 2: scores cannot be 'inf'": "split,row,scores.yes\n0,1,inf\n",
        "by commas": "split|row|predicted\n0|1|no\n",
        "Line 3 has 2 cells": "split,row,predicted\n0,1,no\n0,2\n",
    }.items():
        assert words in " ".join(refusal(send(experiment, items)).values()), words
    not_finite = json.dumps(changed(scores={"no": float("nan"), "yes": 1}))
    assert "finite" in str(
        refusal(experiment.api.put(f"{experiment.url}/predictions?method=outside", content=not_finite))
    )
    assert "trained here" in refusal(send(experiment, good, method="lda"))["/method"]
    assert experiment.items("scores", method="outside") == []


@pytest.mark.slow
def test_sending_again_is_harmless_and_replacing_is_on_record(waiting):
    experiment, good = waiting
    assert ok(send(experiment, good[:10]))["awaiting"] == [1, 2]
    ranks = [item | {"scores": {"yes": 9 * item["scores"]["yes"] - 4}} for item in good]
    assert "one kind" in refusal(send(experiment, ranks[10:]))[""]
    # As R writes it: row names, quotes, identifiers, and the risk of one class.
    lines = [f'"{n}",{i["split"]},"{i["row"]:03}",{i["scores"]["yes"]!r}' for n, i in enumerate(good[10:], 1)]
    ok(send(experiment, "\ufeff" + "\r\n".join(['"","split","sample_id","scores.yes"', *lines])))
    assert experiment.values(method="outside") == experiment.values(method="lda")
    page, tag = ok(experiment.get("scores", limit=2)), experiment.get("scores").headers["etag"]
    ok(send(experiment, good[9::-1], replace=True))
    assert experiment.get("scores").headers["etag"] == tag and "predictions_replaced" not in warnings_of(
        experiment.info
    )
    assert "replace=true" in refusal(send(experiment, ranks), 409)[None]
    assert "decision_values" in warnings_of(ok(send(experiment, ranks, replace=True)))
    assert experiment.get("scores").headers["etag"] != tag
    refusal(experiment.api.get(page["next"]), 409)
    report = experiment.get("supplement.html").text
    assert all(words in report for words in ("were replaced after", "outside (external)", "could not be checked"))


def test_it_is_marked_in_files_and_takes_no_fits(waiting):
    experiment, good = waiting
    ok(send(experiment, good))
    for table in ("scores", "predictions", "confusion"):
        frame = pd.read_csv(io.StringIO(experiment.get(table, format="csv").text))
        assert frame.columns[-1] == "external" and (frame.external == (frame.method == "outside")).all()
    assert "Trained elsewhere" in experiment.get("summary", format="latex").text
    assert "Trained elsewhere" in experiment.get("plots/roc.svg").text
    assert "Trained elsewhere" not in experiment.get("plots/roc.svg", method="lda").text
    assert {row["method"] for row in experiment.items("features")} == {"lda"}
    bundle = zipfile.ZipFile(io.BytesIO(experiment.get("bundle.zip").content))
    assert {cell["method"] for cell in json.loads(bundle.read("cells.json"))} == {"lda"}
    assert b"outside" in bundle.read("results/predictions.csv")
    for asked in (
        experiment.try_analysis("importance", "outside"),
        experiment.api.post(f"{experiment.url}/models", json={"method": "outside"}),
    ):
        assert "trained elsewhere" in refusal(asked)["/method"]
    again = experiment.api.run(**experiment.info["spec"])
    assert (again.info["awaiting"], again.values(method="outside")) == (["outside"], [])


def test_an_experiment_of_external_methods_alone_succeeds_at_once(api):
    experiment = start(api, blobs())
    assert (experiment.info["progress"], experiment.get("supplement.html").status_code) == (
        {"done": 0, "total": 0},
        200,
    )
    evaluate(experiment, lambda train, test: np.zeros(len(test), int))
    assert experiment.values() == [0.5] * 3
    spec = {"datasets": experiment.info["spec"]["datasets"], "methods": [OUTSIDE | {"grid": {"depth": [1, 2]}}]}
    assert "would do nothing" in refusal(api.post("/v1/experiments", json=spec))["/methods/0/grid"]


def test_an_experiment_that_failed_for_lack_of_results_succeeds_once_some_arrive(embedded):
    id = embedded.upload(blobs(), target="y")["id"]
    failing = {"estimator": "knn", "params": {"n_neighbors": 900}}
    experiment = embedded.submit(datasets=[id], methods=[failing, OUTSIDE], outer=FOLDS).wait("failed")
    evaluate(experiment, lambda train, test: np.zeros(len(test), int))
    assert (experiment.info["status"], experiment.info["error"]) == ("succeeded", None)


def test_what_r_pandas_and_the_service_itself_write_is_taken(embedded):
    ids = ["100000", "=A1", "-ve 3", "@home", "17", *(f"s{n}" for n in range(25))]
    frame = blobs(30).assign(y=lambda rows: rows.y.map({0: "-ve", 1: "+ve"}), id=ids)
    fields = {"sample_id": "id", "positive": "+ve"}
    experiment = start(embedded, frame, {"estimator": "lda"}, fields=fields, metrics=["roc_auc", "recall"])
    exported = experiment.get("predictions", method="lda", format="csv").text
    assert "'=A1" in exported and "'+ve" in exported
    table = pd.read_csv(io.StringIO(exported), dtype={"sample_id": str})
    renumbered = table.drop(columns="row").replace({"sample_id": {"100000": "1e+05", "17": "17.0"}})
    for body in (
        exported,
        renumbered.to_csv(sep=";", decimal=","),
        table.astype({"row": float, "split": float}).to_csv(sep="\t", index=False, float_format="%.17e"),
    ):
        assert ok(send(experiment, body, replace=True))["warnings"] == []
        assert experiment.values(method="outside") == experiment.values(method="lda")


@pytest.mark.slow
def test_a_large_body_is_read_apart_with_the_same_scores_and_refusals(api):
    experiment = start(api, blobs(), {"estimator": "lda"}, metrics=["log_loss"])
    padded = experiment.get("predictions", method="lda", format="csv").text + "\n" * 1_100_000
    assert "Line 1100092 has 2 cells" in refusal(send(experiment, padded + "0,1"))[""]
    assert ok(send(experiment, padded)) == {"splits": 3, "awaiting": [], "warnings": []}
    assert experiment.values(method="outside") == experiment.values(method="lda")


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_reversed_and_misplaced_predictions_are_warned_of_until_they_are_replaced(embedded, task):
    frame = blobs(150, seed=3)
    if task == "regression":
        frame = frame.assign(y=frame.x0 + frame.y)
    experiment = start(embedded, frame, {"name": "here", "estimator": "knn"})
    good = pd.DataFrame(experiment.items("predictions", method="here"))[["split", "row", "truth", "predicted"]]
    recoded = np.exp(good.truth).round(1) if task == "regression" else good.truth.map({"0": "well", "1": "ill"})
    turned = -good.predicted if task == "regression" else good.predicted.map({"0": "1", "1": "0"})
    shifted = {name: np.roll(good[name], 1) for name in ("truth", "predicted")}
    for rows, expected in (
        (good.assign(predicted=turned), {"below_chance"}),
        (good.assign(**shifted), {"predictions_of_other_rows"}),
        (good.assign(truth=recoded), set()),
    ):
        for _, of_split in rows.groupby("split"):
            answer = ok(send(experiment, of_split.to_csv(index=False), replace=True))
        assert set(warnings_of(answer)) == expected
        assert set(warnings_of(experiment.info)) & {"below_chance", "predictions_of_other_rows"} == expected
        assert ("worse than chance" in experiment.get("supplement.html").text) == ("below_chance" in expected)
