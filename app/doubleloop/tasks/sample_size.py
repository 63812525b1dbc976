"""The criteria of Riley and colleagues (2020) for the rows that it takes to develop a regression model."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
import scipy  # It loads its parts when they are used, so reading a file need not wait for them.

from doubleloop.errors import Invalid
from doubleloop.spec.sample_size import Criterion, CriterionName, Expectation, SampleSize, StudyPlan

# What the authors advise where nothing is known of the fit.
_USUAL_SHARE = 0.15
_OPTIMISM = 0.05
_RISK_MARGIN = 0.05
_RELATIVE_MARGIN = 0.1
# The residual standard deviation is known to within 10% from so many rows beyond the parameters.
_ROWS_FOR_RESIDUAL_SD = 234
# As the authors round it.
_Z = 1.96
_MOST_ROWS = 2**60
_OF_SOME_TASKS = ("auc", "prevalence", "mean", "sd", "rate", "mean_follow_up", "horizon")


def for_classes(plan: StudyPlan) -> SampleSize:
    """The sample size for a logistic regression. Raises Invalid."""
    _takes_only(plan, "auc", "prevalence")
    if plan.prevalence is None:
        raise Invalid.at("prevalence", "Give prevalence, the share of rows with the event, such as 0.2.")
    shares = plan.prevalence if isinstance(plan.prevalence, list) else [1 - plan.prevalence, plan.prevalence]
    if abs(sum(shares) - 1) > 0.011:
        raise Invalid.at("prevalence", f"The classes' shares add up to {sum(shares):g}. Make them add up to 1.")
    shares = [share / sum(shares) for share in shares]
    if len(shares) > 2:
        return _for_several_classes(plan, shares)
    largest = _largest_r2(shares)
    r2, source = _assumed_r2(plan, largest, plan.auc and r2_of_auc(plan.auc, shares[1]))
    needed = _against_overfitting(plan, r2, largest)
    needed["overall_risk"] = (_Z / _RISK_MARGIN) ** 2 * shares[0] * shares[1]
    return _answer(needed, r2, largest, source, min(shares) if isinstance(plan.prevalence, list) else shares[1])


def _for_several_classes(plan: StudyPlan, shares: Sequence[float]) -> SampleSize:
    """The extension by Pate and colleagues (2023), in which the model of each pair of classes must not overfit."""
    for field in ("cox_snell_r2", "auc"):
        if getattr(plan, field) is not None:
            raise Invalid.at(field, f"With more than two classes, each pair has its own {field}. Give nagelkerke_r2.")
    largest = _largest_r2(shares)
    r2, source = _assumed_r2(plan, largest)

    def for_pair(a: float, b: float) -> float:
        of_pair = r2 / largest * _largest_r2([a / (a + b), b / (a + b)])
        return _for_shrinkage(plan.parameters, of_pair, plan.shrinkage) / (a + b)

    # The margins hold for all classes at once.
    z = float(scipy.stats.norm.isf(0.025 / len(shares)))
    needed: dict[CriterionName, float] = {
        "shrinkage": max(for_pair(a, b) for a, b in combinations(shares, 2)),
        "optimism": _for_shrinkage(plan.parameters * (len(shares) - 1), r2, r2 / (r2 + _OPTIMISM * largest)),
        "overall_risk": max((z / _RISK_MARGIN) ** 2 * share * (1 - share) for share in shares),
    }
    return _answer(needed, r2, largest, source, min(shares))


def for_times(plan: StudyPlan) -> SampleSize:
    """The sample size for a model of proportional hazards. Raises Invalid."""
    _takes_only(plan, "rate", "mean_follow_up", "horizon")
    if plan.rate is None:
        raise Invalid.at("rate", "Give rate: the events, divided by the sum of all rows' times.")
    if plan.mean_follow_up is None:
        raise Invalid.at("mean_follow_up", "Give mean_follow_up, in the unit of time that the rate has.")
    with_event = plan.rate * plan.mean_follow_up
    if with_event > 1 + 1e-9:
        cause = f"This rate and follow-up give each row {with_event:.3g} events, and it can have only one."
        raise Invalid.at("rate", f"{cause} Give both in the same unit of time, and the rate for one row.")
    largest = -math.expm1(2 * with_event * (math.log(with_event) - 1))
    r2, source = _assumed_r2(plan, largest)
    needed = _against_overfitting(plan, r2, largest)
    if plan.horizon is not None:
        # With a constant hazard, the risk's interval is wider below. This error in the rate takes it to the margin.
        rate_margin = float(np.logaddexp(0, math.log(_RISK_MARGIN) + plan.rate * plan.horizon)) / plan.horizon
        needed["overall_risk"] = (_Z / rate_margin) ** 2 * plan.rate / plan.mean_follow_up
    return _answer(needed, r2, largest, source, min(with_event, 1))


def for_numbers(plan: StudyPlan) -> SampleSize:
    """The sample size for a linear regression. Raises Invalid."""
    _takes_only(plan, "mean", "sd")
    r2, source = _assumed_r2(plan, 1)
    needed: dict[CriterionName, float] = {
        "shrinkage": _for_linear_shrinkage(plan.parameters, r2, plan.shrinkage),
        "optimism": 1 + plan.parameters * (1 - r2) / _OPTIMISM,
        "residual_sd": _ROWS_FOR_RESIDUAL_SD + plan.parameters,
    }
    if plan.mean is not None and plan.sd is not None:
        if abs(plan.mean) < 1e-6 * plan.sd:
            raise Invalid.at("mean", "A mean of about 0 cannot be estimated to within 10%. Leave mean and sd out.")
        allowed = _RELATIVE_MARGIN * abs(plan.mean) / (plan.sd * math.sqrt(1 - r2))
        needed["mean"] = _first(
            lambda rows: scipy.stats.t.isf(0.025, float(rows - plan.parameters - 1)) / math.sqrt(rows) <= allowed,
            plan.parameters + 2,
        )
    elif plan.mean is not None or plan.sd is not None:
        raise Invalid.at("sd" if plan.sd is None else "mean", "Give both mean and sd, or neither.")
    return _answer(needed, r2, 1, source, None)


def r2_of_auc(auc: float, prevalence: float) -> float:
    """The Cox-Snell R² of a calibrated score with this AUC, if it is normal with one variance in both classes."""
    distance = math.sqrt(2) * float(scipy.stats.norm.ppf(auc))
    nodes, weights = scipy.special.roots_hermitenorm(200)
    gain = 0.0
    for share in (prevalence, 1 - prevalence):
        # The log-odds of a row's own class are normal too.
        log_odds = scipy.special.logit(share) + distance**2 / 2 + distance * nodes
        gain += share * (np.average(scipy.special.log_expit(log_odds), weights=weights) - math.log(share))
    return -math.expm1(-2 * gain)


def _takes_only(plan: StudyPlan, *fields: str) -> None:
    for field in _OF_SOME_TASKS:
        if field not in fields and getattr(plan, field) is not None:
            raise Invalid.at(field, f"{field} is not for {plan.task}. Leave it out, or name another task.")


def _largest_r2(shares: Sequence[float]) -> float:
    return -math.expm1(2 * sum(share * math.log(share) for share in shares))


def _assumed_r2(expected: Expectation, largest: float, of_auc: float | None = None) -> tuple[float, str]:
    """The Cox-Snell R², and a clause on where it came from."""
    given = [field for field in Expectation.model_fields if getattr(expected, field) is not None]
    if len(given) > 1:
        raise Invalid.at(given[1], f"{given[0]} and {given[1]} both say how well the model fits. Keep one.")
    if of_auc is not None:
        return of_auc, f"the value that an AUC of {expected.auc:g} implies"
    if expected.cox_snell_r2 is None:
        share = expected.nagelkerke_r2 or _USUAL_SHARE
        return share * largest, f"{100 * share:g}% of the largest possible R²"
    if expected.cox_snell_r2 >= largest:
        cause = f"With so many events, the Cox-Snell R² stays under {largest:.3g}."
        raise Invalid.at("cox_snell_r2", f"{cause} If yours is Nagelkerke's, give it as nagelkerke_r2.")
    return expected.cox_snell_r2, "the value that was expected"


def _against_overfitting(plan: StudyPlan, r2: float, largest: float) -> dict[CriterionName, float]:
    return {
        "shrinkage": _for_shrinkage(plan.parameters, r2, plan.shrinkage),
        "optimism": _for_shrinkage(plan.parameters, r2, r2 / (r2 + _OPTIMISM * largest)),
    }


def _for_shrinkage(parameters: int, r2: float, shrinkage: float) -> float:
    """The rows at which Van Houwelingen's factor is expected to reach `shrinkage`."""
    if r2 >= shrinkage:
        cause = f"The criteria need an R² under the shrinkage, and here these are {r2:.3g} and {shrinkage:.3g}."
        raise Invalid.at("shrinkage", f"{cause} Expect a lower R², or ask for a higher shrinkage.")
    return parameters / ((shrinkage - 1) * math.log1p(-r2 / shrinkage))


