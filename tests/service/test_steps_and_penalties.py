"""Resampling, imputation, splines, elimination, the elastic net and PLS, against their libraries run by hand."""

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE, SMOTENC, RandomOverSampler
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_selection import RFE
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, SplineTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from support.api import refusal, warnings_of
from support.by_hand import NUMBERS, SMALL, assert_cells, encoder, upload_patients
from support.data import blobs, patients, planted
from support.models import FinalModel, assert_bundle_reproduces, assert_same_answers
from support.needs import reference

FRAME = patients()
ONE_HOT = make_column_transformer(("passthrough", [0, 1, 2]), (OneHotEncoder(), [3]))
SPLINES = make_column_transformer((SplineTransformer(n_knots=3), [0, 1, 2]), remainder="passthrough")
# Each method's fields, and what comes before its logistic regression by hand.
BEFORE = {
    "oversample": ({"preprocess": ["oversample"]}, [encoder(), RandomOverSampler(random_state=3)]),
    "undersample": ({"preprocess": ["undersample"]}, [encoder(), RandomUnderSampler(random_state=3)]),
    "smote": ({"preprocess": ["smote"]}, [encoder(None, OrdinalEncoder()), SMOTENC([3], random_state=3), ONE_HOT]),
    "smote of numbers": (
        {"preprocess": ["standardize", "smote"], "features": NUMBERS},
        [encoder(None, "drop"), StandardScaler(), SMOTE(random_state=3)],
    ),
    "mean": ({"impute": {"strategy": "mean", "indicator": True}}, [encoder(SimpleImputer(add_indicator=True))]),
    "knn": ({"impute": "knn"}, [encoder(KNNImputer())]),
    "iterative": ({"impute": "iterative"}, [encoder(IterativeImputer(random_state=3))]),
    "splines": ({"preprocess": [{"step": "splines", "params": {"n_knots": 3}}]}, [encoder(), SPLINES]),
}
WRAPPERS = {"calibration": "sigmoid", "threshold": {"folds": 2}}
METHODS = [
    {"name": name, "estimator": "logistic_regression", "grid": {"C": [0.1, 5]}, "preprocess": [], **fields}
    for name, (fields, _) in BEFORE.items()
]


def log_loss_of(build):
    return lambda params, train, test: metrics.log_loss(test.y, build(params).fit(train, train.y).predict_proba(test))


@pytest.mark.slow
@pytest.mark.parametrize("shortcuts", [True, False])
def test_steps_and_imputations(embedded, shortcuts):
    tree = {"estimator": "decision_tree", "impute": "none", "grid": {"max_depth": [1, 2]}}
    rfe = {"name": "rfe", "estimator": "logistic_regression", "grid": {"rfe.n_features_to_select": [1, 4, 3]}}
    rfe["preprocess"] = [{"step": "rfe", "params": {"step": 2}}]
    spec = {"methods": [*METHODS, tree, rfe], "metrics": ["log_loss"], "shortcuts": shortcuts, **SMALL}
    experiment = embedded.run(datasets=[upload_patients(embedded, FRAME)], **spec)
    for name, (_, steps) in BEFORE.items():
        by_hand = log_loss_of(lambda params, steps=steps: make_pipeline(*steps, LogisticRegression(**params)))
        assert_cells(experiment, name, FRAME, by_hand)

    def tree_by_hand(params):
        return make_pipeline(encoder("passthrough"), DecisionTreeClassifier(random_state=3, **params))

    def rfe_by_hand(params):
        step = RFE(LogisticRegression(), n_features_to_select=params["rfe.n_features_to_select"], step=2)
        return make_pipeline(encoder(), step, LogisticRegression())

    assert_cells(experiment, "decision_tree", FRAME, log_loss_of(tree_by_hand))
    assert_cells(experiment, "rfe", FRAME, log_loss_of(rfe_by_hand))
    assert "distorts probabilities" in warnings_of(experiment.info)["resampling_distorts_probabilities"]


