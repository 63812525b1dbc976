"""best_of and ensemble, held against scikit-learn by hand."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sqlalchemy import select

from doubleloop.results.inner_scores import inner_scores
from doubleloop.results.view import View
from doubleloop.services.context import Service
from doubleloop.services.results.stored_cells import StoredCells
from doubleloop.settings import Settings
from doubleloop.store.models import Job
from support.api import Experiment, ok, refusal, warnings_of
from support.by_hand import upload_patients
from support.data import blobs, patients, subjects
from support.models import FinalModel, assert_bundle_reproduces, assert_same_answers
from support.needs import libraries
from support.servers import Server

LOGISTIC = {"name": "logistic", "estimator": "logistic_regression", "grid": {"C": [0.01, 1]}}
TREE = {"name": "tree", "estimator": "decision_tree", "grid": {"max_depth": [1, 3]}}
BAYES = {"name": "bayes", "estimator": "naive_bayes", "preprocess": []}
MEMBERS = [LOGISTIC, TREE, BAYES]
BOTH = [{"estimator": "best_of"}, {"estimator": "ensemble"}]
LOOPS = {"outer": {"kind": "kfold", "folds": 3}, "inner": {"folds": 3}, "reuse": False}
COLUMNS = ["x0", "x1", "x2", "x3"]


def weighted_rows():
    frame = blobs(120, seed=4)
    frame["x3"] = (frame.x3 * (1 + 2 * frame.y)).round(5)
    return frame.assign(w=np.random.RandomState(0).choice([0.5, 1, 3], len(frame)))


def run_weighted(api, **options):
    dataset = api.upload(weighted_rows(), target="y", row_weight="w")["id"]
    methods = [BOTH[0], *MEMBERS, {"estimator": "dummy"}, BOTH[1]]
    return api.run(datasets=[dataset], methods=methods, metrics=["brier_score", "roc_auc"], **LOOPS | options)


def risks(name, params, train, test):
    model = {
        "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
        "tree": make_pipeline(DecisionTreeClassifier(random_state=0)),
        "bayes": make_pipeline(GaussianNB()),
    }[name]
    model[-1].set_params(**params)
    model.fit(train[COLUMNS], train.y, **{f"{model.steps[-1][0]}__sample_weight": train.w})
    return model.predict_proba(test[COLUMNS])[:, 1]


class ByHand:
    """One split: each member's winner, with its risks for the inner folds and for the test rows."""

    def __init__(self, experiment, split):
        frame = weighted_rows()
        listed = experiment.items("splits", split=split)
        sides = {each["fold"]: (frame.iloc[each["train"]], frame.iloc[each["test"]]) for each in listed}
        train, self.test = sides.pop(None)
        self.held = [held for _, held in sides.values()]
        self.out_of_fold = {}
        self.tested = {}
        for member in MEMBERS:
            name = member["name"]
            grid = [{key: value} for key, values in member.get("grid", {}).items() for value in values] or [{}]
            tried = [[risks(name, params, *fold) for fold in sides.values()] for params in grid]
            best = np.argmin([self.inner(brier_score_loss, by_fold) for by_fold in tried])
            self.out_of_fold[name] = tried[best]
            self.tested[name] = risks(name, grid[best], train, self.test)

    def inner(self, metric, by_fold):
        folds = zip(self.held, by_fold, strict=True)
        return np.mean([metric(held.y, risk, sample_weight=held.w) for held, risk in folds])

    def averaged(self, weights):
        by_fold = zip(*self.out_of_fold.values(), strict=True)
        return [np.column_stack(of_fold) @ list(weights.values()) for of_fold in by_fold]

    def weights(self):
        x = np.column_stack([np.concatenate(by_fold) for by_fold in self.out_of_fold.values()])
        y, w = (np.concatenate([held[column] for held in self.held]) for column in ("y", "w"))
        return minimize(
            lambda weights: np.average((x @ weights - y) ** 2, weights=w),
            np.full(3, 1 / 3),
            bounds=[(0, 1)] * 3,
            constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
            tol=1e-14,
        ).x


