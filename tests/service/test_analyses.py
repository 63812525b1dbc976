"""Learning curves and importance; and what all analyses share, from the request to the report."""

import io
import json
import zipfile

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score

from doubleloop.cli.main import main
from doubleloop.client import Client
from doubleloop.stages.learning_curve import shrunk
from support.api import ok, refusal, warnings_of
from support.data import blobs, planted, problem_of, subjects
from support.servers import eventually

LDA = {"name": "m", "estimator": "lda"}
TUNED = {"name": "m", "estimator": "logistic_regression", "grid": {"C": [0.001, 1]}}
X = ["x0", "x1", "x2", "x3"]


@pytest.fixture(scope="module")
def frame():
    return blobs(150, origins=15)


def run(api, frame, method=LDA, **spec):
    origin = next((name for name in ("clinic", "who") if name in frame), None)
    fields = {"origin": origin} if origin else {}
    id = api.upload(frame, target="y", **fields)["id"]
    return api.run(datasets=[id], methods=[method], **{"outer": {"folds": 3}, "metrics": ["roc_auc"]} | spec)


def test_a_learning_curve_shrinks_by_whole_origins_and_keeps_the_test_sets(api, frame):
    experiment = run(api, frame)
    half, whole = experiment.analyse("learning_curve", fractions=[1, 0.5]).results()
    problem, scores, sizes = problem_of(frame.y, np.unique(frame.clinic, return_inverse=True)[1]), [], []
    for split in experiment.items("splits", inner=False):
        train, test = (
            frame.loc[shrunk(problem, np.array(split["train"]), 0.5, 0, split["split"])],
            frame.loc[split["test"]],
        )
        assert frame.clinic.isin(train.clinic).sum() == len(train)
        scores.append(
            roc_auc_score(test.y, LinearDiscriminantAnalysis().fit(train[X], train.y).decision_function(test[X]))
        )
        sizes.append(len(train))
    assert (half["mean"], half["train_rows"], half["train_origins"]) == (
        pytest.approx(np.mean(scores)),
        np.mean(sizes),
        5,
    )
    (summary,) = experiment.items("summary")
    assert [whole[name] for name in ("mean", "ci_low")] == pytest.approx([summary["mean"], summary["ci_low"]])


def test_a_small_training_set_is_tuned_on_fewer_folds(embedded, frame):
    experiment = run(embedded, frame, TUNED)
    curve = experiment.analyse("learning_curve")
    rows = curve.results()
    assert (curve.info["failed_cells"], rows[0]["train_origins"], [row["splits"] for row in rows]) == (0, 2, [3] * 5)
    assert rows[-1]["mean"] == pytest.approx(experiment.items("summary")[0]["mean"])


def test_importance_is_the_loss_on_the_test_rows(api, frame):
    experiment, expected = run(api, frame), {"x1": [], "both": []}
    found = {row["feature"]: row for row in experiment.analyse("importance", groups={"both": ["x0", "x1"]}).results()}
    for split in experiment.items("splits", inner=False):
        train, test, random = (
            frame.loc[split["train"]],
            frame.loc[split["test"]],
            np.random.RandomState([0, split["split"], 2]),
        )
        model = LinearDiscriminantAnalysis().fit(train[X], train.y)
        for order in (random.permutation(len(test)) for _ in range(5)):
            for name, columns in {"x1": ["x1"], "both": ["x0", "x1"]}.items():
                shuffled = test[X].assign(**{column: test[column].to_numpy()[order] for column in columns})
                before, after = (roc_auc_score(test.y, model.decision_function(x)) for x in (test[X], shuffled))
                expected[name].append(before - after)
    assert {name: found[name]["mean"] for name in expected} == pytest.approx(
        {n: np.mean(v) for n, v in expected.items()}
    )
    assert found["both"]["ci_low"] < found["both"]["mean"] < found["both"]["ci_high"]


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["roc_auc", "log_loss"])
def test_planted_columns_lead_the_importance_and_the_features(embedded, metric):
    method = TUNED | {"grid": None, "preprocess": ["standardize", {"step": "select_k_best", "params": {"k": 8}}]}
    experiment = run(embedded, planted(300, strength=0.9), method, outer={"folds": 5}, metrics=[metric])
    importance = experiment.analyse("importance").results()
    for rows in (importance, experiment.items("features")):
        assert (len(rows), {row["feature"][:4] for row in rows[:5]}) == (505, {"real"})
    assert sum(row["mean"] == 0 for row in importance) >= 505 - 5 * 8


