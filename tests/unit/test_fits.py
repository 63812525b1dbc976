"""Fits on awkward rows that the estimator checks do not cover, against independent answers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeRegressor

from doubleloop.learners.pipelines import build_pipeline
from doubleloop.learners.recipes import recipe_of
from doubleloop.methods.abilities import units_notices
from doubleloop.methods.check_samples import Sample, linear_sample
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.portable import survival_forest
from doubleloop.portable.rows import Rows
from doubleloop.portable.survival_models import fit_cox
from doubleloop.portable.survival_scores import structured, survival_at
from doubleloop.tasks import TASKS
from doubleloop.tasks.problem import Features
from doubleloop_worker.training.final_model import fit_final
from support.marks import warnings_are_errors
from support.needs import libraries
from support.r import answers_of_r

CLASSIFICATION, REGRESSION, SURVIVAL = (TASKS[name] for name in ("classification", "regression", "survival"))


def resolved(task, **method):
    return resolve_method(Method(**method), [task], 0, 3)[0]


def fitted(sample, **method):
    recipe = recipe_of(resolved(sample.task, **method), {}, sample.task, 0)
    problem = replace(sample.problem(), positive=1)
    features = Features(sample.x, sample.x.shape[1], False)
    model = build_pipeline(recipe, problem, features, sample.y, 0, weights=sample.weights)
    return model.fit(sample.x, sample.task.for_fitting(sample.y), sample.weights)


def downloaded(sample, **method):
    """The final model as its skops file gives it, the sample's test rows as it takes them, and its terms."""
    problem = sample.problem()
    names = [column.name for column in problem.features]
    recipe = recipe_of(resolved(sample.task, **method), {}, sample.task, 0)
    file, terms = fit_final(recipe, problem, Features(sample.x, len(names), False), 0, {name: [] for name in names})
    types = skops.io.get_untrusted_types(data=file)
    assert [name for name in types if "doubleloop" in name] == []
    return skops.io.loads(file, trusted=types), pd.DataFrame(sample.test, columns=names), terms


def survival_sample(rows, columns):
    libraries("scikit-survival")
    random = np.random.RandomState(0)
    x = random.normal(size=(rows + 20, columns))
    time = random.exponential(np.exp(-x[:rows, 0])).round(2)
    return Sample(SURVIVAL, x[:rows], np.column_stack([random.uniform(size=rows) < 0.7, time]), x[rows:])


def test_a_downloaded_cox_model_has_rs_risks_and_curves_on_a_calendar_year():
    sample = survival_sample(80, 2)
    sample = replace(sample, x=sample.x + np.array([2010, 0]), test=sample.test + np.array([2010, 0]))
    model, rows, terms = downloaded(sample, estimator="cox", params={"ties": "breslow"}, preprocess=[])
    (in_r,) = answers_of_r(
        """function(case) {
            rows <- data.frame(case$x, event = case$y[, 1], time = case$y[, 2])
            fit <- survival::coxph(survival::Surv(time, event) ~ X1 + X2, rows, ties = "breslow")
            new <- data.frame(case$test)
            curves <- unname(t(survival::survfit(fit, new)$surv))
            list(coef = unname(coef(fit)), risk = unname(predict(fit, new)), curves = curves)
        }""",
        [{"x": sample.x, "y": sample.y, "test": sample.test}],
        ["survival"],
    )
    np.testing.assert_allclose(terms.coefficients[0], in_r["coef"], atol=1e-6)
    np.testing.assert_allclose(model.predict(rows), in_r["risk"], atol=1e-6)
    np.testing.assert_allclose(model.predict_survival_function(rows, return_array=True), in_r["curves"], atol=1e-6)


def test_a_downloaded_cox_model_keeps_its_curves_where_risks_are_far_apart():
    sample = survival_sample(60, 100)
    model, rows, _ = downloaded(sample, estimator="cox", params={"alpha": 0.001})
    trained = model.predict(pd.DataFrame(sample.x, columns=rows.columns))
    assert np.ptp(trained) > 80
    event, time = sample.y.T
    steps = []
    for when in np.unique(time):
        ending = (time == when) & (event == 1)
        staying = [(time >= when) - ending * gone / ending.sum() for gone in range(ending.sum())]
        steps.append(np.logaddexp.reduce([-logsumexp(trained, b=shares) for shares in staying]))
    hazards = np.exp(model.predict(rows)[:, None] + np.logaddexp.accumulate(steps))
    np.testing.assert_allclose(model.predict_cumulative_hazard_function(rows, return_array=True), hazards, atol=1e-99)
    np.testing.assert_allclose(model.predict_survival_function(rows, return_array=True), np.exp(-hazards), atol=1e-9)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("given", "passed"), [({}, {}), ({"n_iter": 12}, {"max_iter": 12}), ({"tol": 0.01}, {"tol": 0.01})]
)
def test_a_lasso_cox_model_takes_n_iter_and_tol(given, passed):
    sample = survival_sample(80, 10)
    from sksurv.linear_model import CoxnetSurvivalAnalysis

    model = fitted(sample, estimator="cox", params={"alpha": 0.02, "l1_ratio": 1, **given}, preprocess=[])
    expected = CoxnetSurvivalAnalysis(alphas=[0.02], l1_ratio=1, **passed).fit(sample.x, structured(sample.y))
    np.testing.assert_array_equal(model[-1].coef_, expected.coef_)


