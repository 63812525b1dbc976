"""What is observed of censored outcomes, against R's survival, riskRegression and cmprsk: with ties and weights."""

import numpy as np
import pytest

from doubleloop.inference.censored_risks import CensoredRisks
from doubleloop.inference.censored_slopes import cox_slope
from doubleloop.inference.incidence import Incidence, follow_up_quartiles
from support.r import answers_of_r

# Between two times, as riskRegression gives no weight to a row that is censored at the horizon itself.
HORIZON = 8.5
IN_R = """function(case) {
  library(survival)
  rows <- data.frame(case[c("status", "time", "entry", "w", "risk")])
  rows$id <- seq_len(nrow(rows))
  rows$score <- log(-log(1 - rows$risk))
  curve <- survfit(Surv(entry, time, factor(status, 0:2)) ~ 1, rows, weights = w, id = id)
  at <- summary(curve, times = 8.5)
  cox <- coxph(Surv(entry, time, status == 1) ~ score, rows, weights = w, id = id, robust = TRUE, eps = 1e-11)
  list(
    incidence = at$pstate[2], error = at$std.err[2], slope = coef(cox)[[1]], slope_error = sqrt(cox$var[1]),
    by_cmprsk = cmprsk::timepoints(cmprsk::cuminc(rows$time, rows$status), 8.5)$est[1],
    follow_up = unname(quantile(survfit(Surv(time, status == 0) ~ 1, rows), conf.int = FALSE))
  )
}"""


def cohort(causes, is_weighted, enters_late):
    random = np.random.default_rng(causes + 2 * is_weighted)
    hazard = 0.06 * np.exp(random.normal(0, 0.8, 301))
    ends = np.column_stack([random.uniform(0, 25, 301), random.exponential(1 / hazard), random.exponential(20, 301)])
    ends = ends[:, : causes + 1]
    time = np.ceil(ends.min(axis=1))
    return {
        "status": ends.argmin(axis=1),
        "time": time,
        "entry": np.floor(time * random.uniform(0, 0.6, 301)) * enters_late,
        "w": random.choice([0.5, 1, 3], 301) if is_weighted else np.ones(301),
        "risk": -np.expm1(-HORIZON * hazard),
    }


CASES = [cohort(causes, *design) for causes in (1, 2) for design in ((0, 0), (1, 0), (1, 1))]


@pytest.fixture(scope="module")
def answers():
    return answers_of_r(IN_R, CASES, ["survival", "cmprsk"])


def targets(case):
    return np.column_stack([case["status"], case["time"], *([case["entry"]] if case["entry"].any() else [])])


@pytest.mark.parametrize("place", range(len(CASES)))
def test_the_incidence_and_the_slope_with_their_errors(answers, place):
    case = CASES[place]
    incidence = Incidence.by(HORIZON, targets(case), case["w"])
    slope = cox_slope(np.log(-np.log1p(-case["risk"])), targets(case), case["w"])
    found = [incidence.value, np.linalg.norm(incidence.influence), slope.slope, np.linalg.norm(slope.influence)]
    assert found == pytest.approx([answers[place][name] for name in ("incidence", "error", "slope", "slope_error")])


# From Score(list(risk), Hist(time, status) ~ 1, times = 8.5) in riskRegression 2022.11, which is slow to install.
@pytest.mark.parametrize(("place", "briers"), [(0, [0.235849826, 0.209876324]), (3, [0.224718161, 0.168991102])])
def test_the_brier_scores_and_the_follow_up(answers, place, briers):
    case = CASES[place]
    outcome = (case["status"] == 1) & (case["time"] <= HORIZON)
    risks = CensoredRisks(case["risk"], outcome, np.arange(301), y=targets(case), horizon=HORIZON)
    observed = risks.observed()
    assert observed == pytest.approx(answers[place]["by_cmprsk"])
    assert [observed * (1 - observed), risks.brier()] == pytest.approx(briers)
    assert follow_up_quartiles(targets(case), None) == answers[place]["follow_up"]


def test_without_censoring_the_rates_are_plain_shares():
    case = CASES[3]
    y = targets(case)
    y[y[:, 0] == 0, 1] = 99
    outcome = (y[:, 0] == 1) & (y[:, 1] <= HORIZON)
    flagged = case["risk"] >= 0.4
    rates = CensoredRisks(case["risk"], outcome, np.arange(301), y=y, horizon=HORIZON).rates(0.4)
    shares = [flagged[outcome], ~flagged[~outcome], outcome[flagged], ~outcome[~flagged]]
    assert [rate.value for rate in rates.values()] == pytest.approx([share.mean() for share in shares])