def chosen(experiment, method, split):
    (row,) = experiment.items("best-params", method=method, split=split)
    return row


def predicted_risks(experiment, method, split):
    return [item["scores"]["1"] for item in experiment.items("predictions", method=method, split=split)]


def test_choices_weights_and_predictions_are_those_made_by_hand(api):
    experiment = run_weighted(api)
    assert experiment.info["spec"]["methods"][0]["members"] == ["logistic", "tree", "bayes"]
    mixed = 0
    for split in range(3):
        hand = ByHand(experiment, split)
        inner = {name: hand.inner(brier_score_loss, by_fold) for name, by_fold in hand.out_of_fold.items()}
        best = min(inner, key=inner.get)
        row = chosen(experiment, "best_of", split)
        assert row["params"] == {"method": best}
        assert row["inner_score"] == pytest.approx(inner[best])
        assert predicted_risks(experiment, "best_of", split) == predicted_risks(experiment, best, split)

        row = chosen(experiment, "ensemble", split)
        weights = row["params"]["weights"]
        mixed += max(weights.values()) < 1
        assert list(weights.values()) == pytest.approx(hand.weights(), abs=1e-5)
        assert row["inner_score"] == pytest.approx(hand.inner(brier_score_loss, hand.averaged(weights)))
        expected = sum(weight * hand.tested[name] for name, weight in weights.items())
        assert predicted_risks(experiment, "ensemble", split) == pytest.approx(expected)
        scores = [
            metric(hand.test.y, expected, sample_weight=hand.test.w) for metric in (brier_score_loss, roc_auc_score)
        ]
        assert experiment.values(method="ensemble", split=split) == pytest.approx(scores)
    assert mixed


def test_out_of_fold_predictions_give_inner_scores_in_any_metric(tmp_path):
    with Server(data_dir=tmp_path, workers=1) as server:
        experiment = run_weighted(server.api)
        hand = ByHand(experiment, 1)
        by_fold = dict(hand.out_of_fold)
        by_fold["best_of"] = by_fold[chosen(experiment, "best_of", 1)["params"]["method"]]
        by_fold["ensemble"] = hand.averaged(chosen(experiment, "ensemble", 1)["params"]["weights"])
    view = View(StoredCells(Service.open(Settings(data_dir=tmp_path)), experiment.id))
    tracks = {track.spec.name: track for track in view.tracks()}
    for name, metric in (("roc_auc", roc_auc_score), ("brier_score", brier_score_loss)):
        for method, outputs in by_fold.items():
            scores = inner_scores(view, tracks[method], name)
            assert list(scores) == [0, 1, 2]
            assert scores[1] == pytest.approx(hand.inner(metric, outputs))
    assert inner_scores(view, tracks["dummy"], "roc_auc") == {}
    assert inner_scores(view, tracks["tree"], "r2") == {}


def test_best_of_fits_nothing_more_unless_a_member_is_untuned(embedded):
    spec = {"datasets": [embedded.upload(blobs(seed=11), target="y")["id"]], **LOOPS, "reuse": True}

    def further_fits(members, combination):
        plain, combined = (embedded.validate(methods=methods, **spec) for methods in (members, [*members, combination]))
        return combined["fits"] - plain["fits"]

    assert further_fits([LOGISTIC, TREE], BOTH[0]) == 0
    assert further_fits(MEMBERS, BOTH[0]) == 9
    assert further_fits(MEMBERS, BOTH[1]) == 27
    fitted = embedded.run(methods=[LOGISTIC, TREE], **spec).done
    info = embedded.run(methods=[LOGISTIC, TREE, BOTH[0]], **spec).info
    assert (info["reused_cells"], info["progress"]["total"]) == (fitted, fitted + 3)
    first, second = (embedded.run(methods=[*MEMBERS, *BOTH], **spec) for _ in range(2))
    assert second.info["reused_cells"] == second.done - 6
    assert first.tables() == second.tables()


