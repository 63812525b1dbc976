"""The three questions of the answer, against independent answers and against each other."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sksurv.compare import compare_survival
from sksurv.util import Surv

from doubleloop.inference.choice import Rule, worth_by_resampling
from doubleloop.inference.overlap import mutual_training
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.rendering.document import Details, Grid, Text
from doubleloop.rendering.typeset import rounded
from doubleloop.results import SECTIONS
from doubleloop.results.comparison.critical_difference import undecided_groups
from doubleloop.results.draft import Draft
from doubleloop.results.in_memory import GivenCells, GivenEntry
from doubleloop.results.surroundings import Run, Study
from doubleloop.results.view import View
from doubleloop.spec.base import Notice
from doubleloop.tasks.outputs import Output
from support.views import of_risks, plot, table, view_of

HOLDOUT = {"kind": "holdout", "repeats": 1, "test_fraction": 0.5}


def patients(rows, seed=0, clinics=None):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": random.normal(size=rows), "y": random.permutation(np.arange(rows) % 2)})
    return frame if clinics is None else frame.assign(clinic=[f"c{row % clinics}" for row in range(rows)])


def risks(frame, strength, seed=0):
    return expit(strength * (frame.y - 0.5) + np.random.default_rng([seed, 1]).normal(size=len(frame))).to_numpy()


def dummy(frame):
    return of_risks(np.full(len(frame), 0.5))


def answer(view, **filters):
    (row,) = table(view, "answer", **filters)
    return row


def with_methods(view, estimators, inner_scores=None):
    """The view with these estimators under their own names, and with inner scores by method and split."""
    (entry,) = view.entries
    methods = [ResolvedMethod(name=name, estimator=name, preprocess=[], grid={"C": [1, 2]}) for name in estimators]
    renamed = GivenEntry(entry.spec, methods, entry.problem, entry.splits, lambda: entry.table)
    cells = {
        track.key: [
            cell._replace(inner_score=inner_scores and inner_scores[track.method][cell.split])
            for cell in view.outer_cells(track)
        ]
        for track in view.tracks()
    }
    return View(GivenCells("d", [renamed], cells))


def failing_on(model, splits):
    calls = iter(range(1000))
    return lambda train, test: None if next(calls) in splits else model(train, test)


def texts(blocks):
    for block in blocks:
        if isinstance(block, Text):
            yield block.text
        elif isinstance(block, Grid):
            yield from (cell for row in block.rows for cell in row)
        elif isinstance(block, Details):
            yield from texts(block.blocks)


def sections(view, *ids):
    return {each.id: each.blocks for each in Draft(view).write(each for each in SECTIONS if each.id in ids)}


def test_on_one_hold_out_the_test_is_mann_and_whitneys():
    frame = patients(200)
    scores = risks(frame, 0.4)
    view = view_of(frame, {"a": of_risks(scores)}, target="y", metrics=["roc_auc"], outer=HOLDOUT)
    _, test = view.entries[0].splits[0]
    is_case = frame.y.to_numpy()[test] == 1
    theirs = stats.mannwhitneyu(
        scores[test][is_case], scores[test][~is_case], alternative="greater", use_continuity=False
    )
    assert answer(view)["p_chance"] == pytest.approx(theirs.pvalue)


def test_for_survival_the_statistic_is_the_log_ranks_observed_less_expected():
    random = np.random.default_rng(0)
    group = np.arange(600) % 2
    times = 0.1 + random.exponential(1 - 0.4 * group).round(1)
    frame = pd.DataFrame({"x": group, "t": times, "y": (random.random(600) < 0.7).astype(int)})
    view = view_of(frame, {"a": lambda train, test: Output(group[test].astype(float))}, target="y", time="t")
    problem = view.entries[0].problem
    _, _, theirs, _ = compare_survival(Surv.from_arrays(frame.y, frame.t), group, return_stats=True)
    assert group @ problem.task.outcome_scores(problem)[:, 0] == pytest.approx(theirs.statistic[1])
    assert answer(view)["beats_chance"]


def test_more_methods_need_more_evidence_but_a_copy_costs_nothing():
    frame = patients(200)
    good = of_risks(risks(frame, 0.5))
    noise = {f"n{seed}": of_risks(risks(frame, 0, seed)) for seed in range(1, 5)}
    alone, copied, among_noise = (
        answer(view_of(frame, {"a": good, **others}, target="y"))["p_chance"]
        for others in ({}, {"b": good, "dummy": dummy(frame)}, noise)
    )
    assert copied == pytest.approx(alone, abs=0.002)
    assert among_noise == pytest.approx(5 * alone, rel=0.25)


def test_repeating_a_patients_rows_adds_no_evidence():
    frame = patients(40).assign(patient=[f"p{row}" for row in range(40)])
    scores = risks(frame, 0.8)
    p = []
    for times in (1, 6):
        repeated = frame.loc[frame.index.repeat(times)].assign(half=lambda rows: rows.index % 2)
        outer = {"kind": "predefined", "column": "half"}
        view = view_of(repeated, {"a": of_risks(scores.repeat(times))}, target="y", origin="patient", outer=outer)
        p.append(answer(view)["p_chance"])
    assert p[1] == pytest.approx(p[0])


def test_a_model_that_knows_only_the_clinic_has_no_signal():
    frame = patients(600, clinics=20)
    shares = np.linspace(0.1, 0.9, 20)[np.arange(600) % 20]
    frame["y"] = (np.random.default_rng(1).random(600) < shares).astype(int)
    row = answer(view_of(frame, {"a": of_risks(shares)}, target="y", origin="clinic", metrics=["roc_auc"]))
    assert (row["beats_chance"], "within the sites" in row["headline"]) == (False, True)


def test_three_clinics_show_a_signal_from_their_patients():
    frame = patients(303, clinics=3)
    scores = risks(frame, 1.2)
    models = {"a": of_risks(scores), "dummy": dummy(frame)}
    outer = {"kind": "leave_one_origin_out"}
    row = answer(view_of(frame, models, target="y", origin="clinic", metrics=["roc_auc"], outer=outer))
    by_clinic = [roc_auc_score(rows.y, scores[rows.index]) for _, rows in frame.groupby("clinic")]
    assert (row["beats_chance"], row["recommended"], row["correction"]) == (True, "a", "none")
    assert 0.6 < row["expected_low"] < row["expected"] == pytest.approx(np.mean(by_clinic))
    assert f"single sites here ranged from {min(by_clinic):.2f} to {max(by_clinic):.2f}" in row["headline"]


def test_mutual_training_is_whole_in_k_fold_and_absent_in_one_hold_out():
    rows = np.arange(20)
    folds = [(rows[rows % 4 != fold], rows[rows % 4 == fold]) for fold in range(4)]
    assert (mutual_training(folds, 20), mutual_training(folds[:1], 20)) == (1, 0)


@pytest.mark.parametrize(
    ("scores", "error", "chosen"),
    [([0.795, 0.8], 0, 0), ([0.785, 0.8], 0.001, 1), ([0.785, 0.8], 0.05, 0), ([0.7, 0.8], 0.5, 1)],
)
def test_the_simpler_method_wins_only_if_it_is_really_close(scores, error, chosen):
    assert Rule(False, [1, 5], [error, 0]).choose(np.array(scores)) == chosen


def test_a_loss_is_close_by_its_share_whatever_its_units():
    for unit in (1e-6, 1e6):
        rule = Rule(True, [1, 2, 5], [0, 0, 0])
        assert rule.choose(unit * np.array([1.05, 1.005, 1])) == 1


def test_resampling_removes_the_bias_of_choosing_among_noise():
    random = np.random.default_rng(0)
    rule = Rule(False, [1] * 8, [0] * 8)
    studies = 0.5 + 0.08 * random.normal(size=(300, 8))
    worths = [worth_by_resampling(rule, scores, 0.08 * random.normal(size=(10, 8))) for scores in studies]
    assert (studies.max(axis=1).mean() > 0.6, np.mean(worths)) == (True, pytest.approx(0.5, abs=0.01))


def test_the_expected_score_is_that_of_choosing_within_each_split():
    frame = patients(200)
    view = view_of(
        frame, {"a": of_risks(risks(frame, 2)), "b": of_risks(risks(frame, 1, 1))}, target="y", metrics=["roc_auc"]
    )
    view = with_methods(view, ["svm", "logistic_regression"], [[0.7, 0.8, 0.9, 0.9, 0.9], [0.8, 0.795, 0.8, 0.8, 0.8]])
    scores = {(row["method"], row["split"]): row["value"] for row in table(view, "scores")}
    chosen = ["logistic_regression"] * 2 + ["svm"] * 3
    row = answer(view)
    assert (row["recommended"], row["correction"]) == ("svm", "inner_loop")
    assert row["expected"] == pytest.approx(np.mean([scores[method, split] for split, method in enumerate(chosen)]))


def test_of_equal_methods_the_simplest_is_named_in_plain_words():
    frame = patients(200)
    same = of_risks(risks(frame, 2))
    view = view_of(frame, {"a": same, "b": same}, target="y", metrics=["roc_auc"])
    view = with_methods(view, ["random_forest", "logistic_regression"])
    row = answer(view)
    assert (row["leader"], row["recommended"]) == ("random_forest", "logistic_regression")
    assert "Use logistic regression: random forest is about as good" in row["headline"]
    page = " ".join(
        text for blocks in sections(view, "answer", "scores", "comparison").values() for text in texts(blocks)
    )
    picture = plot(view, "boxplot").decode()
    for shown in (page, picture):
        assert ("AUC" in shown, "random forest" in shown, re.search("roc.auc|random_forest", shown)) == (
            True,
            True,
            None,
        )


def test_a_method_that_fails_on_some_splits_is_neither_leader_nor_runner_up():
    frame = patients(200)
    models = {
        "a": of_risks(risks(frame, 1.5)),
        "fragile": failing_on(of_risks(risks(frame, 5)), {1, 3}),
        "b": of_risks(risks(frame, 0.5, 1)),
    }
    row = answer(view_of(frame, models, target="y", metrics=["roc_auc"]))
    assert (row["leader"], row["recommended"], "fragile" in row["verdict"]) == ("a", "a", False)
    assert "leaves out fragile" in row["headline"]


def test_calling_everyone_positive_wins_nothing():
    frame = patients(400)
    honest = risks(frame, 1.5)
    models = {"eager": of_risks(np.where(honest > np.quantile(honest, 0.003), 0.9, 0.1)), "honest": of_risks(honest)}
    view = view_of(frame, models, target="y", metrics=["sensitivity"])
    row = answer(view)
    (pair,) = table(view, "comparison")
    assert (row["recommended"], row["winner"], pair["winner"], pair["better"]) == ("honest", None, None, None)
    assert (pair["p_holm"] < 0.05, "at a specificity of" in row["headline"]) == (True, True)


def test_the_dummy_costs_the_other_pairs_no_power():
    frame = patients(200)
    models = {"a": of_risks(risks(frame, 1.5)), "b": of_risks(risks(frame, 0.8, 1))}
    (alone,) = table(view_of(frame, models, target="y"), "comparison")
    pair, *of_dummy = table(view_of(frame, models | {"dummy": dummy(frame)}, target="y"), "comparison")
    assert (pair["p_adjusted"], pair["better"]) == (alone["p_holm"], alone["winner"])
    assert [row["p_adjusted"] for row in of_dummy] == [None, None]


def test_a_metric_can_be_asked_for_afterwards():
    frame = patients(100)
    scores = risks(frame, 1.5)
    models = {"a": of_risks(scores), "votes": lambda train, test: Output((scores[test] > 0.5).astype(int))}
    view = view_of(frame, models, target="y", metrics=["accuracy"])
    of_risk, of_votes = table(view, "summary", metric="brier_score")
    assert of_risk["value"] == pytest.approx(brier_score_loss(frame.y, scores))
    assert (of_votes["value"], "no probabilities" in of_votes["reason"]) == (None, True)
    assert answer(view, metric="roc_auc")["recommended"] == "a"


def test_intervals_follow_the_rows_and_not_the_luck_of_a_few_splits():
    frame = patients(180)
    right = np.where(frame.y == 1, 0.9, 0.1)

    def errs_once(train, test):
        said = right.copy()
        said[test[0]] = 1 - said[test[0]]
        return of_risks(said)(train, test)

    (row,) = table(view_of(frame, {"a": errs_once}, target="y", outer={"kind": "kfold", "folds": 3}), "summary")
    assert (row["value"], 0.9 < row["low"] < 0.96, 0.99 < row["high"] < 1) == (pytest.approx(59 / 60), True, True)


def test_a_perfect_score_rests_on_all_its_rows_and_a_nearly_perfect_one_is_no_surer():
    frame = patients(80)
    perfect = np.where(frame.y == 1, 0.9, 0.1) + frame.x / 100
    nearly = perfect.where(perfect != perfect[frame.y == 1].min(), 0.11)
    view = view_of(frame, {"a": of_risks(perfect), "b": of_risks(nearly)}, target="y", metrics=["roc_auc"])
    a, b = table(view, "summary")
    assert a["low"] == pytest.approx(stats.binomtest(80, 80).proportion_ci(method="wilson").low)
    assert b["low"] <= a["low"]


@pytest.mark.parametrize(
    ("value", "shown"), [(0.774, "0.77"), (0.996, "0.996"), (3.21e-6, "3.2e-06"), (0.031, "0.031"), (1234.5, "1,234")]
)
def test_a_figure_keeps_its_digits_in_any_units(value, shown):
    assert rounded(value) == shown


def test_the_slope_within_clinics_is_that_of_a_regression_with_their_intercepts():
    frame = patients(900, clinics=3)
    level = np.array([-1.5, 0, 1.5])[np.arange(900) % 3]
    frame["y"] = (np.random.default_rng(2).random(900) < expit(frame.x + level)).astype(int)
    logits = frame.x - level
    view = view_of(
        frame, {"a": of_risks(expit(logits))}, target="y", origin="clinic", outer={"kind": "kfold", "folds": 3}
    )
    row = table(view, "calibration")[0]
    design = np.c_[logits, pd.get_dummies(frame.clinic)]
    theirs = LogisticRegression(C=1e12, fit_intercept=False, tol=1e-10).fit(design, frame.y).coef_[0, 0]
    assert (row["slope"] < 0.3, row["slope_within"]) == (True, pytest.approx(theirs, abs=1e-4))
    assert "so risks may be off elsewhere" in answer(view)["headline"]


def test_a_warning_that_methods_share_is_said_once_and_the_gravest_is_the_caveat():
    class Warned(Study):
        def run(self):
            shared = [
                Notice(code="poor_choice", message=f"Method '{name}' on dataset 'd': The slope is {slope}.")
                for name, slope in (("a", 2.5), ("b", 3.1))
            ]
            return Run(warnings=[*shared, Notice(code="label_leak", message="Dataset 'd': x gives y away.")])

    frame = patients(100)
    view = view_of(frame, {"a": of_risks(risks(frame, 3)), "b": of_risks(risks(frame, 1))}, target="y")
    headline, _, folded = sections(replace(view, study=Warned()), "answer")["answer"]
    assert headline.text.endswith("give the outcome away, so these scores may be far too good.")
    assert (folded.title, folded.blocks[0].text.endswith("The like holds for 'b'.")) == ("2 warnings", True)


@pytest.mark.parametrize("seed", range(20))
def test_the_rank_plot_joins_exactly_the_pairs_without_a_winner(seed):
    random = np.random.default_rng(seed)
    names = list("abcdef")
    told_apart = {frozenset(pair) for pair in combinations(names, 2) if random.random() < 0.4}
    joined = {
        frozenset(names[place] for place in pair)
        for group in undecided_groups(names, told_apart)
        for pair in combinations(group, 2)
    }
    assert joined == set(map(frozenset, combinations(names, 2))) - told_apart


def random_view(seed):
    """A study with some of everything: clinics or patients, ties, failures, noise, a loss or a one-sided metric."""
    random = np.random.default_rng(seed)
    rows = int(random.choice([40, 90, 240]))
    frame = patients(rows, seed, clinics=3 + 2 * (seed % 2))
    frame["patient"] = [f"p{label}-{row // 6}" for row, label in enumerate(frame.y)]
    models = {"dummy": dummy(frame)} if random.random() < 0.7 else {}
    for number in range(random.integers(1, 5)):
        model = of_risks(risks(frame, random.choice([0, 0.7, 2, 20]), random.integers(2)))
        models[f"m{number}"] = failing_on(model, random.choice(3, random.choice([0, 0, 0, 1, 3]), replace=False))
    origin = [None, "clinic", "patient"][seed % 3]
    metric = str(random.choice(["roc_auc", "balanced_accuracy", "log_loss", "sensitivity"]))
    outer = {"kind": "kfold", "folds": 3}
    return view_of(
        frame, models, target="y", origin=origin, metrics=[metric], outer=outer, exclude=["patient", "clinic"]
    )


@pytest.mark.parametrize("seed", range(40))
def test_no_sentence_table_or_plot_contradicts_another(seed):
    view = random_view(seed)
    row = answer(view)
    headline = row["headline"]
    summary = {each["method"]: each for each in table(view, "summary")}
    pairs = [each for each in table(view, "comparison") if each["conclusion"]]
    page = sections(view, "answer", "scores", "comparison")
    assert len(headline.split()) < 90
    assert headline in texts(page["answer"])
    assert headline.startswith(
        {True: "There is a signal", False: "No signal", None: row["reason"]}[row["beats_chance"]]
    )
    scored = [name for name, each in summary.items() if each["value"] is not None]
    assert row["recommended"] in ([name for name in scored if name != "dummy"] or scored or [None])
    for each in summary.values():
        assert each["low"] is None or each["low"] <= each["value"] <= each["high"]
    if row["expected"] is None:
        return

    side = -1 if row["metric"] == "log_loss" else 1
    own = summary[row["recommended"]]
    assert side * row["expected"] <= side * own["value"]
    if (low := row["expected_low"]) is not None:
        width = row["expected_high"] - low
        assert low <= row["expected"] <= row["expected_high"]
        assert f"{rounded(row['expected'], width)} (95% interval {rounded(low, width)} to" in headline
        if row["beats_chance"] is False and row["metric"] in ("roc_auc", "balanced_accuracy"):
            assert low <= 0.5 <= row["expected_high"]
    for pair in pairs:
        if pair["better"]:
            assert pair["conclusion"].startswith(f"{pair['better']} is better")
            assert pair["ci_low"] * pair["ci_high"] > 0
            assert (pair["better"] == pair["a"]) == (side * pair["difference"] > 0)
            # A method that beats the recommended one does so by a trifle, or is left out for a stated reason.
            if row["recommended"] in {pair["a"], pair["b"]} - {pair["better"]}:
                assert "about as good" in headline or "leaves out" in headline
        assert pair["winner"] in (None, pair["better"])
        assert pair["conclusion"].split()[0] in " ".join(texts(page["comparison"]))
    if pairs and seed % 4 == 0:
        dots = re.findall(
            r'<use xlink:href="#m\w+" x="[\d.]+" y="[\d.]+" style="fill: (#\w+); stroke: #0072b2"',
            plot(view, "differences").decode(),
        )
        assert dots.count("#ffffff") == sum(not each["better"] and each["difference"] is not None for each in pairs)
