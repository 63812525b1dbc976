"""The expected figures are those that the R package pmsampsize gives, unless a test works out its own."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.preprocessing import SplineTransformer

from doubleloop.errors import Invalid
from doubleloop.methods.parameter_count import parameters_of_method
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.spec.sample_size import StudyPlan
from doubleloop.tasks import TASKS
from doubleloop.tasks.sample_size import r2_of_auc
from support.inspecting import Inspected
from support.views import table, view_of


def needed(task="classification", **fields):
    size = TASKS[task].sample_size(StudyPlan(task=task, **fields))
    by_criterion = [criterion["needed"] for criterion in size.criteria]
    assert size.needed == max(by_criterion)
    return by_criterion


@pytest.mark.parametrize(
    ("r2", "parameters", "prevalence", "expected"),
    [
        (0.288, 24, 0.174, [623, 662, 221]),
        (0.55, 24, 0.174, [255, 532, 221]),
        (0.288, 36, 0.174, [934, 992, 221]),
        (0.288, 24, 0.25, [623, 590, 289]),
        (0.288, 24, [0.25, 0.75], [623, 590, 289]),
    ],
)
def test_two_classes(r2, parameters, prevalence, expected):
    assert needed(parameters=parameters, prevalence=prevalence, cox_snell_r2=r2) == expected


@pytest.mark.parametrize(
    ("r2", "parameters", "shrinkage", "expected"),
    [
        (0.2, 25, 0.9, [918, 401, 259]),
        (0.3, 25, 0.9, [574, 351, 259]),
        (0.2, 50, 0.9, [1924, 801, 284]),
        (0.5, 100, 0.9, [1264, 1001, 334]),
    ],
)
def test_numbers(r2, parameters, shrinkage, expected):
    assert needed("regression", parameters=parameters, cox_snell_r2=r2, shrinkage=shrinkage) == expected


@pytest.mark.parametrize(
    ("r2", "parameters", "rate", "follow_up", "expected"),
    [
        (0.051, 25, 0.065, 2.07, [4286, 866]),
        (0.065, 25, 0.065, 2.07, [3335, 859]),
        (0.051, 50, 0.065, 2.07, [8572, 1731]),
        (0.051, 25, 0.1, 2.07, [4286, 731]),
        (0.051, 25, 0.065, 4, [4286, 679]),
        (0.06, 40, 0.08, 5, [5798, 969]),
        (0.3, 80, 0.03, 5, [1974, 2272]),
    ],
)
def test_times(r2, parameters, rate, follow_up, expected):
    rows = needed("survival", parameters=parameters, cox_snell_r2=r2, rate=rate, mean_follow_up=follow_up)
    # For the largest R², pmsampsize rounds the events of 10,000 rows up.
    assert rows[0] == expected[0]
    assert rows[1] - expected[1] in (0, 1)


def test_the_margins_are_just_met():
    rows = needed("survival", parameters=1, rate=0.2, mean_follow_up=2, horizon=3)[2] - np.array([1, 0])
    margins = np.exp(-3 * (0.2 - 1.96 * np.sqrt(0.2 / (2 * rows)))) - np.exp(-3 * 0.2)
    assert margins[0] > 0.05 >= margins[1]
    rows = needed("regression", parameters=5, cox_snell_r2=0.2, mean=-1, sd=2)[3] - np.array([1, 0])
    margins = stats.t.ppf(0.975, rows - 6) * np.sqrt(4 * 0.8 / rows)
    assert margins[0] > 0.1 >= margins[1]


@pytest.mark.parametrize("parameters", [1, 2, 3, 30, 20_000])
def test_linear_shrinkage_holds_for_all_larger_samples(parameters):
    rows = np.arange(parameters + 2, 100 * parameters + 100)
    apparent = (0.15 * (rows - parameters - 1) + parameters) / (rows - 1)
    too_few = rows[1 + (parameters - 2) / (rows * np.log(1 - apparent)) < 0.9]
    assert needed("regression", parameters=parameters)[0] == too_few.max(initial=parameters + 1) + 1


def test_several_classes():
    counts = np.array([2557, 186, 176, 467, 120])
    shrinkage, optimism, overall = needed(parameters=17, prevalence=(counts / counts.sum()).tolist())
    # The two rarest classes need most.
    of_pair = needed(parameters=17, prevalence=120 / 296)[0]
    assert shrinkage == pytest.approx(of_pair * counts.sum() / 296, abs=12)
    assert (optimism, overall) == (1477, 524)


@pytest.mark.parametrize(("auc", "prevalence"), [(0.81, 0.77), (0.65, 0.05), (0.98, 0.3)])
def test_an_auc_gives_the_r2_of_simulated_rows(auc, prevalence):
    y = np.arange(100_000) < 100_000 * prevalence
    distance = np.sqrt(2) * stats.norm.ppf(auc)
    x = np.concatenate([stats.norm.ppf((np.arange(n) + 0.5) / n) for n in (y.sum(), (~y).sum())]) + distance * y
    risk = special.expit(special.logit(prevalence) + stats.norm.logpdf(x, distance) - stats.norm.logpdf(x))
    assert roc_auc_score(y, risk) == pytest.approx(auc, abs=1e-4)
    gain = log_loss(y, np.full(len(y), prevalence)) - log_loss(y, risk)
    assert r2_of_auc(auc, prevalence) == pytest.approx(1 - np.exp(-2 * gain), abs=1e-4)


@pytest.mark.parametrize(
    ("fields", "at"),
    [
        ({}, "prevalence"),
        ({"prevalence": [0.5, 0.2]}, "prevalence"),
        ({"prevalence": 0.05, "cox_snell_r2": 0.4}, "cox_snell_r2"),
        ({"prevalence": 0.5, "cox_snell_r2": 0.2, "auc": 0.8}, "auc"),
        ({"prevalence": [0.5, 0.3, 0.2], "auc": 0.8}, "auc"),
        ({"prevalence": 0.5, "cox_snell_r2": 0.7, "shrinkage": 0.6}, "shrinkage"),
        ({"task": "survival", "rate": 6.5, "mean_follow_up": 2}, "rate"),
        ({"task": "survival", "rate": 0.1, "mean_follow_up": 2, "auc": 0.7}, "auc"),
        ({"task": "regression", "mean": 3}, "sd"),
        ({"task": "regression", "mean": 0, "sd": 1}, "mean"),
        ({"task": "multilabel"}, "task"),
    ],
)
def test_refusals(fields, at):
    with pytest.raises(Invalid) as caught:
        needed(parameters=10, **fields)
    assert caught.value.faults[0].path == (at,)


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": random.normal(60, 9, 200),
            "chol": np.where(np.arange(200) % 9, random.normal(5, 1, 200), np.nan),
            "sex": random.integers(2, size=200),
            "same": 1,
            "pain": random.choice(["a", "b", "c", None], 200),
            "y": (np.arange(200) < 48).astype(int),
        }
    )


def row_of(frame, **roles):
    (row,) = table(view_of(frame, {"m": lambda train, test: None}, **roles), "sample-size")
    return row


def test_a_dataset(frame):
    row = row_of(frame, target="y")
    assert (row["rows"], row["events"], row["parameters"], row["events_per_parameter"]) == (200, 48, 6, 8)
    assert (row["needed"], row["is_enough"]) == (max(needed(parameters=6, prevalence=0.24)), False)
    assert (row["r2_source"], row["reason"]) == ("15% of the largest possible R²", None)
    of_numbers = row_of(frame, target="age")
    expected = needed("regression", parameters=6, mean=frame.age.mean(), sd=frame.age.std())
    assert (of_numbers["events"], [each["needed"] for each in of_numbers["criteria"]]) == (None, expected)
    of_times = row_of(frame, target="y", time="age", horizon=60.0)
    expected = needed("survival", parameters=5, rate=48 / frame.age.sum(), mean_follow_up=frame.age.mean(), horizon=60)
    assert (of_times["events"], [each["needed"] for each in of_times["criteria"]]) == (48, expected)


def test_a_patient_counts_once(frame):
    visits = frame.assign(patient=[f"p{index}" for index in range(200)]).loc[[*range(200), *list(range(48)) * 3]]
    row = row_of(visits, target="y", origin="patient")
    assert (row["rows"], row["unit"], row["available"], row["events"]) == (344, "origins", 200, 48)
    assert row["criteria"] == row_of(frame, target="y")["criteria"]


def test_the_parameters_of_a_method(frame):
    inspected = Inspected(frame, target="y")
    fields_by_name = {
        "few": {"features": ["age", "pain"], "confounds": ["age"]},
        "marks": {"impute": {"indicator": True}},
        "bends": {
            "features": ["age", "sex"],
            "preprocess": [{"step": "splines"}],
            "grid": {"splines.n_knots": [3, 6, 4]},
        },
        "both": {"estimator": "ensemble", "members": ["few", "bends"]},
        "none": {"estimator": "dummy"},
    }
    usual = {"estimator": "logistic_regression", "preprocess": []}
    methods = [ResolvedMethod(name=name, **usual | fields) for name, fields in fields_by_name.items()]
    counts = [parameters_of_method(method, methods, inspected.problem, inspected.table, 0) for method in methods]
    of_age = SplineTransformer(n_knots=6, include_bias=False).fit_transform(frame[["age"]]).shape[1]
    assert counts == [3, 7, of_age + 1, of_age + 4, 0]