@pytest.mark.slow
@pytest.mark.parametrize("shortcuts", [True, False])
def test_the_elastic_net_and_pls(embedded, shortcuts):
    frame = FRAME.assign(three=FRAME.y + (FRAME.x2 > 0))
    net = {"estimator": "elastic_net", "grid": {"alpha": [0.1, 0.01], "l1_ratio": [0.5, 1]}}
    pls, spec = {"estimator": "pls", "grid": {"n_components": [1, 3]}}, {"shortcuts": shortcuts, **SMALL}

    def projected(params, train, test, targets):
        return make_pipeline(encoder(), PLSRegression(**params)).fit(train, targets).predict(test)

    for target in ("y", "three"):

        def by_saga(params, train, test, target=target):
            options = {"l1_ratio": params["l1_ratio"], "solver": "saga", "tol": 1e-9, "max_iter": 100_000}
            model = LogisticRegression(C=1 / (params["alpha"] * len(train)), random_state=0, **options)
            model = make_pipeline(encoder(), StandardScaler(), model).fit(train, train[target])
            return metrics.log_loss(test[target], model.predict_proba(test))

        def by_indicators(params, train, test, target=target):
            return np.mean(projected(params, train, test, np.eye(3)[train[target]]).argmax(axis=1) == test[target])

        datasets = [upload_patients(embedded, frame, target)]
        experiment = embedded.run(datasets=datasets, methods=[net], metrics=["log_loss"], **spec)
        assert_cells(experiment, "elastic_net", frame, by_saga, 1e-4)
        experiment = embedded.run(datasets=datasets, methods=[pls], metrics=["accuracy"], **spec)
        assert_cells(experiment, "pls", frame, by_indicators)
    experiment = embedded.run(datasets=[upload_patients(embedded, frame, "amount")], methods=[pls], **spec)
    assert_cells(experiment, "pls", frame, lambda p, a, b: metrics.r2_score(b.amount, projected(p, a, b, a.amount)))


@pytest.mark.slow
def test_the_elastic_net_converges_on_genes(embedded):
    dataset = embedded.upload(reference("formats/SRBCT.arff").read_bytes(), "genes.arff", target="class", name="net")
    methods = [{"estimator": "elastic_net", "grid": {"alpha": [0.1, 0.01]}}]
    experiment = embedded.run(datasets=[dataset["id"]], methods=methods, **SMALL)
    assert "converge" not in str(experiment.info["warnings"])
    assert experiment.items("summary")[0]["mean"] > 0.85


@pytest.mark.slow
def test_each_has_a_final_model_and_a_place_in_the_bundle(embedded, tmp_path):
    methods = [method | {"grid": None} for method in METHODS] + [
        {"estimator": "elastic_net", "preprocess": ["standardize", "rfe"]},
        {"estimator": "pls", "calibration": "sigmoid"},
        {"estimator": "lda", "preprocess": [{"step": "smote", "params": {"k_neighbors": 2}}], **WRAPPERS},
    ]
    frame = FRAME.assign(y=np.where(FRAME.y, "yes", "no"))
    spec = {"methods": methods, "metrics": ["roc_auc", "f1"], **SMALL}
    experiment = embedded.run(datasets=[upload_patients(embedded, frame)], **spec)
    assert experiment.items("failures") == []
    assert_bundle_reproduces(experiment, tmp_path)
    for method in methods:
        model, rows = FinalModel(experiment, method.get("name", method["estimator"])), frame[[*NUMBERS, "stage"]][:20]
        assert_same_answers(model.download(), rows[method.get("features", rows.columns)], model.served(rows))


def test_smote_finds_nothing_in_noise(embedded):
    frame = planted(400, noise=20, count=0).assign(y=(np.arange(400) % 10 == 0).astype(int))
    methods = [{"estimator": "knn", "preprocess": ["smote"]}]
    spec = {"methods": methods, "metrics": ["roc_auc"], "outer": {"kind": "kfold", "folds": 5}}
    experiment = embedded.run(datasets=[embedded.upload(frame, target="y")["id"]], **spec)
    assert experiment.items("summary")[0]["mean"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("method", "pointer", "words"),
    [
        ({"estimator": "svm", "impute": "none"}, "impute", "svm cannot take missing values"),
        ({"estimator": "random_forest", "impute": "none", "preprocess": ["pca"]}, "impute", "pca cannot"),
        ({"estimator": "dummy", "impute": {"strategy": "none", "indicator": True}}, "impute/indicator", "strategy"),
        ({"estimator": "cox"}, "estimator", "cannot do classification"),
    ],
)
def test_what_cannot_work_is_refused(embedded, method, pointer, words):
    spec = {"datasets": [upload_patients(embedded, FRAME)], "methods": [method]}
    assert words in refusal(embedded.post("/v1/experiments", json=spec))[f"/methods/0/{pointer}"]


def test_the_standard_methods_follow_the_task_and_the_shape(embedded):
    def standard(dataset, **fields):
        found = embedded.validate(datasets=[dataset], methods="standard", **fields)
        return {method["name"]: method for method in found["spec"]["methods"]}

    tall, wide = (embedded.upload(frame, target="y")["id"] for frame in (blobs(), planted(40, 300)))
    assert list(standard(tall)) == ["dummy", "elastic_net", "svm", "random_forest", "gradient_boosting"]
    assert [standard(each)["svm"]["params"]["kernel"] for each in (tall, wide)] == ["rbf", "linear"]
    assert standard(tall, metrics=["log_loss"])["svm"]["calibration"]["probabilities_only"]
    assert standard(upload_patients(embedded, FRAME, "amount"))["svm"]["scale_target"]
    found = refusal(embedded.post("/v1/experiments", json={"datasets": [tall], "methods": "usual"}))
    assert '"standard"' in found["/methods"]