def test_the_labels_of_test_rows_change_no_prediction_choice_or_weight(api):
    frame = blobs(100, seed=2).assign(part=["train"] * 70 + ["test"] * 30)
    flipped = frame.assign(y=np.where(frame.part == "test", 1 - frame.y, frame.y))
    outer = {"kind": "predefined", "column": "part", "test": ["test"]}
    one, other = (
        api.run(
            datasets=[{"dataset": api.upload(rows, target="y")["id"], "name": "d"}],
            methods=[*MEMBERS, *BOTH],
            outer=outer,
        )
        for rows in (frame, flipped)
    )
    assert one.items("best-params") == other.items("best-params")
    for method in ("best_of", "ensemble"):
        assert predicted_risks(one, method, 0) == predicted_risks(other, method, 0)
        assert one.values(method=method)[0] == pytest.approx(1 - other.values(method=method)[0])


def test_the_first_among_equals_wins_and_a_failed_member_is_passed_over(embedded):
    broken = {"name": "broken", "estimator": "knn", "params": {"n_neighbors": 50}}
    methods = [broken, BAYES, BAYES | {"name": "twin"}, *BOTH, BOTH[0] | {"name": "hopeless", "members": ["broken"]}]
    experiment = embedded.run(datasets=[embedded.upload(blobs(), target="y")["id"]], methods=methods, **LOOPS)
    row = chosen(experiment, "best_of", 0)
    assert (row["params"], row["ties"]) == ({"method": "bayes"}, [{"method": "twin"}])
    assert chosen(experiment, "ensemble", 0)["params"]["weights"]["broken"] == 0
    assert chosen(experiment, "hopeless", 0)["reason"] == "Every member failed on this split."
    assert {item["fold"] for item in experiment.items("failures", method="broken")} == {0, 1, 2}


@pytest.fixture(scope="module")
def with_own_columns(embedded):
    """Clinics, gaps and categories, with members that have columns, confounds and a calibration of their own."""
    frame = patients().assign(y=lambda rows: np.where(rows.y, "ill", "well"))
    dataset = embedded.upload(
        frame, target="y", positive="ill", origin="clinic", exclude=["amount", "days", "died", "w"]
    )["id"]
    methods = [
        LOGISTIC | {"features": ["x0", "stage"]},
        BAYES | {"features": ["x1", "x2"], "confounds": ["w"]},
        {"estimator": "svm", "features": ["x1", "stage"], "calibration": {"probabilities_only": True, "folds": 2}},
        *BOTH,
    ]
    return frame, embedded.run(datasets=[dataset], methods=methods, metrics=["brier_score", "roc_auc"], **LOOPS)


def test_they_are_in_the_tables_the_report_and_the_bundle(with_own_columns, tmp_path):
    _, experiment = with_own_columns
    tuning = {row["method"]: row for row in experiment.items("tuning")}
    assert tuning["best_of"]["most_chosen"]["method"] in tuning["best_of"]["verdict"]
    assert sum(tuning["ensemble"]["most_chosen"]["weights"].values()) == pytest.approx(1)
    columns = {"logistic": {"x0", "stage"}, "bayes": {"x1", "x2"}, "svm": {"x1", "stage"}}
    winners = [columns[row["params"]["method"]] for row in experiment.items("best-params", method="best_of")]
    selected = {row["feature"]: row["selected"] for row in experiment.items("features", method="best_of")}
    assert selected == {name: sum(name in each for each in winners) / 3 for name in ("x0", "x1", "x2", "stage")}
    for layout in ("long", "wide"):
        assert "weights" in experiment.get("best-params", format="csv", layout=layout).text
    assert "weighted mean of the probabilities of logistic, bayes and SVM" in experiment.get("supplement.html").text
    assert_bundle_reproduces(experiment, tmp_path)


@pytest.mark.parametrize("method", ["best_of", "ensemble"])
def test_analyses_repeat_the_combination(with_own_columns, method):
    _, experiment = with_own_columns
    curve = experiment.analyse("learning_curve", method, fractions=[1]).results()
    assert curve[-1]["mean"] == pytest.approx(np.mean(experiment.values(method=method, metric="brier_score")))
    importance = experiment.analyse("importance", method, repeats=2).results()
    assert importance[0]["feature"] in ("x0", "stage")
    assert importance[0]["mean"] > 0