def test_an_elastic_net_cox_model_of_a_wide_table_is_at_its_optimum():
    """scikit-survival's solver diverges on this table."""
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    random = np.random.default_rng(0)
    x = random.normal(size=(120, 5000))
    times = random.exponential(np.exp(-x[:, 0] - x[:, 1]))
    ends = random.exponential(2, 120)
    y = structured(np.column_stack([times < ends, np.minimum(times, ends)]))
    coefficients = fit_cox(CoxPHSurvivalAnalysis(alpha=0.03), Rows(x, y), 0.5, None, 1e-12)[-1].coef_

    weights = (y["time"] >= y["time"][y["event"], None]) * np.exp(x @ coefficients)
    expected = (weights / weights.sum(axis=1, keepdims=True)).sum(axis=0)
    pull = (y["event"] - expected) @ x / 120 - 0.015 * coefficients
    is_used = coefficients != 0
    assert pull[is_used] == pytest.approx(0.015 * np.sign(coefficients[is_used]), abs=1e-5)
    assert np.abs(pull[~is_used]).max() <= 0.015 + 1e-5


def test_weighted_survival_boosting_is_the_librarys_on_copies_of_the_rows():
    sample = survival_sample(80, 1)
    from sksurv.ensemble import GradientBoostingSurvivalAnalysis

    counts = np.where(sample.y[:, 0], 1, 5)
    params = {"n_estimators": 10, "max_depth": 1}
    model, rows, _ = downloaded(replace(sample, weights=counts * 1.0), estimator="gradient_boosting", params=params)
    copies = sample.take(np.repeat(np.arange(80), counts))
    expected = GradientBoostingSurvivalAnalysis(**params).fit(copies.x, structured(copies.y))
    np.testing.assert_allclose(
        model.predict_survival_function(rows, return_array=True),
        expected.predict_survival_function(sample.test, return_array=True),
        atol=1e-9,
    )


@pytest.mark.parametrize(("bootstrap", "is_weighted"), [(True, False), (True, True), (False, True)])
def test_a_large_survival_forest_keeps_no_curves_and_still_gives_the_librarys(bootstrap, is_weighted, monkeypatch):
    sample = survival_sample(90, 3)
    from sksurv.ensemble import RandomSurvivalForest

    sample = replace(sample, weights=1 + np.arange(90) % 4 / 4 if is_weighted else None)
    params = {"n_estimators": 3, "bootstrap": bootstrap}
    monkeypatch.setattr(survival_forest, "_MOST_BYTES_OF_CURVES", 0)
    model, rows, _ = downloaded(sample, estimator="random_forest", params=params)
    expected = RandomSurvivalForest(**params, random_state=0).fit(sample.x, structured(sample.y), sample.weights)
    assert not hasattr(model[-1].estimators_[0].tree_, "value")
    np.testing.assert_allclose(model.predict(rows), expected.predict(sample.test), rtol=1e-12)
    times = np.linspace(0, 9, 30)
    np.testing.assert_allclose(survival_at(times, model, rows), survival_at(times, expected, sample.test), atol=1e-14)
    for name in ("predict_survival_function", "predict_cumulative_hazard_function"):
        curves = getattr(model, name)(rows, return_array=True)
        np.testing.assert_array_equal(curves, getattr(expected, name)(sample.test, return_array=True))


def test_catboost_ends_at_its_best_round_where_the_held_back_target_is_constant():
    libraries("catboost")
    sample = linear_sample(CLASSIFICATION)
    # One row is held back.
    params = {"early_stopping_rounds": 5, "validation_fraction": 0.005, "learning_rate": 0.5}
    booster = fitted(sample, estimator="catboost", params=params)[-1].estimators_[0][-1]
    assert booster.tree_count_ == booster.best_iteration_ + 1


