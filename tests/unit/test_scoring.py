import warnings

import numpy as np
import pytest
from sklearn import metrics as sk

from doubleloop.inference.estimates import estimate
from doubleloop.methods.spec import Method
from doubleloop.resampling.holdout import Holdout
from doubleloop.resampling.splits import SplitFacts
from doubleloop.tasks import CLASSIFICATION, METRICS, TASKS
from doubleloop.tasks.metrics.base import Predictions, Resamples
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Problem
from doubleloop.tasks.scoring import score
from doubleloop.tuning.selection import InnerScores, NoWinner, choose, complexity_of
from support.data import problem_of

HOLDOUT = Holdout(repeats=10, stratify=True)


def by_scikit_learn(name, problem, output, weights):
    y, said, options = problem.y, output.predicted, {"sample_weight": weights}
    rate, _, average = name.partition("_")
    if name == "specificity":
        return sk.recall_score(y, said, pos_label=1 - problem.positive, **options)
    if rate in ("precision", "recall", "f1"):
        options |= {"average": average} if average else {"pos_label": problem.positive}
        return getattr(sk, f"{rate}_score")(y, said, **options)
    if METRICS[name].needs == "predictions":
        return (getattr(sk, f"{name}_score", None) or getattr(sk, name))(y, said, **options)
    scores = output.probability
    if name in ("log_loss", "brier_score"):
        return (sk.log_loss if name == "log_loss" else sk.brier_score_loss)(y, scores, **options)
    if problem.positive is not None:
        y, scores = y == problem.positive, scores[:, problem.positive]
    if name == "average_precision":
        return sk.average_precision_score(y, scores, **options)
    options |= {
        "multi_class": "ovo" if "ovo" in name else "ovr",
        "average": "weighted" if "weighted" in name else "macro",
    }
    return sk.roc_auc_score(y, scores, **options)


@pytest.mark.parametrize("seed", range(32))
def test_every_metric_equals_scikit_learns(seed):
    random, kind = np.random.RandomState(seed), seed % 4
    rows = random.randint(20, 80)
    if kind == 3:
        problem, output = problem_of(random.normal(size=rows), task="regression"), Output(random.normal(size=rows))
    elif kind == 2:
        problem = problem_of(random.randint(0, 2, (rows, 3)), task="multilabel")
        output = Output(random.randint(0, 2, (rows, 3)) * [1, 1, seed % 3 > 0], None, random.uniform(size=(rows, 3)))
    else:
        classes = 2 if kind == 0 else random.randint(3, 12)
        problem = problem_of(random.permutation(rows) % classes, positive=random.randint(2) if kind == 0 else None)
        output = Output(random.randint(0, classes - (seed % 3 == 0), rows), None, random.dirichlet([1] * classes, rows))
    compared = 0
    for name, metric in problem.task.metrics.items():
        if metric.for_many_classes and kind != 0:
            continue
        for weights in [None] if "ovo" in name else [None, random.uniform(0.1, 1, rows)]:
            with warnings.catch_warnings(action="ignore"):
                expected = by_scikit_learn((METRICS[name].short_for or name), problem, output, weights)
            # To the last bit where it can decide a tie between candidates.
            ranks_alike = metric.is_ranking and problem.positive != 0 and "ovo" not in name
            exact = weights is None and (metric.needs == "predictions" or ranks_alike)
            found = score(name, problem, problem.y, output, weights).value
            assert found == (expected if exact else pytest.approx(expected, abs=1e-12)), name
            assert metric.range[0] <= found <= metric.range[1], name
            compared += 1
    assert compared >= 12


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision", "recall", "f1", "mcc", "kappa"])
def test_true_labels_can_leave_a_metric_undefined(metric):
    problem, output = problem_of([0, 1], positive=1), Output(np.array([0, 1]), None, np.eye(2))
    result = score(metric, problem, np.array([0, 0]), output)
    assert result.value is None
    assert "undefined" in result.reason


def test_predictions_that_leave_it_undefined_take_scikit_learns_value():
    result = score("precision", problem_of([0, 1], positive=1), np.array([0, 1]), Output(np.array([0, 0])))
    assert result.value == 0
    assert "never predicted" in result.reason


def choice_among(values, metric="accuracy", failed=(), complexity=None):
    values = np.array(values, float)
    mask = np.zeros(values.shape, bool)
    mask[list(failed), 0] = True
    return choose(InnerScores(metric, values, mask), complexity)


def test_selection():
    tied = choice_among([[0.5, 0.5], [0.7, 0.9], [0.9, 0.7], [0.8, 0.8 - 1e-10]])
    assert (tied.candidate, tied.ties) == (1, [2, 3])
    assert choice_among([[0.5, 0.5], [0.2, 0.3]], "log_loss").candidate == 1
    assert choice_among([[np.nan, 1], [0.2, 0.3]], failed=[0]).candidate == 1
    with pytest.raises(NoWinner, match="undefined on every"):
        choice_among([[np.nan], [np.nan]])


