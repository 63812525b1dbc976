"""scikit-learn, given only the exported splits, must reproduce the service."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from support.api import ok, warnings_of
from support.data import blobs

X = ["x0", "x1", "x2", "x3"]


def searches(experiment, method, model, grid, x, y, scoring):
    """Checks each split's inner cells and choice, and yields its search and test rows."""
    splits = experiment.items("splits")
    for outer in (item for item in splits if item["fold"] is None):
        where = {"method": method, "split": outer["split"]}
        position = {row: index for index, row in enumerate(outer["train"])}
        folds = [item for item in splits if item["split"] == outer["split"] and item["fold"] is not None]
        cv = [[[position[row] for row in fold[side]] for side in ("train", "test")] for fold in folds]
        search = GridSearchCV(model, grid, scoring=scoring, cv=cv).fit(x.iloc[outer["train"]], y[outer["train"]])
        cells = np.ravel([search.cv_results_[f"split{fold}_test_score"] for fold in range(len(cv))])
        sign = -1 if scoring.startswith("neg_") else 1
        assert experiment.values("cv-scores", **where) == pytest.approx(sign * cells, abs=1e-9)
        (chosen,) = experiment.items("best-params", **where)
        assert list(chosen["params"].values()) == list(search.best_params_.values())
        assert chosen["inner_score"] == pytest.approx(sign * search.best_score_)
        yield where, search, outer["test"]


def messy():
    frame, random = blobs(rows=150, classes=3, origins=14), np.random.RandomState(1)
    frame["colour"] = random.choice(np.array(["red", "green", "blue", np.nan], object), 150)
    frame.loc[7, "colour"] = "violet"
    frame.loc[random.choice(150, 20), "x1"] = np.nan
    return frame.assign(y=np.array(["hId", "hid", "z"])[frame.y])


@pytest.mark.parametrize("shortcuts", [True, False])
def test_a_grouped_multi_class_experiment_with_preprocessing(api, shortcuts):
    frame = messy()
    experiment = api.run(
        datasets=[api.upload(frame, target="y", origin="clinic")["id"]],
        methods=[
            {"estimator": "svm", "preprocess": ["standardize", "select_k_best"], "params": {"class_weight": {"z": 2}},
             "grid": {"C": [0.3, 10], "gamma": ["scale", 0.05], "select_k_best.k": [3, 6]}},
            {"estimator": "random_forest", "grid": {"n_estimators": [3, 8]}},
        ],
        outer={"folds": 3}, inner={"folds": 3}, metrics=["f1_macro", "mcc"], seed=4, shortcuts=shortcuts,
    )  # fmt: skip
    encoder = make_column_transformer(
        (SimpleImputer(strategy="median"), X), (OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["colour"])
    )
    svm = make_pipeline(encoder, StandardScaler(), SelectKBest(), SVC(class_weight={"z": 2}))
    svm.steps[-1] = ("a", svm[-1])  # Sorts first in the grid, as C does.
    forest = make_pipeline(encoder, RandomForestClassifier(random_state=4))
    y = frame.y.to_numpy()
    for method, model, grid, ask in (
        ("svm", svm, {"a__C": [0.3, 10], "a__gamma": ["scale", 0.05], "selectkbest__k": [3, 6]}, "decision_function"),
        ("random_forest", forest, {"randomforestclassifier__n_estimators": [3, 8]}, "predict_proba"),
    ):
        said = np.empty(150, object)
        for where, search, test in searches(experiment, method, model, grid, frame, y, "f1_macro"):
            said[test], rows = search.predict(frame.iloc[test]), experiment.items("predictions", **where)
            assert [(r["row"], r["origin"], r["truth"], r["predicted"]) for r in rows] == [
                (i, frame.clinic[i], y[i], said[i]) for i in test
            ]
            np.testing.assert_allclose(
                [list(r["scores"].values()) for r in rows], getattr(search, ask)(frame.iloc[test]), atol=1e-9
            )
            assert experiment.values(**where)[1] == metrics.matthews_corrcoef(y[test], said[test])
        (confusion,) = experiment.items("confusion", method=method)
        assert (confusion["matrix"], confusion["distinct_rows"]) == (metrics.confusion_matrix(y, said).tolist(), 150)
        assert experiment.items("summary", method=method)[0]["pooled"] == metrics.f1_score(y, said, average="macro")
        weights = 1 / frame.groupby("clinic").y.transform("size")
        once = experiment.items("summary", method=method, weight="origin")[0]["pooled"]
        assert once == pytest.approx(metrics.f1_score(y, said, average="macro", sample_weight=weights))
        for column, by in (("clinic", {}), ("colour", {"by": "colour"})):
            found = experiment.items("group-scores", method=method, metric="f1_macro", limit=4, **by)
            groups = frame[[column]].fillna("").groupby(column).indices
            expected = {name or None: metrics.f1_score(y[i], said[i], average="macro") for name, i in groups.items()}
            assert {item["group"]: item["pooled"] for item in found} == expected


