"""The Cox model with ties, weights, late entry and strata, against R's survival."""

import itertools
from functools import cache, partial

import numpy as np
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import StandardScaler

from doubleloop.inference.cox import FittedCox
from doubleloop.learners.encoding import stratum_encoder
from doubleloop.portable.absolute_risk import risk_at
from doubleloop.portable.causes import fit_by_cause
from doubleloop.portable.hazards import log_baseline_hazard
from doubleloop.portable.partial_likelihood import PartialLikelihood
from doubleloop.portable.pipeline import TrainingPipeline
from doubleloop.portable.rows import Rows
from doubleloop.portable.survival_models import fit_cox
from doubleloop.portable.survival_scores import structured
from support.needs import libraries
from support.r import answers_of_r

RANDOM = np.random.RandomState(0)
STRATA = RANDOM.randint(3, size=150)
X = np.column_stack([RANDOM.normal(60, 10, 150), RANDOM.randint(2, size=150), RANDOM.normal(size=150), STRATA])
# Whole numbers, so that events tie with each other and with entries.
ENTRIES = RANDOM.randint(4, size=150)
ENDS = ENTRIES + np.ceil(RANDOM.exponential(6 * np.exp(2 - X[:, 0] / 30 + X[:, 1] / 2) * (1 + STRATA)))
Y = np.column_stack([RANDOM.uniform(size=150) < 0.7, ENDS, ENTRIES])
WEIGHTS = RANDOM.uniform(0.2, 3, 150)
CLUSTERS = np.arange(150) // 3
TIMES = np.array([0.5, 2, 5.5, 12])
NAMES = ("ties", "is_weighted", "is_late", "has_strata", "alpha")
CASES = list(itertools.product(["efron", "breslow"], *[[False, True]] * 3, [0]))
# With weights and late entry together, R's ridge can move a coefficient away from 0, so it is no reference there.
CASES += [("efron", True, False, True, 7), ("efron", False, True, True, 7)]


def fitted(
    ties="efron", is_weighted=False, is_late=False, has_strata=False, alpha=0, l1_ratio=0, x=X, y=Y, weights=None
):
    libraries("scikit-survival")
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    steps = [("columns", ColumnTransformer([("all", StandardScaler(with_std=bool(l1_ratio)), [0, 1, 2])]))]
    fit = partial(fit_cox, l1_ratio=l1_ratio, n_iter=None, tol=1e-12, has_strata=has_strata)
    model = TrainingPipeline(
        [*steps, ("estimator", CoxPHSurvivalAnalysis(alpha, ties=ties))],
        fit_with=partial(fit_by_cause, fit=fit, has_competing=False),
        strata=ColumnTransformer([("stratum", stratum_encoder(), [3])]) if has_strata else None,
    )
    return model.fit(x, structured(y if is_late else y[:, :2]), WEIGHTS if is_weighted else weights)


def coefficients_of(model):
    return model.predict(np.eye(4)[:3]) - model.predict(np.zeros((1, 4)))


@cache
def in_r():
    data = {"x": X, "y": Y, "weights": WEIGHTS, "clusters": CLUSTERS, "times": TIMES}
    answers = answers_of_r(
        """function(case) {
            library(survival)
            rows <- data.frame(case$x, id = case$clusters, w = if (case$is_weighted) case$weights else 1)
            rows$y <- if (case$is_late) Surv(case$y[, 3], case$y[, 2], case$y[, 1]) else Surv(case$y[, 2], case$y[, 1])
            ridge <- sprintf("ridge(X1, X2, X3, theta = %g, scale = FALSE)", case$alpha)
            terms <- if (case$alpha) ridge else "X1 + X2 + X3"
            formula <- as.formula(paste("y ~", terms, if (case$has_strata) "+ strata(X4)"))
            fit <- coxph(formula, rows, weights = w, ties = case$ties, robust = FALSE, eps = 1e-11)
            if (case$alpha) return(list(coef = unname(coef(fit))))
            clustered <- coxph(formula, rows, weights = w, ties = case$ties, cluster = id)
            risks <- sapply(1:6, function(row) 1 - summary(survfit(fit, rows[row, ]), case$times, extend = TRUE)$surv)
            list(
                coef = unname(coef(fit)), errors = sqrt(diag(fit$var)), robust = sqrt(diag(clustered$var)),
                risks = t(risks), zph = unname(cox.zph(fit)$table[, "chisq"])
            )
        }""",
        [data | dict(zip(NAMES, case, strict=True)) for case in CASES],
        ["survival"],
    )
    return dict(zip(CASES, answers, strict=True))


