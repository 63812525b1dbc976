"""XGBoost, LightGBM and CatBoost, against those libraries run by hand."""

import numpy as np
import pytest
from sklearn import metrics

from support.api import refusal
from support.by_hand import NUMBERS, SMALL, assert_cells, upload_patients
from support.data import patients
from support.models import FinalModel, assert_bundle_reproduces, assert_same_answers
from support.needs import libraries

pytestmark = pytest.mark.slow

NAMES = ("xgboost", "lightgbm", "catboost")
FRAME = patients()
METHODS = [{"estimator": name, "params": {"learning_rate": 0.2}, "grid": {"n_estimators": [3, 12]}} for name in NAMES]


@pytest.fixture(autouse=True)
def installed():
    libraries(*NAMES)


def fitted(name, kind, params, train, target, weights=None):
    """A function that predicts, from a model that was given the gaps and a column of categories."""
    levels, options = sorted(set(train.stage)), {"learning_rate": 0.2, "random_state": 3, **params}

    def features(rows):
        stage = rows.stage.map(levels.index)
        return rows[NUMBERS].assign(stage=stage if name == "catboost" else stage.astype("category"))

    stem, own = {
        "xgboost": ("XGB", {"enable_categorical": True, "n_jobs": 1}),
        "lightgbm": ("LGBM", {"verbosity": -1, "n_jobs": 1, "min_data_per_group": 1, "cat_smooth": 1}),
        "catboost": ("CatBoost", {"cat_features": ["stage"], "silent": True, "allow_writing_files": False}),
    }[name]
    model = getattr(__import__(name), stem + kind)(**options, **own)
    model.fit(features(train), train[target], sample_weight=weights)
    return lambda rows: (model.predict_proba if kind == "Classifier" else model.predict)(features(rows))


@pytest.mark.parametrize("shortcuts", [True, False])
def test_classes_with_gaps_categories_and_weights(embedded, shortcuts):
    dataset = upload_patients(embedded, FRAME, row_weight="w")
    experiment = embedded.run(datasets=[dataset], methods=METHODS, metrics=["log_loss"], shortcuts=shortcuts, **SMALL)
    for name in NAMES:

        def score(params, train, test, name=name):
            said = fitted(name, "Classifier", params, train, "y", train.w)(test)
            return metrics.log_loss(test.y, said, sample_weight=test.w)

        assert_cells(experiment, name, FRAME, score, 1e-6)
    assert set(NAMES) < set(experiment.info["versions"])
    assert "left to the method itself" in experiment.get("supplement.html").text


@pytest.mark.parametrize("shortcuts", [True, False])
def test_regression(embedded, shortcuts):
    dataset = upload_patients(embedded, FRAME, "amount")
    experiment = embedded.run(datasets=[dataset], methods=METHODS, shortcuts=shortcuts, **SMALL)
    for name in NAMES:

        def score(params, train, test, name=name):
            mean, scale = (train.amount.mean(), train.amount.std(ddof=0)) if name == "xgboost" else (0, 1)
            predict = fitted(name, "Regressor", params, train.assign(amount=(train.amount - mean) / scale), "amount")
            return metrics.r2_score(test.amount, predict(test) * scale + mean)

        assert_cells(experiment, name, FRAME, score, 1e-6)
    assert [method["scale_target"] for method in experiment.info["spec"]["methods"]] == [True, False, False]


def test_final_models_need_no_pickle_and_the_bundle_reproduces(embedded, tmp_path):
    frame = FRAME.assign(y=np.where(FRAME.y, "ill", np.where(FRAME.x2 > 0, "well", "unsure")))
    stopping = {"early_stopping_rounds": 2, "class_weight": {"ill": 2}, "n_estimators": 15}
    methods = [{"estimator": name, "params": stopping} for name in NAMES]
    methods.append({"name": "calibrated", "estimator": "xgboost", "params": stopping, "calibration": "sigmoid"})
    experiment = embedded.run(
        datasets=[upload_patients(embedded, frame)], methods=methods, metrics=["log_loss", "mcc"], **SMALL
    )
    assert experiment.items("failures") == []
    assert_bundle_reproduces(experiment, tmp_path)
    rows = frame[[*NUMBERS, "stage"]].head(30)
    rows.loc[0, "stage"], rows.loc[1, "stage"] = None, "unheard of"
    for name in (*NAMES, "calibrated"):
        model = FinalModel(experiment, name)
        assert_same_answers(model.download(), rows, model.served(rows))


def test_parameters_are_checked(embedded):
    spec = {"datasets": [upload_patients(embedded, FRAME)]}
    spec["methods"] = [{"estimator": "xgboost", "params": {"scale_pos_weight": 2, "subsample": 2, "n_jobs": 4}}]
    found = refusal(embedded.post("/v1/experiments", json=spec))
    assert "class_weight" in found["/methods/0/params/scale_pos_weight"]
    assert len(found) == 3