def test_regression_minimises_a_loss(embedded):
    frame = blobs(origins=5)
    frame["y"] = (frame.x0 * 6 + frame.x1).round()
    dataset = embedded.upload(frame, target="y", origin="clinic")
    assert dataset["task"] == "regression"
    assert "Set task" in warnings_of(dataset)["ambiguous_task"]
    methods = [{"estimator": "ridge", "grid": {"alpha": [100, 0.1]}}]
    experiment = embedded.run(datasets=[dataset["id"]], methods=methods, metrics=["rmse", "r2", "mae"])
    model, y = make_pipeline(StandardScaler(), Ridge()), frame.y.to_numpy()
    for where, search, test in searches(
        experiment, "ridge", model, {"ridge__alpha": [100, 0.1]}, frame[X], y, "neg_root_mean_squared_error"
    ):
        functions = (metrics.root_mean_squared_error, metrics.r2_score, metrics.mean_absolute_error)
        assert experiment.values(**where) == pytest.approx(
            [f(y[test], search.predict(frame[X].iloc[test])) for f in functions]
        )


def test_multi_label_with_origins(embedded):
    frame = blobs(origins=4)
    frame = frame.assign(a=(frame.x0 > frame.x0.median()) * 1, b=(frame.x1 + frame.x2 > 0.5) * 1)
    dataset = embedded.upload(frame, target=["y", "a", "b"], origin="clinic", task="multilabel")
    methods = [
        {"estimator": "logistic_regression", "grid": {"C": [0.01, 1]}},
        {"estimator": "knn", "grid": {"n_neighbors": [1, 7]}},
    ]
    experiment = embedded.run(datasets=[dataset["id"]], methods=methods, metrics=["f1_macro", "roc_auc"])
    y = frame[["y", "a", "b"]].to_numpy()
    for method, estimator, grid in (
        (
            "logistic_regression",
            OneVsRestClassifier(LogisticRegression()),
            {"onevsrestclassifier__estimator__C": [0.01, 1]},
        ),
        ("knn", KNeighborsClassifier(), {"kneighborsclassifier__n_neighbors": [1, 7]}),
    ):
        for where, search, test in searches(
            experiment, method, make_pipeline(StandardScaler(), estimator), grid, frame[X], y, "f1_macro"
        ):
            expected = [
                metrics.get_scorer(name)(search.best_estimator_, frame[X].iloc[test], y[test])
                for name in ("f1_macro", "roc_auc")
            ]
            assert experiment.values(**where) == pytest.approx(expected)
    assert [item["label"] for item in experiment.items("confusion", method="knn")] == ["y", "a", "b"]


def test_calibration_and_threshold_are_fitted_on_folds_of_whole_origins(embedded):
    frame = blobs(rows=140, origins=14)
    options = {"calibration": {"calibration": {"folds": 3}}, "threshold": {"threshold": {"metric": "f1", "folds": 3}}}
    options["both"] = options["calibration"] | options["threshold"]
    experiment = embedded.run(
        datasets=[embedded.upload(frame, target="y", origin="clinic", positive="0")["id"]],
        methods=[{"name": name, "estimator": "svm", **fields} for name, fields in options.items()],
        outer={"repeats": 1},
    )
    assert experiment.info["failed_cells"] == 0
    (split,) = experiment.items("splits")
    train, test = frame.iloc[split["train"]], frame.iloc[split["test"]]
    body = {"labels": train.y.tolist(), "origins": train.clinic.tolist(), "folds": 3}
    cv = [
        (np.array(fold["train"]), np.array(fold["test"])) for fold in ok(embedded.post("/v1/folds", json=body))["items"]
    ]
    svm = make_pipeline(StandardScaler(), SVC())
    calibrated = CalibratedClassifierCV(svm, cv=cv, ensemble=False).fit(train[X], train.y)
    found = [item["scores"]["1"] for item in experiment.items("predictions", method="calibration")]
    assert found == pytest.approx(calibrated.predict_proba(test[X])[:, 1], abs=1e-6)
    tuned = TunedThresholdClassifierCV(svm, scoring=metrics.make_scorer(metrics.f1_score, pos_label=0), cv=cv)
    found = [int(item["predicted"]) for item in experiment.items("predictions", method="threshold")]
    assert found == tuned.fit(train[X], train.y).predict(test[X]).tolist()


@pytest.mark.slow
def test_changing_a_test_row_changes_nothing_that_was_fitted(embedded):
    frame = messy()
    test = np.flatnonzero(frame.clinic < "c04").tolist()
    outer = {"splits": [{"train": sorted(set(range(150)) - set(test)), "test": test}]}
    methods = [
        {
            "estimator": "svm",
            "preprocess": ["robust_scale", "select_k_best", "pca"],
            "grid": {"select_k_best.k": [3, 5]},
        },
        {"estimator": "knn", "grid": {"n_neighbors": [1, 4]}, "calibration": "sigmoid"},
        {"estimator": "extra_trees", "params": {"class_weight": "balanced"}, "grid": {"n_estimators": [2, 5]}},
    ]

    def fitted(table, row):
        id = embedded.upload(table, name="", target="y", origin="clinic")["id"]
        experiment = embedded.run(
            datasets=[{"dataset": id, "name": "d"}], methods=methods, outer=outer, inner={"folds": 2}
        )
        others = pd.json_normalize([item for item in experiment.items("predictions") if item["row"] != row])
        return experiment.items("cv-scores"), others

    for row in np.random.RandomState(0).choice(test, 3, replace=False):
        changed = frame.copy()
        changed.loc[row, ["x0", "x1", "x2", "colour", "y"]] = [1e3, -1e3, np.nan, "amber", "z"]
        (cells, others), (cells_after, others_after) = fitted(frame, row), fitted(changed, row)
        assert cells == cells_after
        pd.testing.assert_frame_equal(others, others_after, rtol=1e-9)
