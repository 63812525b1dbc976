"""The columns that fits use, their coefficients, and methods with columns or confounds of their own."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import StandardScaler

from doubleloop.inference.stability import nogueira
from support.api import refusal, warnings_of
from support.data import blobs, planted
from support.models import FinalModel, assert_bundle_reproduces, assert_same_answers

LOGISTIC = {"name": "m", "estimator": "logistic_regression"}
TOP = {"preprocess": ["standardize", {"step": "select_k_best", "params": {"k": 2}}]}
X = ["x0", "x1", "x2", "x3"]


@pytest.fixture(scope="module")
def frame():
    frame = blobs(120).assign(ward=np.tile(["b", "a", "c", None], 30))
    return frame.assign(x1=frame.x1 * 100 + 50, y=frame.y.map({0: "ill", 1: "well"}))


def run(api, frame, *methods, fields=None, **spec):
    id = api.upload(frame, **{"target": "y"} | (fields or {}))["id"]
    experiment = api.run(datasets=[id], methods=list(methods), **{"outer": {"folds": 3}} | spec)
    assert experiment.info["failed_cells"] == 0, experiment.info["warnings"]
    return experiment


def encoded(frame):
    return pd.get_dummies(frame[[*X, "ward"]], dummy_na=True, dtype=float)


@pytest.mark.parametrize("shortcuts", [True, False])
def test_coefficients_are_scikit_learns_by_column_and_level(api, frame, shortcuts):
    experiment = run(api, frame, LOGISTIC, fields={"positive": "ill"}, shortcuts=shortcuts)
    x, fits = encoded(frame), []
    for split in experiment.items("splits", inner=False):
        rows = split["train"]
        fits.append(
            LogisticRegression().fit(StandardScaler().fit_transform(x.loc[rows]), frame.y[rows] == "ill").coef_[0]
        )
    found = {(row["feature"], row["level"]): row for row in experiment.items("features", limit=3)}
    terms = [*((name, None) for name in X), *(("ward", level) for level in ("a", "b", "c", "(missing)"))]
    assert [found[term]["coefficient_mean"] for term in terms] == pytest.approx(np.mean(fits, axis=0), abs=1e-6)
    assert [found[term]["coefficient_sd"] for term in terms] == pytest.approx(np.std(fits, axis=0, ddof=1), abs=1e-6)
    assert {(row["label"], row["scale"]) for row in found.values()} == {("ill", "per unit after standardize")}


def test_an_empty_column_shifts_no_name(embedded):
    frame = planted(60, 3, 1, 4).assign(noise0=[1.0] + [np.nan] * 59)
    methods = [
        {"name": e, "estimator": e, "preprocess": [{"step": "select_k_best", "params": {"k": 1}}]}
        for e in ("knn", "ridge")
    ]
    rows = run(embedded, frame, *methods).items("features")
    assert [(row["method"], row["feature"]) for row in rows if row["selected"]] == [
        ("knn", "real0"),
        ("ridge", "real0"),
    ]


def test_what_has_no_coefficient_for_each_class_and_column_gets_none(embedded):
    pairs, projected = {"estimator": "svm", "params": {"kernel": "linear"}}, {"estimator": "lda", "preprocess": ["pca"]}
    rows = pd.DataFrame(run(embedded, blobs(classes=3), pairs, projected, LOGISTIC).items("features"))
    assert rows.groupby("method").coefficient_mean.count().to_dict() == {"lda": 0, "m": 12, "svm": 0}
    assert set(rows.selected) == {1}


@pytest.mark.slow
def test_stability(embedded):
    assert nogueira(np.array([[1, 1, 0, 0], [1, 1, 0, 0], [1, 0, 1, 0]])) == pytest.approx(1 / 3)
    method = LOGISTIC | {"preprocess": [{"step": "select_k_best", "params": {"k": 5}}]}
    (sure,), (noise,) = (run(embedded, planted(strength=s), method, outer=None).items("stability") for s in (3, 0))
    assert (sure["stability"], sure["mean_selected"], sure["beyond_chance"]) == (1, 5, 1)
    assert (noise["stability"] < 0.45, abs(noise["beyond_chance"]) < 0.2) == (True, True), noise


@pytest.mark.slow
@pytest.mark.parametrize(
    "method",
    [
        {},
        TOP,
        {"preprocess": ["robust_scale", "min_max", {"step": "pca", "params": {"n_components": 3, "whiten": True}}]},
        {"confounds": ["ward", "x0"]},
        {"features": ["x1", "ward"], "params": {"solver": "liblinear", "l1_ratio": 1, "C": 0.3}},
    ],
)
def test_the_equation_gives_the_models_risks_from_the_columns_that_it_asks_for(embedded, frame, method):
    model = FinalModel(run(embedded, frame, LOGISTIC | method, fields={"positive": "ill"}), "m")
    needed, score = frame[list(model.info["features"])], model.info["intercept"]
    for term in model.info["coefficients"]:
        values = needed[term["feature"]]
        score += term["coefficient"] * (
            values if term["level"] is None else values.fillna("(missing)") == term["level"]
        )
    served = model.served(needed)
    assert [item["scores"]["ill"] for item in served] == pytest.approx(1 / (1 + np.exp(-score)))
    with warnings.catch_warnings(action="error", category=UserWarning):
        for columns in (needed, frame):
            assert_same_answers(model.download(), columns, served)
    assert len(needed.columns) == 2 or method is not TOP


def test_odds_ratios_are_in_the_columns_own_units(embedded, frame):
    method = LOGISTIC | {"params": {"C": 1e8, "tol": 1e-10, "max_iter": 1000}}
    model = FinalModel(run(embedded, frame, method, fields={"positive": "ill"}), "m")
    x = encoded(frame).drop(columns="ward_a")
    expected = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10).fit(x, frame.y == "ill").coef_[0]
    ratios = [term["odds_ratio"] for term in model.info["coefficients"] if term["level"] != "a"]
    assert ratios == pytest.approx(np.exp(expected), rel=1e-3)


@pytest.mark.slow
def test_a_model_asks_only_for_what_it_uses_whatever_wraps_it(embedded, frame):
    wrapped = {"estimator": "svm", "calibration": {"probabilities_only": True, "folds": 2}, "threshold": {"folds": 2}}
    model = FinalModel(run(embedded, frame, LOGISTIC | TOP | wrapped, fields={"positive": "ill"}), "m")
    needed = frame[list(model.info["features"])]
    assert (len(needed.columns), model.info["coefficients"]) == (2, None)
    assert_same_answers(model.download(), needed, model.served(frame.drop(columns="y")))
    with pytest.raises(ValueError, match="columns are missing"):
        model.download().predict(needed.iloc[:, :1])
    other = embedded.upload(needed.assign(y=frame.y))["id"]
    assert embedded.post(f"{model.url}/evaluations", json={"dataset": other}).status_code == 201


@pytest.mark.slow
def test_a_method_with_features_sees_only_those(api, frame, tmp_path):
    both = run(api, frame, LOGISTIC | {"features": ["ward", "x2"]}, LOGISTIC | {"name": "all"})
    alone = run(api, frame[["x2", "ward", "y"]], LOGISTIC)
    assert both.values(method="m") == alone.values() != both.values(method="all")
    assert both.items("comparison")[0]["splits"] == 3
    assert_bundle_reproduces(both, tmp_path)


@pytest.mark.slow
def test_confounds_are_regressed_out_within_each_fit(embedded, frame, tmp_path):
    method = LOGISTIC | {"confounds": ["x0", "ward"]}
    experiment = run(embedded, frame, method, fields={"exclude": "x0"}, metrics=["log_loss"])
    x, found = encoded(frame), pd.DataFrame(experiment.items("predictions"))
    others, confounds = x[X[1:]], x.drop(columns=X[1:])
    for split in experiment.items("splits", inner=False):
        train, test = split["train"], split["test"]
        left = others - LinearRegression().fit(confounds.loc[train], others.loc[train]).predict(confounds)
        scaled = StandardScaler().fit(left.loc[train]).transform(left)
        expected = LogisticRegression().fit(scaled[train], frame.y[train]).predict_proba(scaled[test])[:, 0]
        assert [each["ill"] for each in found.scores[found.split == split["split"]]] == pytest.approx(expected)
    assert_bundle_reproduces(experiment, tmp_path)
    rivals = run(
        embedded,
        frame,
        *(LOGISTIC | {"name": n[0], "features": n} for n in (X[1:], ["x0", "ward"])),
        metrics=["log_loss"],
    )
    (check,) = experiment.items("confounds")
    assert [check["not_removed"], check["confounds_alone"]] == pytest.approx(
        [row["mean"] for row in rivals.items("summary")]
    )


def test_the_test_rows_labels_change_no_prediction(embedded, frame):
    outer = {"kind": "predefined", "splits": [{"train": list(range(80)), "test": list(range(80, 120))}]}
    method = LOGISTIC | TOP | {"confounds": ["x0"], "features": ["x1", "x2", "ward"], "grid": {"C": [0.01, 1]}}
    changed = frame.assign(y=[*frame.y[:80], *frame.y[:79:-1]])
    one, other = (run(embedded, each, method, outer=outer).items("predictions") for each in (frame, changed))
    assert [row["scores"] for row in one] == [row["scores"] for row in other]


def test_confounds_that_predict_or_leak_are_warned_of(embedded):
    random = np.random.RandomState(0)
    y, forest = np.arange(200) % 2, {"name": "m", "estimator": "decision_tree", "confounds": ["age"]}
    frame = pd.DataFrame({"age": (random.normal(size=200) + 3 * y).round(3), "y": y, "x": random.randint(0, 2, 200)})
    leaky = warnings_of(run(embedded, frame, forest, outer=None).info)
    assert {"confounds_predict_target", "confound_leakage"} <= leaky.keys()
    innocent = frame.assign(age=random.normal(size=200).round(3), x=frame.age)
    assert not any("confound" in code for code in warnings_of(run(embedded, innocent, forest, outer=None).info))


def test_columns_that_cannot_serve_are_refused(embedded):
    id = embedded.upload(blobs(origins=9), target="y", origin="clinic", exclude="x3")["id"]
    for field, names, words in [
        ("features", ["x0", "x9"], "Unknown column"),
        ("features", ["y"], "is the target"),
        ("features", ["x3"], "is excluded"),
        ("features", ["x0", "x0"], "listed twice"),
        ("confounds", ["clinic"], "is the origin"),
        ("confounds", X[:3], "nothing is left"),
    ]:
        found = refusal(
            embedded.post("/v1/experiments", json={"datasets": [id], "methods": [LOGISTIC | {field: names}]})
        )
        assert all(pointer.startswith(f"/methods/0/{field}") and words in detail for pointer, detail in found.items())