def test_a_network_that_stops_early_learns_a_rare_class():
    random = np.random.RandomState(0)
    x = random.normal(size=(800, 5))
    y = (x[:, 0] + 0.5 * random.normal(size=800) > 1.5).astype(int)
    model = fitted(
        Sample(CLASSIFICATION, x[:400], y[:400], x[400:], classes=2), estimator="mlp", params={"early_stopping": True}
    )
    assert roc_auc_score(y[400:], model.predict_proba(x[400:])[:, 1]) > 0.9


def test_a_tree_on_a_tiny_target_keeps_its_limits_in_the_targets_units():
    sample = linear_sample(REGRESSION)
    model = fitted(replace(sample, y=sample.y * 1e-9), estimator="decision_tree", params={"ccp_alpha": 0.02e-18})
    expected = DecisionTreeRegressor(ccp_alpha=0.02, random_state=0).fit(sample.x, sample.y)
    np.testing.assert_allclose(model.predict(sample.test) * 1e9, expected.predict(sample.test))


def test_inverse_positive_takes_the_weighted_share():
    sample = linear_sample(CLASSIFICATION)
    weights = np.where(sample.y, 1.0, 9.0)
    params = {"class_weight": "inverse_positive"}
    model = fitted(replace(sample, weights=weights), estimator="logistic_regression", params=params, preprocess=[])
    expected = LogisticRegression(class_weight={0: 1, 1: weights.sum() / sample.y.sum()})
    np.testing.assert_allclose(model[-1].coef_, expected.fit(sample.x, sample.y, weights).coef_, atol=1e-9)


@pytest.mark.parametrize("step", ["smote", "oversample", "undersample"])
def test_rows_that_already_meet_a_ratio_are_left_as_they_are(step):
    sample = linear_sample(CLASSIFICATION)
    assert np.bincount(sample.y).tolist() == [141, 59]

    def priors(ratio):
        preprocess = [{"step": step, "params": {"sampling_strategy": ratio}}]
        return fitted(sample, estimator="dummy", preprocess=preprocess)[-1].class_prior_

    for ratio in (0.1, 0.41, 59 / 141):
        np.testing.assert_allclose(priors(ratio), [141 / 200, 59 / 200])
    np.testing.assert_allclose(priors(0.5), [2 / 3, 1 / 3], atol=0.002)


@warnings_are_errors
def test_lda_warns_only_where_it_ignores_what_parts_the_classes():
    sample = linear_sample(CLASSIFICATION)
    fitted(replace(sample, x=np.column_stack([sample.x, sample.x[:, 0], np.ones(200)])), estimator="lda")
    with pytest.warns(UserWarning, match="between the classes but not within them"):
        fitted(replace(sample, x=np.column_stack([sample.x, sample.y])), estimator="lda")


def test_new_specs_spell_out_the_changed_defaults_and_stored_ones_keep_theirs():
    libraries("xgboost", "lightgbm")
    assert resolved(REGRESSION, estimator="xgboost").scale_target
    assert not resolved(REGRESSION, estimator="xgboost", scale_target=False).scale_target
    assert not resolved(CLASSIFICATION, estimator="xgboost").scale_target
    method = resolved(CLASSIFICATION, estimator="lightgbm")
    assert (method.params.pop("min_data_per_group"), method.params.pop("cat_smooth")) == (1, 1)
    stored = recipe_of(method, {}, CLASSIFICATION, 0).estimator.params
    assert (stored["min_data_per_group"], stored["cat_smooth"]) == (100, 10)


@pytest.mark.parametrize(
    ("method", "factor", "codes"),
    [
        ({"estimator": "svm"}, 1e-3, ["target_scale"]),
        ({"estimator": "mlp"}, 1e3, ["target_scale"]),
        ({"estimator": "svm"}, 1, []),
        ({"estimator": "svm", "scale_target": True}, 1e-3, []),
        ({"estimator": "ridge"}, 1e-3, []),
    ],
)
def test_a_method_that_depends_on_the_targets_units_warns_of_awkward_ones(method, factor, codes):
    sample = linear_sample(REGRESSION)
    problem = replace(sample, y=sample.y * factor).problem()
    assert [notice.code for notice in units_notices(resolved(REGRESSION, **method), problem)] == codes


def test_a_random_search_says_if_it_tries_fewer_candidates_than_asked():
    def warnings(ranges):
        method = Method(estimator="svm", search={"ranges": ranges, "candidates": 16})
        method, notices = resolve_method(method, [CLASSIFICATION], 0, 3)
        return method.round_sizes(0), [notice.message for notice in notices]

    (tried,), (message,) = warnings({"C": [1, 2, 3, 4], "gamma": [1, 2, 3, 4]})
    assert tried < 16 and f"tries {tried} candidates, not 16" in message
    assert warnings({"C": {"low": 0.1, "high": 10}}) == ([16], [])
