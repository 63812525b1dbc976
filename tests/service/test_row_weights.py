"""Row weights, in fitting, tuning, scoring and the statistics."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from support.api import ok, refusal, warnings_of
from support.by_hand import SMALL, assert_cells, encoder, upload_patients
from support.data import patients
from support.models import FinalModel, assert_bundle_reproduces

FRAME = patients()
MODELS = {
    "svm": (SVC(), {"C": [0.3, 3]}),
    "logistic_regression": (LogisticRegression(), {"C": [0.03, 3]}),
    "random_forest": (RandomForestClassifier(random_state=3), {"n_estimators": [2, 5]}),
}


@pytest.mark.parametrize("shortcuts", [True, False])
def test_fitting_tuning_and_scoring(embedded, shortcuts):
    methods = [{"estimator": name, "grid": grid, "preprocess": []} for name, (_, grid) in MODELS.items()]
    spec = {"methods": methods, "metrics": ["balanced_accuracy"], "shortcuts": shortcuts, **SMALL}
    experiment = embedded.run(datasets=[upload_patients(embedded, FRAME, row_weight="w")], **spec)
    for name, (estimator, _) in MODELS.items():

        def score(params, train, test, estimator=estimator):
            model = make_pipeline(encoder(), estimator.set_params(**params))
            model.fit(train, train.y, **{f"{model.steps[-1][0]}__sample_weight": train.w.to_numpy()})
            return metrics.balanced_accuracy_score(test.y, model.predict(test), sample_weight=test.w)

        assert_cells(experiment, name, FRAME, score)


def test_every_figure_is_weighted(embedded):
    dataset, methods = upload_patients(embedded, FRAME, row_weight="w"), [{"estimator": "logistic_regression"}]
    experiment = embedded.run(datasets=[dataset], methods=methods, metrics=["accuracy", "roc_auc"], **SMALL)
    rows = pd.DataFrame(experiment.items("predictions")).sort_values("row").reset_index()
    risk, said, y, w = rows.scores.str["1"], rows.predicted.astype(int), FRAME.y, FRAME.w
    assert rows.row_weight.tolist() == w.tolist()
    pooled = [metrics.accuracy_score(y, said, sample_weight=w), metrics.roc_auc_score(y, risk, sample_weight=w)]
    assert [row["pooled"] for row in experiment.items("summary")] == pytest.approx(pooled)
    (confusion,) = experiment.items("confusion")
    assert confusion["matrix"] == metrics.confusion_matrix(y, said, sample_weight=w).tolist()
    assert confusion["counts"] == "weights"
    for row in experiment.items("group-scores", metric="accuracy"):
        own = FRAME.clinic == row["group"]
        assert row["pooled"] == pytest.approx(np.average((y == said)[own], weights=w[own]))

    whole, logits = experiment.items("calibration")[0], np.log(risk / (1 - risk)).to_frame()
    assert whole["slope"] == pytest.approx(LogisticRegression(C=np.inf, tol=1e-10).fit(logits, y, w).coef_[0, 0], 1e-5)
    assert whole["observed_expected"] == pytest.approx((w @ y) / (w @ risk))
    benefit = np.average((risk >= 0.3) * np.where(y, 1, -3 / 7), weights=w)
    assert experiment.items("decision-curve")[29]["net_benefit"] == pytest.approx(benefit)
    (point,) = experiment.items("operating-point", threshold=0.3)
    assert point["sensitivity"] == pytest.approx(metrics.recall_score(y, risk >= 0.3, sample_weight=w))
    assert "Observations were weighted by w" in experiment.get("report.html").text

    model, other = FinalModel(experiment, "logistic_regression"), patients(seed=5)
    request = {"dataset": upload_patients(embedded, other, row_weight="w")}
    found = ok(embedded.post(f"{model.url}/evaluations", json=request))
    expected = metrics.accuracy_score(other.y, model.download().predict(other), sample_weight=other.w)
    assert (found["row_weight"], found["scores"][0]["value"]) == ("w", pytest.approx(expected))
    for kind in found["plots"]:
        embedded.get(f"{model.url}/evaluations/{found['id']}/plots/{kind}.svg").raise_for_status()
    unweighted = embedded.post(f"{model.url}/evaluations", json={"dataset": upload_patients(embedded, other)})
    assert "unweighted" in warnings_of(ok(unweighted))


def test_large_weights_are_no_more_evidence(embedded):
    def interval(weights):
        dataset = upload_patients(embedded, FRAME.assign(w=weights), row_weight="w")
        methods = [{"estimator": "decision_tree", "params": {"max_depth": 1}}]
        experiment = embedded.run(datasets=[dataset], methods=methods, metrics=["accuracy"], **SMALL)
        return [row["se"] for row in experiment.items("group-scores")]

    assert interval(FRAME.w * 1024) == pytest.approx(interval(FRAME.w))


@pytest.mark.slow
def test_the_bundle_reproduces_inside_wrappers_too(embedded, tmp_path):
    wrapped = {"calibration": {"folds": 2}, "threshold": {"folds": 2}}
    methods = [{"estimator": "svm", **wrapped}, {"estimator": "elastic_net", "preprocess": ["oversample"]}]
    methods.append({"estimator": "gradient_boosting", "params": {"early_stopping": True, "max_iter": 9}})
    spec = {"methods": methods, "metrics": ["f1", "brier_score", "roc_auc", "specificity"], **SMALL}
    experiment = embedded.run(datasets=[upload_patients(embedded, FRAME, row_weight="w")], **spec)
    assert experiment.items("failures") == []
    assert_bundle_reproduces(experiment, tmp_path)


def test_bad_weights_and_unable_methods_are_refused(embedded):
    for weights, words in (-FRAME.w, "negative"), (FRAME.x1.abs(), "missing"), (FRAME.stage, "text"), (0, "every row"):
        found = refusal(embedded.try_upload(FRAME.assign(w=weights), target="y", row_weight="w"))
        assert words in found["/row_weight"]
    dataset = upload_patients(embedded, FRAME, row_weight="w")
    methods = [{"estimator": "knn"}, {"estimator": "svm", "preprocess": ["smote"]}]
    found = refusal(embedded.post("/v1/experiments", json={"datasets": [dataset], "methods": methods}))
    assert list(found) == ["/methods/0/estimator", "/methods/1/preprocess/0"]
    spec = embedded.validate(datasets=[{"dataset": dataset, "row_weight": None}], methods=methods)["spec"]
    assert spec["datasets"][0]["exclude"] == ["w"]


def test_rows_that_weigh_nothing_are_left_out(embedded):
    dataset = upload_patients(embedded, FRAME.assign(w=FRAME.w * (FRAME.index >= 7)), row_weight="w")
    experiment = embedded.run(datasets=[dataset], methods=[{"estimator": "dummy"}], **SMALL)
    steps = {row["step"]: row["rows"] for row in experiment.items("flow")}
    assert (steps["no_target"], steps["no_weight"], steps["tested"]) == (0, 7, 133)