def test_importance_and_permutations_of_one_member_are_that_members(embedded):
    members = [LOGISTIC | {"features": ["x1", "x3"]}, TREE]
    methods = [*members, *(each | {"members": ["logistic"]} for each in BOTH)]
    dataset = embedded.upload(blobs(60), target="y")["id"]
    experiment = embedded.run(datasets=[dataset], methods=methods, metrics=["brier_score"], **LOOPS)
    for kind, options, table, field in (
        ("importance", {}, "results", "mean"),
        ("permutation_test", {"permutations": 19}, "null", "value"),
    ):
        alone, *combined = (
            [row[field] for row in experiment.analyse(kind, method, **options).wait().items(table)]
            for method in ("logistic", "best_of", "ensemble")
        )
        assert combined == [pytest.approx(alone)] * 2


def test_the_final_ensemble_is_scikit_learns_vote_of_its_members_final_models(with_own_columns, embedded):
    frame, experiment = with_own_columns
    model = FinalModel(experiment, "ensemble")
    rows = frame[list(model.info["features"])]
    downloaded = model.download()
    assert type(downloaded) is VotingClassifier
    assert_same_answers(downloaded, rows, model.served(rows))
    weights = model.info["params"]["weights"]
    assert max(weights.values()) < 1
    members = {name: FinalModel(experiment, name).download() for name, weight in weights.items() if weight}
    expected = sum(weights[name] * member.predict_proba(frame) for name, member in members.items())
    np.testing.assert_allclose(downloaded.predict_proba(rows), expected)

    other = patients(seed=5).assign(y=lambda rows: np.where(rows.y, "ill", "well"))
    cohort = embedded.upload(other, target="y", positive="ill")["id"]
    evaluation = ok(embedded.post(f"{model.url}/evaluations", json={"dataset": cohort}))
    (auc,) = (score["value"] for score in evaluation["scores"] if score["metric"] == "roc_auc")
    assert auc == pytest.approx(roc_auc_score(other.y == "ill", downloaded.predict_proba(other)[:, 0]))


def test_the_final_best_of_is_its_winners_final_model(with_own_columns):
    frame, experiment = with_own_columns
    model = FinalModel(experiment, "best_of")
    winner = FinalModel(experiment, "logistic")
    assert model.info["params"] == {"method": "logistic", "tuned": {"logistic": winner.info["params"]}}
    for field in ("coefficients", "intercept", "features"):
        assert model.info[field] == winner.info[field]
    assert model.info["coefficients"][0]["odds_ratio"]
    rows = frame[list(model.info["features"])]
    assert model.served(rows) == winner.served(rows)


def test_regression(embedded, tmp_path):
    frame = patients()
    methods = [{"estimator": "ridge"}, TREE, *BOTH]
    experiment = embedded.run(datasets=[upload_patients(embedded, frame, "amount")], methods=methods, **LOOPS)
    assert_bundle_reproduces(experiment, tmp_path)
    model = FinalModel(experiment, "ensemble")
    rows = frame[list(model.info["features"])]
    assert type(model.download()) is VotingRegressor
    assert [item["predicted"] for item in model.served(rows)] == pytest.approx(model.download().predict(rows))


def test_origins_that_are_scored_once(embedded, tmp_path):
    dataset = embedded.upload(subjects(24, 4, signal=1), target="y", origin="who")["id"]
    spec = {"methods": [*MEMBERS, *BOTH], "metrics": ["brier_score", "accuracy", "roc_auc"], **LOOPS}
    experiment = embedded.run(datasets=[{"dataset": dataset, "aggregate": "mean"}], **spec)
    assert len(experiment.items("predictions", method="ensemble")) == 24
    assert_bundle_reproduces(experiment, tmp_path)
    by_vote = embedded.post("/v1/experiments", json={"datasets": [{"dataset": dataset, "aggregate": "vote"}], **spec})
    assert "no votes to count" in refusal(by_vote)["/methods/4/estimator"]