def test_one_standard_error_takes_the_simplest_near_the_best():
    values = [[0.8, 1.0], [0.85, 0.85], [0.81, 0.81], [0.79, 0.79]]
    assert choice_among(values).candidate == 0
    method = Method(estimator="knn", grid={"n_neighbors": [1, 2, 3, 4]})

    def complexity(number):
        return complexity_of(method, method.grids(), CLASSIFICATION, {"n_neighbors": number + 1})

    assert choice_among(values, complexity=complexity).candidate == 2


def facts(count, train, test):
    return [SplitFacts(split, train, test, split) for split in range(count)]


def test_the_corrected_interval_of_scikit_learns_example():
    differences = np.repeat([-0.12, -0.08, -0.04, 0, 0.04, 0.08, 0.2], [1, 2, 10, 53, 29, 4, 1]).tolist()
    result = estimate(differences, facts(100, 90, 10), None, HOLDOUT)
    assert result.mean / result.standard_error == pytest.approx(0.750313, abs=1e-6)
    assert result.interval() == pytest.approx((-0.016445, 0.036445), abs=1e-6)


def test_evidence_is_limited_by_distinct_splits_and_origins():
    twice = estimate([0.6, 0.8] * 2, facts(2, 7, 3) * 2, None, HOLDOUT)
    assert (twice.distinct_splits, twice.degrees_of_freedom) == (2, 1)
    assert twice.standard_error == pytest.approx(twice.sd * np.sqrt(1 / 2 + 3 / 7))
    assert estimate([0.6, 0.8] * 5, facts(10, 7, 3), 4, HOLDOUT).degrees_of_freedom == 3


def test_rounding_noise_is_no_variance():
    result = estimate([0.8 - 0.7, 0.7 - 0.6, 0.9 - 0.8], facts(3, 7, 3), None, HOLDOUT)
    assert result.interval() == (None, None)
    assert "no variance" in result.reason


def test_the_auc_of_two_classes_is_scikit_learns_to_the_last_bit_with_ties_too():
    for seed in range(200):
        random = np.random.RandomState(seed)
        y = np.append([0, 1], random.uniform(size=random.randint(0, 300)) < random.uniform())
        scores = (random.normal(size=len(y)) + y).round(seed % 4) * (seed % 50 > 0)
        output = Output(y, np.column_stack([-scores, scores]))
        assert score("roc_auc", problem_of(y), y, output).value == sk.roc_auc_score(y, scores)


@pytest.mark.parametrize("seed", range(12))
def test_resamples_scored_at_once_have_the_scores_of_each_alone(seed):
    random, kind = np.random.RandomState(seed), seed % 4
    draw = [lambda: random.permutation(12) % 2, lambda: random.permutation(12) % 4, lambda: random.normal(size=12)]
    draw.append(lambda: random.randint(0, 2, (12, 3)))
    task = ["classification", "classification", "regression", "multilabel"][kind]
    problem, output = (
        problem_of(draw[kind](), task=task, positive=None if kind else seed % 8 // 4),
        Output(draw[kind]()),
    )
    drawn = random.uniform(0.5, 3, (40, 12)) * (random.uniform(size=(40, 12)) < 0.25)
    drawn = drawn[drawn.any(axis=1)]
    for name, metric in problem.task.metrics.items():
        if metric.of_resamples and (kind == 0 or not metric.for_many_classes):
            with np.errstate(all="ignore"):
                found = metric.of_resamples(Predictions(problem, problem.y, output, None), Resamples(drawn))
            expected = [score(name, problem, problem.y[w > 0], output.take(w > 0), w[w > 0]).value for w in drawn]
            np.testing.assert_allclose(found, np.array(expected, float), atol=1e-9, rtol=1e-6, err_msg=name)


@pytest.mark.parametrize("seed", range(6))
def test_resamples_of_times_to_an_event_have_the_scores_of_each_alone(seed):
    random = np.random.RandomState(seed)
    y = np.column_stack([random.randint(0, 2, 14), random.randint(1, 7, 14)]).astype(float)
    problem = Problem(TASKS["survival"], y, [], np.arange(14), horizon=4)
    output = Output(random.randint(0, 5, 14) / 2, row_terms=random.uniform(1, 2, (14, 3)) * y[:, :1])
    drawn = random.uniform(0.5, 3, (40, 14)) * (random.uniform(size=(40, 14)) < 0.3)
    drawn = drawn[drawn.any(axis=1)]
    for name in ("concordance", "concordance_ipcw", "roc_auc"):
        with np.errstate(all="ignore"):
            found = problem.task.metrics[name].of_resamples(Predictions(problem, y, output, None), Resamples(drawn))
        expected = [score(name, problem, y[w > 0], output.take(w > 0), w[w > 0]).value for w in drawn]
        np.testing.assert_allclose(found, np.array(expected, float), err_msg=name)
