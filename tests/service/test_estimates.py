"""The time that is told before a job starts, and the budget that "auto" keeps."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from support.api import ok, refusal, warnings_of
from support.data import blobs
from support.servers import Server

HUGE_FOREST = {"name": "woods", "estimator": "random_forest", "params": {"n_estimators": 5_000_000}}


def rows_of(count, share_of_cases=0.4):
    x = np.random.RandomState(0).normal(size=(count, 3)).round(2)
    score = x[:, 0] + x[:, 1] * x[:, 2] + np.random.RandomState(1).normal(size=count)
    return pd.DataFrame(x).add_prefix("x").assign(y=(score > np.quantile(score, 1 - share_of_cases)).astype(int))


def names(spec):
    return [method["name"] for method in spec["methods"]]


@pytest.fixture(scope="module")
def small(embedded):
    return embedded.upload(blobs(300), target="y")["id"]


@pytest.fixture(scope="module")
def large(embedded):
    return embedded.upload(rows_of(19_000), target="y")["id"]


def test_the_estimate_is_for_the_live_slots_and_stays_with_the_experiment(embedded, small):
    spec = {"datasets": [small], "methods": [{"estimator": "knn"}]}
    answer = embedded.validate(**spec)
    assert "2 slots" in answer["estimate_basis"]
    assert 0 < answer["estimated_seconds"] < embedded.validate(**spec, outer={"repeats": 500})["estimated_seconds"]
    assert embedded.run(**spec).info["estimated_seconds"] == answer["estimated_seconds"]
    assert all(worker["speed"] > 0 for worker in embedded.items("/v1/workers"))


def test_a_long_run_and_a_large_fit_are_warned_of_until_the_job_ends(embedded, small):
    spec = {"datasets": [small], "methods": [{"estimator": "knn"}, HUGE_FOREST], "shortcuts": False}
    warnings = {each["code"]: each["message"] for each in embedded.validate(**spec)["warnings"]}
    assert list(warnings) == ["long_run", "memory_limit"]
    assert all("'woods'" in message and "fewer trees" in message for message in warnings.values())
    experiment = embedded.submit(**spec)
    assert set(warnings) <= set(warnings_of(experiment.info))
    assert "other job" in embedded.validate(**spec)["estimate_basis"]
    assert not set(warnings) & set(warnings_of(ok(embedded.post(f"{experiment.url}/cancel"))))


def test_a_cost_beyond_all_numbers_is_unknown_and_no_error(embedded, small):
    answer = embedded.validate(
        datasets=[small], methods=[{"estimator": "svm", "params": {"gamma": 1e200}}, HUGE_FOREST]
    )
    assert answer["estimated_seconds"] is None
    assert "'svm' is unknown" in answer["estimate_basis"]
    assert "methods of known cost" in warnings_of(answer)["long_run"]


def test_an_analysis_is_estimated_without_being_started(embedded, small):
    experiment = embedded.run(datasets=[small], methods=[{"name": "m", "estimator": "mlp", "params": {"max_iter": 9}}])

    def validate(kind, **options):
        return embedded.post(f"{experiment.url}/analyses/validate", json={"kind": kind, "method": "m", **options})

    few, many = (ok(validate("permutation_test", permutations=count)) for count in (99, 99_999))
    assert many["estimated_seconds"] > 100 * few["estimated_seconds"] > 0
    assert "fewer permutations" in many["warnings"][0]["message"]
    assert ok(validate("learning_curve"))["estimated_seconds"] > 0
    assert list(refusal(validate("importance", permutations=9))) == ["/permutations"]
    assert experiment.items("analyses") == []
    estimate = ok(validate("importance"))["estimated_seconds"]
    assert experiment.analyse("importance").info["estimated_seconds"] == estimate


@pytest.mark.slow
def test_without_a_worker_the_assumption_is_stated(tmp_path):
    with Server(data_dir=tmp_path, workers=0) as server:
        answer = server.api.validate(datasets=[server.api.upload(blobs(), target="y")["id"]])
    assert answer["estimated_seconds"] > 0
    assert answer["estimate_basis"].startswith("No live worker")


def test_a_large_table_gets_few_splits_and_no_kernel(embedded, large):
    spec = embedded.validate(datasets=[large], methods="auto")["spec"]
    assert (spec["outer"]["kind"], spec["outer"]["repeats"]) == ("holdout", 2)
    assert names(spec) == ["dummy", "elastic_net", "random_forest", "gradient_boosting", "best_of", "ensemble"]


def test_a_rare_class_keeps_every_row_tested(embedded):
    dataset = embedded.upload(rows_of(19_000, 0.005), target="y")["id"]
    spec = embedded.validate(datasets=[dataset], methods="auto")["spec"]
    assert (spec["outer"]["kind"], spec["inner"]["kind"]) == ("kfold", "kfold")


def test_a_large_table_in_time_is_tuned_in_time(embedded):
    dataset = embedded.upload(rows_of(12_000).assign(day=np.arange(12_000) // 10), target="y")["id"]
    spec = embedded.validate(datasets=[dataset], methods="auto", outer={"kind": "time_series", "column": "day"})["spec"]
    assert spec["inner"]["kind"] == "time_series"


@pytest.mark.parametrize("table", ["small", "large"])
def test_a_larger_budget_buys_more_and_is_kept(embedded, request, table):
    spec = {"datasets": [request.getfixturevalue(table)], "methods": "auto"}
    usual = embedded.validate(**spec)
    budgets = [0.01, usual["estimated_seconds"] * 0.8, 100_000]
    least, short, ample = (embedded.validate(**spec, budget_seconds=budget) for budget in budgets)
    assert names(least["spec"]) == ["dummy", "elastic_net"]
    assert list(warnings_of(least)) == ["auto_budget", "over_budget"]
    assert "leaves out" in least["warnings"][0]["message"]
    assert least["estimated_seconds"] < short["estimated_seconds"] <= budgets[1]
    assert list(warnings_of(short)) == ["auto_budget"]
    assert ample["fits"] > usual["fits"]
    assert "auto_budget" not in warnings_of(ample)
    for answer in (least, short, ample):
        assert embedded.validate(**answer["spec"])["spec"] == answer["spec"]


def test_a_budget_keeps_the_splits_that_were_asked_for(embedded, small):
    loops = {"outer": {"folds": 7}, "inner": {"folds": 4}}
    spec = embedded.validate(datasets=[small], methods="auto", budget_seconds=0.5, **loops)["spec"]
    assert (spec["outer"]["folds"], spec["inner"]["folds"]) == (7, 4)


@pytest.mark.parametrize("mistake", [{"methods": "standard"}, {"methods": None}, {"budget_seconds": 0}])
def test_only_auto_takes_a_budget_and_only_above_0(embedded, small, mistake):
    spec = {"datasets": [small], "methods": "auto", "budget_seconds": 60} | mistake
    assert list(refusal(embedded.post("/v1/experiments/validate", json=spec))) == ["/budget_seconds"]


@pytest.mark.slow
def test_one_hold_out_has_an_answer_and_reruns_to_the_same_numbers(embedded):
    dataset = embedded.upload(rows_of(3000), target="y")["id"]
    # The least budget that buys the combinations, which come before more splits.
    for budget in np.geomspace(0.2, 60, 40):
        if "ensemble" in names(embedded.validate(datasets=[dataset], methods="auto", budget_seconds=budget)["spec"]):
            break
    experiment = embedded.run(datasets=[dataset], methods="auto", budget_seconds=budget)
    spec = experiment.info["spec"]
    assert (spec["outer"]["repeats"], spec["inner"]["kind"], experiment.info["failed_cells"]) == (1, "holdout", 0)
    (answer,) = experiment.items("answer")
    assert answer["beats_chance"]
    assert 0.7 < answer["expected_low"] < answer["expected"] < answer["expected_high"] < 0.9
    assert embedded.run(**spec | {"reuse": False}).values() == experiment.values()


@pytest.mark.slow
def test_the_command_line_tells_the_time_and_starts_nothing(embedded, tmp_path):
    file = tmp_path / "table.csv"
    blobs(300).to_csv(file, index=False)
    before = len(embedded.items("/v1/experiments"))
    flags = ["--target", "y", "--budget-seconds", "0.01", "--estimate", "--server", str(embedded.base_url)]
    output = subprocess.check_output([sys.executable, "-m", "doubleloop", "compare", file, *flags], text=True)
    assert output.startswith("It would take about")
    assert "leaves out" in output
    assert len(embedded.items("/v1/experiments")) == before
