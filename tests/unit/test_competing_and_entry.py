"""Competing events and late entry, against R, on rows with ties and weights."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from doubleloop.errors import Invalid
from doubleloop.experiment.write_up import Words
from doubleloop.learners.recipes import recipe_of
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.portable import survival_forest
from doubleloop.portable.absolute_risk import risk_at
from doubleloop.portable.feature_scores import cox_score
from doubleloop.portable.survival_scores import BRIER, RISK, brier_times, structured
from doubleloop.prediction.cohort import Cohort, match
from doubleloop.prediction.training import Training
from doubleloop.results.plain_names import by_the_horizon
from doubleloop.spec.roles import Roles
from doubleloop.tasks.metrics.base import Predictions
from doubleloop.tasks.metrics.survival import _auc_pairs, _harrell_pairs, _uno_pairs
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import features_of
from doubleloop.tasks.scoring import score
from doubleloop_worker.training.fitting import Fitter
from doubleloop_worker.training.plain import Fold, plain_model
from support import views
from support.inspecting import Inspected
from support.needs import libraries
from support.r import answers_of_r

ROWS = 300
EVERY_ROW = np.arange(ROWS)
HORIZON = 8
COMPETING = {"target": "status", "time": "time", "competing": ["2"], "horizon": HORIZON}


def cohort():
    random = np.random.RandomState(0)
    a, b = random.normal(size=(2, ROWS)).round(2)
    ends = np.ceil(random.exponential([np.full(ROWS, 20), 15 * np.exp(-a / 2), 15 * np.exp(-(a + b) / 3)]))
    time = ends.min(axis=0)
    start = np.floor(time * random.uniform(size=ROWS)) * (random.uniform(size=ROWS) < 0.6)
    weights = random.choice([1, 2, 3], ROWS)
    return pd.DataFrame({"a": a, "b": b, "status": ends.argmin(axis=0), "time": time, "start": start, "w": weights})


FRAME = cohort()


@pytest.fixture(autouse=True)
def installed():
    libraries("scikit-survival")


def inspected(frame=FRAME, **roles):
    unused = [name for name in ("start", "w") if name not in roles.values()]
    return Inspected(frame, exclude=unused, **COMPETING | roles)


def fold_and_recipe(estimator, params=None, *, frame=FRAME, train=EVERY_ROW, test=EVERY_ROW, **roles):
    table = inspected(frame, **roles)
    problem = table.problem
    method = resolve_method(Method(estimator=estimator, params=params or {}), [problem.task], 0, 2)[0]
    fold = Fold(problem, features_of(table.table, problem), train, test, 0, True, True, 2**30)
    return fold, recipe_of(method, {}, problem.task, 0)


def output_of(fold, recipe, shortcuts=True):
    return Fitter(fold, shortcuts=shortcuts, with_probabilities=True).block([recipe])(recipe).output


@cache
def from_r():
    function = """function(d) {
      library(survival)
      d <- as.data.frame(d)
      by_horizon <- function(fit) summary(fit, times = 8)$pstate[2]
      d$kept <- ifelse(d$status == 2, 1000, d$time)
      list(
        cuminc = cmprsk::timepoints(cmprsk::cuminc(d$time, d$status), 8)$est[1],
        weighted = by_horizon(survfit(Surv(time, factor(status)) ~ 1, d, weights = w)),
        late = by_horizon(survfit(Surv(start, time, factor(status)) ~ 1, d, weights = w, id = seq_along(w))),
        wolbers = concordance(Surv(kept, status == 1) ~ a, d, weights = w, reverse = TRUE)$concordance,
        entering = concordance(Surv(start, time, status == 1) ~ a, d, weights = w, reverse = TRUE)$concordance,
        both = concordance(Surv(start, kept, status == 1) ~ a, d, weights = w, reverse = TRUE)$concordance,
        score = coxph(Surv(start, time, status == 1) ~ a, d, ties = "breslow")$score
      )
    }"""
    return answers_of_r(function, [FRAME.to_dict("list")], ["survival", "cmprsk"])[0]


@pytest.mark.parametrize(
    ("name", "roles"),
    [("cuminc", {}), ("weighted", {"row_weight": "w"}), ("late", {"row_weight": "w", "entry": "start"})],
)
def test_the_dummy_gives_aalen_and_johansens_incidence(name, roles):
    output = output_of(*fold_and_recipe("dummy", **roles))
    np.testing.assert_allclose(output.row_terms[:, RISK], from_r()[name], rtol=1e-10)


@pytest.mark.parametrize(
    ("name", "roles"),
    [
        ("wolbers", {}),
        ("entering", {"entry": "start", "competing": None, "positive": "1"}),
        ("both", {"entry": "start"}),
    ],
)
def test_the_concordance_is_rs(name, roles):
    problem = inspected(row_weight="w", **roles).problem
    value = score("concordance", problem, problem.y, Output(FRAME.a.to_numpy()), problem.weights).value
    assert value == pytest.approx(from_r()[name], rel=1e-10)


def test_a_selection_of_columns_honours_entry():
    y = structured(inspected(entry="start").problem.y)
    assert cox_score(FRAME[["a"]].to_numpy(), y) == pytest.approx([from_r()["score"]])


def test_cox_models_of_each_cause_are_risk_regressions():
    # From riskRegression 2022.11, which is slow to install: predictRisk of CSC(Hist(time, status) ~ a + b), and its
    # Score with cens.model = "km" and cause = 1. The Brier score's integral is over `brier_times`.
    fold, recipe = fold_and_recipe("cox")
    output = output_of(fold, recipe)
    np.testing.assert_allclose(output.predicted[:3], [0.6144147, 0.34259276, 0.46271039], rtol=1e-6)
    np.testing.assert_allclose(output.row_terms[:, RISK], output.predicted)
    assert score("roc_auc", fold.problem, fold.problem.y, output).value == pytest.approx(0.68759275, rel=1e-6)
    assert brier_times(fold.problem.y, HORIZON)[[0, -1]].tolist() == [1, HORIZON]
    assert output.row_terms[:, BRIER].mean() == pytest.approx(0.15184789, rel=1e-6)


@pytest.mark.parametrize(
    ("metric", "pairs_of", "roles"),
    [
        ("concordance", _harrell_pairs, {"entry": "start"}),
        ("concordance_ipcw", _uno_pairs, {}),
        ("roc_auc", _auc_pairs, {}),
    ],
)
def test_resamples_count_the_same_pairs(metric, pairs_of, roles):
    fold, recipe = fold_and_recipe("dummy", row_weight="w", **roles)
    problem = fold.problem
    output = replace(output_of(fold, recipe), predicted=FRAME.a.to_numpy())
    pairs = pairs_of(Predictions(problem, problem.y, output, None)) * np.outer(FRAME.w, FRAME.w)
    is_right = (1 + np.sign(np.subtract.outer(output.predicted, output.predicted))) / 2
    value = score(metric, problem, problem.y, output, problem.weights).value
    assert value == pytest.approx((pairs * is_right).sum() / pairs.sum())


@pytest.mark.parametrize(
    ("estimator", "params"),
    [("cox", {}), ("random_forest", {"n_estimators": 3}), ("gradient_boosting", {"n_estimators": 3})],
)
def test_the_test_rows_outcomes_change_no_risk_and_nor_do_shortcuts(estimator, params):
    sides = {"train": EVERY_ROW[:200], "test": EVERY_ROW[200:]}
    changed = FRAME.copy()
    changed.loc[200:, ["status", "time"]] = FRAME.loc[200:, ["status", "time"]].to_numpy()[::-1]
    risks = output_of(*fold_and_recipe(estimator, params, **sides)).predicted
    assert 0 <= risks.min() < risks.max() <= 1
    np.testing.assert_equal(output_of(*fold_and_recipe(estimator, params, frame=changed, **sides)).predicted, risks)
    plain = output_of(*fold_and_recipe(estimator, params, **sides), shortcuts=False)
    np.testing.assert_allclose(plain.predicted, risks, atol=1e-12)


def test_a_large_forest_gives_the_same_incidence(monkeypatch):
    fold, recipe = fold_and_recipe("random_forest", {"n_estimators": 3})
    times = np.array([HORIZON, 0, 2.5])
    usual = risk_at(times, plain_model(fold, recipe), fold.features.matrix)
    monkeypatch.setattr(survival_forest, "_MOST_BYTES_OF_CURVES", 0)
    np.testing.assert_allclose(risk_at(times, plain_model(fold, recipe), fold.features.matrix), usual, atol=1e-12)


def test_a_fit_that_sees_no_competing_event_still_gives_risks():
    train = np.flatnonzero(FRAME.status != 2)
    output = output_of(*fold_and_recipe("cox", train=train))
    np.testing.assert_allclose(output.predicted, output.row_terms[:, RISK])


def test_the_warning_offers_competing():
    table = inspected(competing=None, positive="1").cured("competing_events")
    counts = FRAME.status.value_counts()
    assert table.findings["survival"] == {
        "event": "1",
        "events": counts[1],
        "censored_values": ["0"],
        "censored": counts[0],
        "competing_values": ["2"],
        "competing": counts[2],
    }


@pytest.mark.parametrize(
    ("frame", "roles", "words"),
    [
        (FRAME, {"competing": ["3"]}, "'3'"),
        (FRAME, {"positive": "2"}, "the event itself"),
        (FRAME, {"time": None, "horizon": None}, "for survival"),
        (FRAME.assign(start=2), {"entry": "start"}, "later than the time"),
        (FRAME.assign(start=-1), {"entry": "start"}, "negative"),
    ],
)
def test_roles_that_contradict_the_table_are_refused(frame, roles, words):
    with pytest.raises(Invalid, match=words):
        inspected(frame, **roles)


def test_rows_that_are_never_at_risk_are_left_out():
    late = inspected(FRAME.assign(start=1), entry="start")
    assert late.problem.rows.tolist() == np.flatnonzero(FRAME.time > 1).tolist()
    assert list(late.warnings) == ["never_at_risk"]
    timed = inspected(FRAME.assign(start=1), entry="start", horizon=6)
    assert by_the_horizon(Words(), Roles(time="age"), timed.problem) == "between age 1 and 6"
    view = views.view_of(FRAME.assign(start=1), {"a": lambda train, test: None}, entry="start", **COMPETING)
    flow = {row["step"]: row["rows"] for row in views.table(view, "flow")}
    assert (flow["no_target"], flow["never_at_risk"]) == (0, (FRAME.time <= 1).sum())
    assert inspected(FRAME.assign(start=0), entry="start").problem.entries is None


def intervals():
    """The cohort, with each subject's follow-up cut in two where it is long enough."""
    subjects = FRAME.assign(id=EVERY_ROW)
    is_cut = subjects.time - subjects.start > 1
    firsts = subjects[is_cut].assign(time=subjects.start + 1, status=0)
    return pd.concat([firsts, subjects.assign(start=subjects.start + is_cut)]).sort_values(["id", "time"])