def test_correlated_columns_are_warned_of_until_they_are_a_group(embedded, frame):
    experiment = run(embedded, frame.assign(twin=2 * frame.x0 + 0.1 * frame.x1))
    assert "'x0', 'twin'" in warnings_of(experiment.analyse("importance").info)["correlated_features"]
    assert experiment.analyse("importance", groups={"pair": ["twin", "x0"]}).info["warnings"] == []


def test_importance_is_refused_where_shuffling_would_change_nothing(embedded):
    experiment = run(embedded, subjects(8, 4), outer={"kind": "leave_one_origin_out"}, metrics=["accuracy"])
    assert "one subject" in refusal(experiment.try_analysis("importance"))["/kind"]


def test_bad_requests_name_their_field(embedded, frame):
    experiment = run(embedded, frame)
    for kind, options, pointer in [
        ("importance", {"permutations": 9}, "/permutations"),
        ("importance", {"groups": {"g": ["x0", "x9"]}}, "/groups/g/1"),
        ("importance", {"groups": {"x0": ["x1"]}}, "/groups/x0"),
        ("importance", {"method": "other"}, "/method"),
        ("importance", {"metric": "f1"}, "/metric"),
        ("learning_curve", {"fractions": [0.5, 0.5]}, "/fractions"),
        ("learning_curve", {"fractions": [50]}, "/fractions/0"),
        ("permutation_test", {"permutations": 10**9}, "/permutations"),
        ("bootstrap", {}, "/kind"),
    ]:
        assert list(refusal(experiment.try_analysis(kind, **options))) == [pointer]
    refusal(experiment.analyse("importance").get("null"), 404)


@pytest.mark.slow
def test_an_analysis_is_cancelled_resumed_and_deleted(api, frame):
    experiment = run(api, frame, {"name": "m", "estimator": "troublemaker", "params": {"seconds": 0.05}}, reuse=False)
    test = experiment.analyse("permutation_test", permutations=40)
    eventually(lambda: test.done)
    assert ok(api.post(f"{test.url}/cancel"))["status"] == "cancelled"
    part = ok(test.get("results"))
    assert (part["complete"], part["items"][0]["permutations"] < 40, test.info["verdict"]) == (False, True, None)
    assert "is cancelled, and not finished" in experiment.get("supplement.html").text
    ok(api.post(f"{test.url}/resume"))
    assert "event: end" in test.get("events").text
    assert [row["permutation"] for row in test.items("null", limit=7)] == list(range(40))
    assert [each["id"] for each in experiment.items("analyses")] == [test.id]
    assert test.id not in [each["id"] for each in api.items("/v1/experiments")]
    assert api.delete(experiment.url).status_code == 204
    refusal(api.get(test.url), 404)


@pytest.mark.slow
def test_the_client_the_command_the_report_and_the_bundle(embedded, frame, tmp_path):
    experiment = run(embedded, frame.rename(columns={"x0": "<i>$a$"}))
    with Client(str(embedded.base_url)) as client:
        test = client.experiment(experiment.id).analyse("permutation_test", "m", permutations=19).wait()
        assert (test.results().p[0], len(test.null())) == (0.05, 19)
    runner = CliRunner(env={"DOUBLELOOP_SERVER": str(embedded.base_url), "DOUBLELOOP_API_KEY": None})
    for kind, *flags in (
        ("learning_curve", "--fraction", "0.5", "--fraction", "1"),
        ("importance", "--group", "g=x1, x2"),
    ):
        done = runner.invoke(main, ["analyse", experiment.id, kind, *flags, "--plot", str(tmp_path / "plot.pdf")])
        assert experiment.items("analyses")[-1]["verdict"] in done.stdout, done.output
    assert (tmp_path / "plot.pdf").read_bytes().startswith(b"%PDF")
    assert "succeeded" in runner.invoke(main, ["status", test.id]).stdout

    for page in (experiment.get("supplement.html").text, embedded.get(f"/experiments/{experiment.id}").text):
        assert all(words in page for words in ("0 of 19 permutations", ", the gain in", "depends most on"))
        assert "<i>" not in page
    archive = zipfile.ZipFile(io.BytesIO(experiment.get("bundle.zip").content))
    assert json.loads(archive.read("analyses.json")) == experiment.items("analyses")
    assert (
        archive.read(f"analyses/{test.id}/null.csv") == embedded.get(f"/v1/analyses/{test.id}/null?format=csv").content
    )