def _for_linear_shrinkage(parameters: int, r2: float, shrinkage: float) -> int:
    """The rows from which on Copas's factor is expected to reach `shrinkage`."""

    def chi_square(rows: int) -> float:
        return -rows * (math.log1p(-r2) + math.log1p(-parameters / (rows - 1)))

    def is_rising(rows: int) -> bool:
        return chi_square(rows) / rows >= rows * parameters / ((rows - 1) * (rows - 1 - parameters))

    def is_met(rows: int) -> bool:
        return 1 - (parameters - 2) / chi_square(rows) >= shrinkage

    # With hardly more rows than parameters, the fit looks perfect and the factor high. So the search starts at its low.
    worst = _first(is_rising, parameters + 2)
    return parameters + 2 if is_met(worst) else _first(is_met, worst)


def _first(is_met: Callable[[int], bool], start: int) -> int:
    """The fewest rows from `start` on that meet a condition which more rows meet too."""
    return start + bisect_left(range(start, _MOST_ROWS), True, key=is_met)


def _answer(
    needed: dict[CriterionName, float], r2: float, largest: float, source: str, with_event: float | None
) -> SampleSize:
    criteria = [Criterion(name=name, needed=_rounded_up(rows)) for name, rows in needed.items()]
    rows = max(criterion["needed"] for criterion in criteria)
    return SampleSize(
        needed=rows,
        criteria=criteria,
        needed_events=None if with_event is None else _rounded_up(rows * with_event),
        cox_snell_r2=r2,
        max_cox_snell_r2=largest,
        r2_source=source,
    )


def _rounded_up(count: float) -> int:
    """Rounding in the last bit must not make 402 of 401."""
    return max(math.ceil(round(count, 6)), 1)