@pytest.mark.parametrize("known_by", [{}, {"origin": "id"}, {"merge_rows_by": "id"}])
def test_start_and_stop_rows_are_joined(known_by):
    table = inspected(intervals(), entry="start", **known_by)
    np.testing.assert_equal(table.problem.y, inspected(entry="start").problem.y)
    assert table.features == ["a", "b"]


def test_start_and_stop_rows_that_are_no_one_follow_up_are_refused():
    rows = intervals()
    is_last = ~rows.id.duplicated(keep="last")
    for changed, words in [
        (rows.assign(b=rows.b + is_last), "change over time"),
        (rows.assign(start=rows.start + 0.5 * (rows.id < 9)), "does not start where"),
        (rows.assign(status=rows.status.where(is_last, 1)), "goes on after the event"),
    ]:
        with pytest.raises(Invalid, match=words):
            inspected(changed, entry="start")
    without_entry = Inspected(rows.assign(b=rows.b + is_last), **COMPETING)
    assert without_entry.warnings["follow_up_intervals"].remedy == {"merge_rows_by": "id", "entry": "start"}


def test_a_cohort_is_read_as_the_model_was_or_as_its_upload_says():
    trained = inspected(entry="start")
    read_as = {"decimal": ".", "missing_codes": []}
    training = Training.of(trained.table, trained.problem, Roles(entry="start", **COMPETING), read_as, [])

    def read(frame, **roles):
        return match(training, Cohort("new", Inspected(frame).table, Roles(**roles), read_as, [])).problem.y

    in_words = FRAME.assign(status=FRAME.status.map({0: "alive", 1: "relapse", 2: "dead"}))
    np.testing.assert_equal(read(FRAME), trained.problem.y)
    np.testing.assert_equal(read(FRAME, positive="1"), trained.problem.y)
    np.testing.assert_equal(read(in_words, positive="relapse", competing=["dead"]), trained.problem.y)
    with pytest.raises(Invalid, match="its competing events in competing"):
        read(in_words, positive="relapse")
    with pytest.raises(Invalid, match="lacks the times of entry"):
        read(FRAME.drop(columns="start"))
