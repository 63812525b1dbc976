"""Contributions, against the equation worked by hand and against Shapley values by their definition."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from doubleloop.errors import Invalid
from doubleloop.learners.recipes import recipe_of
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.prediction import shapley
from doubleloop.prediction.explaining import Explainer, StoredEquation
from doubleloop.prediction.scores import Scorer
from doubleloop.tasks.problem import features_of
from doubleloop_worker.training.final_model import standalone_model
from support.data import patients
from support.inspecting import Inspected
from support.needs import libraries

FRAME = patients(100).assign(third=lambda frame: pd.qcut(frame.amount, 3, labels=["a", "b", "c"]))
COLUMNS = ["x0", "x1", "stage"]
# With a gap in each type of column, and a category that no model has seen.
NEW = pd.DataFrame(
    {"x0": [1.0, np.nan, -2], "x1": [np.nan, 0.5, 1], "stage": pd.Series(["late", np.nan, "new"], dtype=object)}
)
LOGISTIC = {"estimator": "logistic_regression"}

pytestmark = pytest.mark.filterwarnings("ignore:Found unknown categories")


def explainer_of(method, target="y", **roles):
    inspected = Inspected(FRAME[[*COLUMNS, target]], target=target, **roles)
    problem = inspected.problem
    features = features_of(inspected.table, problem)
    resolved, _ = resolve_method(Method(**method), [problem.task], 0, 3)
    recipe = recipe_of(resolved, {}, problem.task, 0)
    model, terms = standalone_model(recipe, problem, features, 0, {name: [] for name in COLUMNS})
    equation = StoredEquation(terms, problem, features.levels, recipe.impute.strategy == "mean")
    return Explainer(Scorer(model, problem, 3), inspected.table, equation if len(terms.coefficients) else None)


@pytest.fixture
def without_shap(monkeypatch):
    monkeypatch.setattr(shapley, "installed_version", lambda name: None)


def totals(contributions):
    return contributions.baselines + contributions.values.sum(axis=1)


def test_a_logistic_regression_by_hand(without_shap):
    def encoded(frame):
        stages = [frame.stage == stage for stage in ("early", "late", "middle")]
        return np.column_stack([frame.x0.fillna(FRAME.x0.median()), frame.x1.fillna(FRAME.x1.median()), *stages])

    explained = explainer_of(LOGISTIC | {"preprocess": []}).explain(NEW)
    by_hand = LogisticRegression().fit(encoded(FRAME), FRAME.y)
    by_term = (encoded(NEW) - encoded(FRAME).mean(axis=0)) * by_hand.coef_
    np.testing.assert_allclose(explained.values, np.c_[by_term[:, :2], by_term[:, 2:].sum(axis=1)], atol=2e-3)
    np.testing.assert_allclose(explained.baselines, by_hand.decision_function(encoded(FRAME)).mean(), atol=2e-3)


@pytest.mark.parametrize(
    ("method", "positive"),
    [
        (LOGISTIC | {"impute": {"strategy": "mean", "indicator": True}}, "1"),
        (LOGISTIC | {"threshold": "balanced_accuracy"}, "0"),
        ({"estimator": "svm", "params": {"kernel": "linear"}, "calibration": "sigmoid"}, "0"),
    ],
)
def test_linear_models_add_up_to_the_log_odds(method, positive, without_shap):
    explainer = explainer_of(method, positive=positive)
    explained = explainer.explain(NEW)
    assert (explained.scale, explained.fields(0)["score_class"]) == ("log_odds", positive)
    risks = explainer.scorer.estimator.predict_proba(NEW)[:, int(positive)]
    np.testing.assert_allclose(totals(explained), logit(risks), atol=1e-9)
    np.testing.assert_allclose(explainer.explain(FRAME[COLUMNS]).values.mean(axis=0), 0, atol=1e-9)


def test_several_classes_and_numbers(without_shap):
    explainer = explainer_of(LOGISTIC, "third")
    logarithms = np.log(explainer.scorer.estimator.predict_proba(NEW))
    np.testing.assert_allclose(totals(explainer.explain(NEW)), logarithms.max(axis=1) - logarithms.mean(axis=1))
    explainer = explainer_of({"estimator": "elastic_net", "params": {"alpha": 0.01}}, "amount")
    np.testing.assert_allclose(totals(explainer.explain(NEW)), explainer.scorer.estimator.predict(NEW))


@pytest.mark.parametrize("option", [{"calibration": "isotonic"}, {"impute": "knn"}])
def test_an_equation_that_does_not_give_the_risks_is_not_used(option, without_shap):
    with pytest.raises(Invalid, match=r"doubleloop\[explain\]"):
        explainer_of(LOGISTIC | option).check(1)


def test_limits(monkeypatch):
    monkeypatch.setattr(shapley, "installed_version", lambda name: "1")
    explainer = explainer_of({"estimator": "knn"})
    with pytest.raises(Invalid, match="at most 333 rows"):
        explainer.check(334)
    with pytest.raises(Invalid, match="at most 100 columns"):
        shapley.check_size(1, 20_000)
    monkeypatch.setattr(shapley, "_MOST_SECONDS", 0)
    with pytest.raises(Invalid, match="for each row"):
        explainer.explain(NEW)


@pytest.mark.slow
def test_shapley_values_by_their_definition():
    libraries("shap")
    explainer = explainer_of({"estimator": "random_forest", "params": {"n_estimators": 5, "max_depth": 2}})
    model = explainer.scorer.estimator
    explained = explainer.explain(NEW)
    assert explained.scale == "probability"
    np.testing.assert_allclose(totals(explained), model.predict_proba(NEW)[:, 1], atol=1e-12)

    def mean_risk(known):
        return model.predict_proba(FRAME[COLUMNS].assign(**NEW.loc[0, list(known)]))[:, 1].mean()

    # No three columns interact in trees of depth 2, and all 100 training rows are the reference.
    expected = dict.fromkeys(COLUMNS, 0)
    for order in permutations(COLUMNS):
        for place, name in enumerate(order):
            expected[name] += (mean_risk(order[: place + 1]) - mean_risk(order[:place])) / 6
    assert explained.fields(0)["contributions"] == pytest.approx(expected, abs=1e-12)
    assert explainer.explain(NEW.iloc[2:]).fields(0) == explained.fields(2)
