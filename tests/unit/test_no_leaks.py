"""No estimator or step learns from the test rows' targets, and early stopping holds back whole origins."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from doubleloop.data.table import Column
from doubleloop.learners.estimators import ESTIMATORS
from doubleloop.learners.recipes import recipe_of
from doubleloop.learners.steps import STEPS
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.portable import boosters, early_stopping
from doubleloop.portable.rows import Rows
from doubleloop.portable.survival_scores import RISK
from doubleloop.tasks import SURVIVAL
from doubleloop.tasks.problem import Features
from doubleloop_worker.training.fitting import Fitter
from doubleloop_worker.training.plain import Fold
from support.data import patients, problem_of
from support.needs import libraries

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

FRAME = patients(120)
ORIGINS = FRAME.clinic.str[1:].astype(int).to_numpy()
FEATURES = Features(np.column_stack([FRAME.x0, FRAME.x1, FRAME.x2, FRAME.stage.factorize()[0]]), 3, True, [list("abc")])
PROBLEMS = {
    "classification": problem_of(FRAME.y, ORIGINS),
    "regression": problem_of(FRAME.amount, ORIGINS, "regression"),
    "survival": replace(
        problem_of(FRAME.days, ORIGINS, "regression"), task=SURVIVAL, y=FRAME[["died", "days"]].values, horizon=20
    ),
}
FEW = {"n_estimators": 5, "iterations": 5, "max_iter": 9}
STOPPING = {"gradient_boosting": {"early_stopping": True}, "mlp": {"early_stopping": True}}
STOPPING |= {name: {"early_stopping_rounds": 2} for name in ("xgboost", "lightgbm", "catboost")}
CASES = [
    *((task, {"estimator": name}) for name, each in ESTIMATORS.items() for task in PROBLEMS if each.variant(task)),
    *(("classification", {"estimator": "lda", "preprocess": [name]}) for name in STEPS),
    *(("classification", {"estimator": "lda", "impute": name}) for name in ("mean", "knn", "iterative")),
    *(("classification", {"estimator": name, "params": params}) for name, params in STOPPING.items()),
    (
        "classification",
        {"estimator": "lda", "preprocess": ["smote"], "calibration": "sigmoid", "threshold": "f1_macro"},
    ),
    ("classification", {"estimator": "lda", "threshold": {"sensitivity": 0.9}}),
    ("classification", {"estimator": "svm", "threshold": {"specificity": 0.8}}),
    ("survival", {"estimator": "cox", "preprocess": ["splines", {"step": "select_k_best", "params": {"k": 3}}]}),
    (
        "survival",
        {"estimator": "cox", "strata": "stage", "preprocess": [{"step": "select_k_best", "params": {"k": 2}}]},
    ),
    *(("classification", {"estimator": "elastic_net", "keep": ["b", "stage"], "preprocess": [name]}) for name in STEPS),
    ("regression", {"estimator": "elastic_net", "keep": ["stage"], "preprocess": ["rfe"]}),
    ("survival", {"estimator": "cox", "keep": ["stage"], "params": {"alpha": 0.1, "l1_ratio": 0.5}}),
]


def predicted(problem, fields, shortcuts=True):
    learner = ESTIMATORS[fields["estimator"]]
    libraries(*learner.libraries_for(problem.task))
    few = {name: value for name, value in FEW.items() if name in learner.variant(problem.task).parameters}
    method = Method(**fields | {"params": few | fields.get("params", {})})
    recipe = recipe_of(resolve_method(method, [problem.task], 0, 4)[0], {}, problem.task, 0)
    columns = [
        Column(name, "numeric" if name != "stage" else "categorical", 0, True, 0, 0)
        for name in ("a", "b", "c", "stage")
    ]
    train, test = np.flatnonzero(ORIGINS < 9), np.flatnonzero(ORIGINS >= 9)
    features = replace(FEATURES, stratum=3) if method.strata else FEATURES
    problem = replace(problem, features=columns, stratum=method.strata, keep=frozenset(method.keep or ()))
    fold = Fold(problem, features, train, test, 0, True, True, 2**30)
    output = Fitter(fold, shortcuts=shortcuts, with_probabilities=True).block([recipe])(recipe).output
    risks = None if output.row_terms is None else output.row_terms[:, RISK]
    return output.predicted, output.decision, output.probability, risks


@pytest.mark.parametrize(("task", "fields"), CASES, ids=str)
def test_other_test_targets_change_no_prediction(task, fields):
    problem, tested = PROBLEMS[task], ORIGINS >= 9
    y = problem.y.copy()
    y[tested] = y[tested][::-1]
    assert not np.array_equal(y, problem.y)
    np.testing.assert_equal(predicted(replace(problem, y=y), fields), predicted(problem, fields))


@pytest.mark.parametrize("estimator", STOPPING)
@pytest.mark.parametrize("wrapper", [{}, {"calibration": {"folds": 2}}])
def test_early_stopping_holds_back_whole_origins(estimator, wrapper, monkeypatch):
    parts, hold_back = [], early_stopping.hold_back
    for module in (early_stopping, boosters):
        monkeypatch.setattr(module, "hold_back", lambda *given: parts.append(hold_back(*given)) or parts[-1])
    predicted(PROBLEMS["classification"], {"estimator": estimator, "params": STOPPING[estimator], **wrapper})
    assert len(parts) == (3 if wrapper else 1)
    for train, held in parts:
        assert set(train.origins).isdisjoint(held.origins)
        assert all(np.sum(held.origins == origin) == 10 for origin in held.origins)


def test_a_model_that_only_memorises_origins_stops_at_once():
    random, origins = np.random.RandomState(0), np.repeat(np.arange(60), 10)
    x, y = random.normal(size=(60, 5))[origins], origins % 2
    options = {"early_stopping": True, "validation_fraction": 0.3, "max_iter": 60, "random_state": 0}
    by_origin = early_stopping.fit_boosting(HistGradientBoostingClassifier(**options), Rows(x, y, None, origins))
    assert by_origin.n_iter_ < 20 < HistGradientBoostingClassifier(**options).fit(x, y).n_iter_