@pytest.mark.parametrize(NAMES, CASES)
def test_coefficients_risks_errors_and_the_test_are_rs(ties, is_weighted, is_late, has_strata, alpha):
    model = fitted(ties, is_weighted, is_late, has_strata, alpha)
    expected = in_r()[ties, is_weighted, is_late, has_strata, alpha]
    np.testing.assert_allclose(coefficients_of(model), expected["coef"], atol=1e-7)
    if alpha:
        return
    np.testing.assert_allclose(risk_at(TIMES, model, X[:6]), expected["risks"], atol=1e-7)
    rows = Rows(X[:, :3], structured(Y[:, :2]), WEIGHTS if is_weighted else None, entries=ENTRIES if is_late else None)
    fit = FittedCox(PartialLikelihood(rows, ties, STRATA if has_strata else None), coefficients_of(model))
    assert fit.is_at_peak
    np.testing.assert_allclose(fit.errors(), expected["errors"], rtol=1e-6)
    np.testing.assert_allclose(fit.robust_errors(CLUSTERS), expected["robust"], rtol=1e-6)
    statistics = fit.drift_statistics(Y if is_late else Y[:, :2], [[0], [1], [2], [0, 1, 2]])
    np.testing.assert_allclose(statistics, expected["zph"], rtol=1e-5)


@pytest.mark.parametrize("l1_ratio", [0.3, 1])
def test_the_lasso_is_the_librarys_with_equal_weights(l1_ratio):
    weighted, plain = (fitted(alpha=0.06, l1_ratio=l1_ratio, weights=each) for each in (np.full(150, 5.0), None))
    np.testing.assert_allclose(coefficients_of(weighted), coefficients_of(plain), atol=1e-5)
    np.testing.assert_allclose(risk_at(TIMES, weighted, X), risk_at(TIMES, plain, X), atol=1e-5)


def test_the_lasso_is_at_its_optimum_with_weights_entry_and_strata():
    coefficients = coefficients_of(fitted("efron", True, True, True, alpha=0.1, l1_ratio=1))
    rows = Rows(X[:, :3], structured(Y[:, :2]), WEIGHTS, entries=ENTRIES)
    _, gradient, _ = PartialLikelihood(rows, "breslow", STRATA).at(coefficients)
    pull = -gradient / X[:, :3].std(axis=0) / WEIGHTS.sum() / 0.1
    is_kept = np.abs(coefficients) > 1e-12
    assert 0 < is_kept.sum() < 3
    np.testing.assert_allclose(pull[is_kept], np.sign(coefficients[is_kept]), atol=1e-4)
    assert (np.abs(pull[~is_kept]) < 1).all()


def test_a_late_row_of_far_higher_risk_leaves_the_earlier_risk_sets_exact():
    y = structured(Y[:, :2])
    risk = np.where(ENTRIES == 3, 60, X[:, 2])
    times, log_hazard = log_baseline_hazard(risk, y, None, entries=ENTRIES)
    totals = np.array([np.exp(risk[(time > ENTRIES) & (time <= ENDS)]).sum() for time in times])
    events = np.array([Y[time == ENDS, 0].sum() for time in times])
    np.testing.assert_allclose(np.exp(log_hazard), np.cumsum(events / totals), rtol=1e-12)
    loss, _ = PartialLikelihood(Rows(risk[:, None], y, entries=ENTRIES), "breslow").loss_and_expected(np.ones(1))
    assert loss == pytest.approx(events @ np.log(totals) - risk @ Y[:, 0], rel=1e-12)


def test_a_stratum_has_no_risks_where_it_was_not_seen_or_no_longer_followed():
    is_cut = (STRATA == 0) & (ENDS > 4)
    y = np.where(is_cut[:, None], [0, 4, 0], Y)
    model = fitted(has_strata=True, y=y)
    rows = np.column_stack([np.tile(X[0, :3], (4, 1)), [1, 0, 7, np.nan]])
    with pytest.warns(UserWarning, match="no absolute risk"):
        risks = risk_at(np.array([4, 4.001]), model, rows)
    assert np.isnan(risks).tolist() == [[False, False], [False, True], [True, True], [True, True]]
    assert np.ptp(model.predict(rows)) == 0


def test_a_column_that_the_strata_determine_gets_no_coefficient():
    x = np.column_stack([X[:, :2], STRATA / 3, STRATA])
    assert coefficients_of(fitted(has_strata=True, x=x))[2] == 0


def test_a_coefficient_without_bound_is_known_for_one():
    x = np.column_stack([X[:, :2], (Y[:, 0] == 0) & (CLUSTERS < 20), STRATA])
    coefficients = coefficients_of(fitted(is_weighted=True, x=x))
    fit = FittedCox(PartialLikelihood(Rows(x[:, :3], structured(Y[:, :2]), WEIGHTS), "efron"), coefficients)
    assert fit.is_finite.tolist() == [True, True, False]
