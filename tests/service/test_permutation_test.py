"""A permutation's score is that of an experiment on the permuted labels."""

import numpy as np
import pytest

from doubleloop.resampling.permutations import distinct_permutations, permuted
from support.api import refusal, warnings_of
from support.data import blobs, problem_of, subjects

SVM = {"name": "m", "estimator": "svm", "grid": {"C": [0.1, 10], "gamma": [0.01, 1]}}
LDA = {"name": "m", "estimator": "lda"}
SELECTING = {"preprocess": ["standardize", "select_k_best"], "grid": {"C": [0.1, 10], "select_k_best.k": [1, 3]}}
RANGES = {"C": {"low": 0.01, "high": 100, "log": True}}
FOLDS = {"outer": {"folds": 3}, "inner": {"folds": 2}}


def run(api, frame, method, origin=None, entry=None, **spec):
    id = api.upload(frame, target="y", **({"origin": origin} if origin else {}))["id"]
    return api.run(datasets=[{"dataset": id, **(entry or {})}], methods=[method], **FOLDS | spec)


def assert_null_is_that_of_experiments(api, frame, method, scheme, origin=None, **spec):
    test = run(api, frame, method, origin, **spec).analyse("permutation_test", permutations=3)
    assert test.results()[0]["scheme"] == scheme
    groups = origin and np.unique(frame[origin], return_inverse=True)[1]
    problem = problem_of(frame.y, groups, "regression" if frame.y.dtype == float else "classification")
    again = run(api, frame.assign(y=permuted(problem, scheme, 0, 2).y), method, origin, shortcuts=False, **spec)
    assert test.values("null")[2] == pytest.approx(again.items("summary")[0]["mean"], abs=1e-12)


def test_each_permutation_repeats_the_whole_double_loop(api):
    assert_null_is_that_of_experiments(api, blobs(), SVM | SELECTING, "rows")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("frame", "method", "scheme", "options"),
    [
        # The same rows come again here, so scaling and kernels are kept between permutations.
        (blobs(origins=3), SVM, "within_origins", {"origin": "clinic", "outer": None, "metrics": ["roc_auc"]}),
        (subjects(12, 3), SVM, "origins", {"origin": "who", "entry": {"aggregate": "mean"}}),
        (blobs().assign(y=lambda f: f.x0 + f.y), SVM | {"confounds": ["x1"]}, "rows", {"metrics": ["rmse"]}),
        (
            blobs(),
            SVM | {"grid": None, "search": {"strategy": "halving", "candidates": 4, "ranges": RANGES}},
            "rows",
            {},
        ),
        (
            blobs(),
            SVM | {"grid": None, "search": {"strategy": "bayesian", "candidates": 6, "ranges": RANGES}},
            "rows",
            {},
        ),
        (
            blobs().assign(part=np.arange(90) % 3),
            SVM | {"calibration": {"probabilities_only": True, "folds": 2}},
            "rows",
            {"outer": {"kind": "predefined", "column": "part"}, "metrics": ["brier_score"]},
        ),
    ],
)
def test_every_design_is_repeated(embedded, frame, method, scheme, options):
    assert_null_is_that_of_experiments(embedded, frame, method, scheme, **options)


def test_whole_subjects_are_permuted_and_p_is_never_zero(embedded):
    (row,) = run(embedded, subjects(), LDA, "who").analyse("permutation_test", permutations=99).results()
    assert (row["scheme"], row["at_least_as_good"], row["p"], row["permutations"]) == ("origins", 0, 0.01, 99)


def test_a_difference_between_clinics_is_no_signal_within_them(embedded):
    clinic, random = np.arange(160) // 20, np.random.RandomState(0)
    frame = blobs(160).assign(x0=clinic % 2 + random.normal(0, 0.1, 160), clinic=[f"c{each}" for each in clinic])
    frame = frame.assign(y=(random.uniform(size=160) < 0.15 + 0.7 * (clinic % 2)).astype(int))
    (row,) = run(embedded, frame, LDA, "clinic").analyse("permutation_test", permutations=39).results()
    assert (row["scheme"], row["observed"] > 0.75, row["p"] > 0.1) == ("within_origins", True, True)


def test_a_loss_is_better_when_lower_and_ties_count(embedded):
    experiment = run(embedded, blobs(), LDA, metrics=["accuracy", "log_loss"])
    assert experiment.analyse("permutation_test", permutations=9, metric="log_loss").results()[0]["p"] == 0.1
    dummy = run(embedded, blobs(), LDA | {"estimator": "dummy"})
    assert dummy.analyse("permutation_test", permutations=9).results()[0]["p"] == 1


def test_leave_one_out_tests_the_pooled_score(embedded):
    experiment = run(embedded, blobs(20), LDA, outer={"kind": "leave_one_out"}, metrics=["roc_auc"])
    (row,) = experiment.analyse("permutation_test", permutations=4).results()
    assert (row["statistic"], row["observed"]) == ("pooled", experiment.items("summary")[0]["pooled"])


def test_more_permutations_keep_the_earlier_ones_however_they_are_cut(embedded):
    first = run(embedded, blobs(seed=5), SVM)
    few, more = (first.analyse("permutation_test", permutations=count).wait() for count in (4, 7))
    assert more.values("null")[:4] == few.values("null")
    assert 7 * more.info["reused_cells"] == 4 * more.info["progress"]["total"]
    # Its cells are reused and so were never timed, which makes each split a cell of its own.
    by_split = embedded.run(**first.info["spec"]).analyse("permutation_test", permutations=4).wait()
    assert (by_split.info["progress"]["total"], by_split.values("null")) == (12, few.values("null"))


def test_few_distinct_permutations_are_pointed_out(embedded):
    test = run(embedded, subjects(6, 3), LDA, "who").analyse("permutation_test", permutations=5).wait()
    assert "Only 20 distinct" in warnings_of(test.info)["few_permutations"]
    assert distinct_permutations(problem_of([0, 1, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 2, 2]), "within_origins") == 6


def test_labels_stay_within_their_origin():
    groups = np.random.RandomState(0).randint(0, 4, 60)
    problem = problem_of(np.arange(60), groups, "regression")
    y = permuted(problem, "within_origins", 0, 0).y
    assert (sorted(y), groups[y].tolist(), np.mean(y == problem.y) < 0.3) == (list(range(60)), groups.tolist(), True)


def test_rows_in_time_are_not_permuted(embedded):
    outer = {"kind": "time_series", "column": "day", "folds": 2}
    experiment = run(embedded, blobs().assign(day=np.arange(90) // 2), LDA, outer=outer, inner=None)
    assert "not exchangeable" in refusal(experiment.try_analysis("permutation_test"))["/kind"]