def test_survival_has_a_best_of_and_no_ensemble(embedded, tmp_path):
    libraries("scikit-survival")
    frame = patients()
    spec = {"datasets": [upload_patients(embedded, frame, "died", time="days")], **LOOPS}
    members = [
        {"estimator": "cox", "grid": {"alpha": [1, 100]}},
        {"estimator": "random_forest", "params": {"n_estimators": 5}},
    ]
    refused = embedded.post("/v1/experiments", json={"methods": [*members, BOTH[1]], **spec})
    assert "share no scale" in refusal(refused)["/methods/2/estimator"]
    experiment = embedded.run(methods=[*members, BOTH[0]], metrics=["integrated_brier_score", "concordance"], **spec)
    assert_bundle_reproduces(experiment, tmp_path)
    assert FinalModel(experiment, "best_of").info["coefficients"][0]["hazard_ratio"]


def test_an_adaptive_member_and_a_cancelled_experiment_give_the_same_cells(api):
    ranges = {"C": {"low": 0.001, "high": 10, "log": True}}
    halving = {"estimator": "logistic_regression", "search": {"strategy": "halving", "candidates": 9, "ranges": ranges}}
    spec = {"datasets": [api.upload(blobs(200), target="y")["id"]], "methods": [*BOTH, halving, BAYES], **LOOPS}
    interrupted = api.submit(**spec)
    if api.post(f"{interrupted.url}/cancel").is_success:
        ok(api.post(f"{interrupted.url}/resume"))
    assert interrupted.wait().tables() == api.run(**spec).tables()
    assert interrupted.info["failed_cells"] == 0


@pytest.mark.parametrize(
    ("method", "pointer", "words"),
    [
        (BOTH[0] | {"members": ["logistc"]}, "members/0", "logistic"),
        (BOTH[0] | {"members": ["logistic", "logistic"]}, "members/1", "twice"),
        (BOTH[0] | {"members": ["external"]}, "members/0", "trained elsewhere"),
        (BOTH[0] | {"members": ["best_of"]}, "members/0", "made of other methods"),
        (BOTH[1] | {"members": ["svm"]}, "members/0", "probabilities_only"),
        (BOTH[1] | {"grid": "default"}, "grid", "would do nothing"),
        (BOTH[1] | {"params": {"C": 1}}, "params", "would do nothing"),
        (BOTH[0] | {"features": ["x0"]}, "features", "would do nothing"),
        (BAYES | {"members": ["logistic"]}, "members", "Only best_of and ensemble"),
    ],
)
def test_refusals(embedded, method, pointer, words):
    methods = [method, LOGISTIC, {"estimator": "svm"}, {"estimator": "external"}]
    spec = {"datasets": [embedded.upload(blobs(), target="y")["id"]], "methods": methods}
    assert words in refusal(embedded.post("/v1/experiments/validate", json=spec))[f"/methods/0/{pointer}"]


def test_default_members_without_probabilities_are_left_out(embedded):
    dataset = embedded.upload(blobs(), target="y")["id"]
    answer = embedded.validate(datasets=[dataset], methods=[LOGISTIC, {"estimator": "svm"}, *BOTH])
    assert [method["members"] for method in answer["spec"]["methods"]][2:] == [["logistic", "svm"], ["logistic"]]
    assert "'svm'" in warnings_of(answer)["members_left_out"]
    assert embedded.validate(**answer["spec"])["spec"] == answer["spec"]
    alone = {"datasets": [dataset], "methods": [{"estimator": "dummy"}, BOTH[0]]}
    assert "no method to combine" in refusal(embedded.post("/v1/experiments", json=alone))["/methods/1/members"]


def test_after_an_upgrade_the_members_and_their_combinations_start_over(tmp_path):
    with Server(data_dir=tmp_path, workers=1) as server:
        experiment = run_weighted(server.api)
        tables = experiment.tables()
    with Service.open(Settings(data_dir=tmp_path)).database.write() as session:
        job = session.scalar(select(Job))
        job.status = "running"
        job.versions = job.versions | {"scikit-learn": "0.1"}
    with Server(data_dir=tmp_path, workers=1) as server:
        again = Experiment(server.api, experiment.id).wait()
        assert "started_over" in warnings_of(again.info)
        assert again.tables() == tables
