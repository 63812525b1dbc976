"""DeLong's method, the meta-analysis and calibration, held to pROC, metafor and glm on seeded cases."""

import numpy as np
import pytest
from scipy.special import expit, logit

from doubleloop.inference.calibration import calibration, risks_of
from doubleloop.inference.meta_analysis import meta_analysis
from doubleloop.inference.row_estimates import paired_error, row_estimate
from doubleloop.inference.scales import UNBOUNDED, Z
from support.r import answers_of_r
from support.risks import pool_of

PROC = """function(case) {
    curve <- function(risk) pROC::roc(case$y, risk, levels = 0:1, direction = "<")
    a <- curve(case$a); b <- curve(case$b)
    list(auc = as.numeric(a$auc), se = sqrt(pROC::var(a, method = "delong")),
         z = unname(pROC::roc.test(a, b, method = "delong", paired = TRUE)$statistic))
}"""

# metafor's own prediction interval has k - 1 degrees of freedom.
METAFOR = """function(case) {
    control <- list(threshold = 1e-10, stepadj = 0.5, maxiter = 10000)
    fit <- metafor::rma(case$y, case$v, method = "REML", test = "knha", control = control)
    half <- qt(0.975, max(fit$k - 2, 1)) * sqrt(fit$tau2 + fit$se^2)
    list(estimate = fit$b[1], interval = c(fit$ci.lb, fit$ci.ub), prediction = fit$b[1] + c(-half, half),
         tau2 = fit$tau2, i2 = fit$I2 / 100)
}"""

GLM = """function(case) {
    y <- case$y; x <- qlogis(case$risk)
    last <- function(formula) {
        fit <- glm(formula, binomial, control = list(epsilon = 1e-13, maxit = 200))
        as.vector(tail(coef(summary(fit)), 1)[, 1:2])
    }
    list(intercept = last(y ~ offset(x)), slope = last(y ~ x))
}"""


def test_delong_agrees_with_proc_alone_and_paired_with_and_without_ties():
    random, cases = np.random.RandomState(0), []
    for rows in (20, 50, 400):
        for share in (0.2, 0.5, 0.85):
            for digits in (1, 2, 12):
                y, shared = random.permutation(rows) < share * rows, random.normal(size=rows)
                a, b = (expit(shared + random.normal(size=rows) + lead * y).round(digits) for lead in (1, 0.3))
                cases.append({"y": y * 1, "a": a, "b": b})
    for case, expected in zip(cases, answers_of_r(PROC, cases, ["pROC"]), strict=True):
        a, b = (pool_of(case["y"], case[name]) for name in "ab")
        found = row_estimate(a, "roc_auc", a.score("roc_auc").value, by_origin=False)
        z = (found.value - b.score("roc_auc").value) / paired_error(a, b, "roc_auc")
        assert {"auc": found.value, "se": found.standard_error, "z": z} == pytest.approx(expected)
        half = Z * expected["se"] / (expected["auc"] * (1 - expected["auc"]))
        assert [found.low, found.high] == pytest.approx(expit(logit(expected["auc"]) + np.array([-half, half])))


def test_the_meta_analysis_agrees_with_metafor():
    random, cases = np.random.RandomState(0), []
    for count in (2, 3, 4, 8, 30):
        for tau in (0, 0.1, 0.5, 3):
            for widest in (0.2, 1):
                errors = random.uniform(0.05, widest, count)
                cases.append({"y": random.normal(1, np.hypot(tau, errors)), "v": errors**2})
    answers = answers_of_r(METAFOR, cases, ["metafor"])
    assert {expected["tau2"] > 1e-6 for expected in answers} == {True, False}
    for case, expected in zip(cases, answers, strict=True):
        found = meta_analysis(list(zip(case["y"], case["v"], strict=True)), UNBOUNDED)
        if len(case["y"]) == 2:
            assert found.prediction == (None, None)
            del expected["prediction"]
        for name, value in expected.items():
            assert getattr(found, name) == pytest.approx(value, rel=1e-5, abs=1e-6), name


def test_calibration_agrees_with_glm_however_timid_or_bold_the_risks():
    random, cases = np.random.RandomState(0), []
    for rows in (40, 600):
        for shift in (-3, 0, 1):
            for boldness in (1e-5, 0.3, 1, 4, -1):
                true = random.normal(size=rows)
                cases.append({"y": (random.random(rows) < expit(true)) * 1, "risk": expit(shift + boldness * true)})
    for case, expected in zip(cases, answers_of_r(GLM, cases), strict=True):
        found = calibration(risks_of(pool_of(case["y"], case["risk"]), 1))
        for name, (value, error) in expected.items():
            assert getattr(found, name) == pytest.approx((value, value - Z * error, value + Z * error), 1e-5, 1e-6)
