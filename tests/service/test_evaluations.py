"""External validation, against scikit-learn used by hand."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient
from scipy import special, stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB

from doubleloop.api.app import create_app
from doubleloop.cli.main import main
from doubleloop.client import Client, DoubleloopWarning
from doubleloop.services.access import keys
from doubleloop.services.context import Service
from doubleloop.services.models import evaluations
from doubleloop.settings import Settings
from support.api import ok, refusal, warnings_of
from support.data import blobs
from support.models import FinalModel
from support.servers import Server

X = ["x0", "x1", "x2", "x3"]
BAYES = {"name": "m", "estimator": "naive_bayes", "preprocess": []}
STARTS = {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}


def halves(frame):
    return frame.iloc[: len(frame) // 2], frame.iloc[len(frame) // 2 :]


def named(frame, names=("ill", "well")):
    return frame.assign(y=np.array(names)[frame.y])


def fit(api, frame, method=BAYES, metrics=("accuracy",), entry=None, **upload):
    dataset = {"dataset": api.upload(frame, **({"target": "y"} | upload))["id"], **(entry or {})}
    experiment = api.run(datasets=[dataset], methods=[method], metrics=list(metrics), outer={"folds": 2})
    model = FinalModel(experiment, "m")
    model.experiment = experiment
    return model


def post(model, frame, **upload):
    return model.api.post(f"{model.url}/evaluations", json={"dataset": model.api.upload(frame, **upload)["name"]})


def values(evaluation):
    return [score["value"] for score in evaluation["scores"]]


def plot(model, evaluation, file, **params):
    return model.api.get(f"{model.url}/evaluations/{evaluation['id']}/plots/{file}", params=params)


def test_scores_intervals_and_calibration_and_how_long_they_are_kept(api):
    old, new = halves(named(blobs(rows=300, seed=3)))
    model = fit(api, old, metrics=["roc_auc", "recall", "brier_score"], positive="ill")
    dataset = api.upload(new, target="y")
    created = api.post(f"{model.url}/evaluations", json={"dataset": dataset["name"]})
    found, url = ok(created), created.headers["location"]
    assert (created.status_code, found["rows"], found["positive"], found["warnings"]) == (201, 150, "ill", [])

    risk, ill = GaussianNB().fit(old[X], old.y).predict_proba(new[X])[:, 0], (new.y == "ill").to_numpy()
    expected = [metrics.roc_auc_score(ill, risk), np.mean(risk[ill] > 0.5), metrics.brier_score_loss(ill, risk)]
    assert values(found) == pytest.approx(expected)
    assert all(score["ci_low"] < score["value"] < score["ci_high"] for score in found["scores"])
    wilson = stats.binomtest(int(np.sum(risk[ill] > 0.5)), int(ill.sum())).proportion_ci(method="wilson")
    assert (found["scores"][1]["ci_low"], found["scores"][1]["ci_high"]) == pytest.approx(tuple(wilson))
    line = LogisticRegression(C=1e12, tol=1e-10).fit(special.logit(risk)[:, None], ill)
    assert found["calibration"]["slope"] == pytest.approx(line.coef_[0, 0], rel=1e-4)
    assert found["calibration"]["observed_expected"] == pytest.approx(ill.sum() / risk.sum())

    assert ok(api.post(f"{model.url}/evaluations", json={"dataset": dataset["id"]})) == found
    second = ok(post(model, new[:50]))
    assert api.delete(f"/v1/datasets/{dataset['id']}").status_code == 204
    assert api.items(f"{model.url}/evaluations", limit=1) == [found, second]
    for kind, format in zip(found["plots"], ["svg", "pdf", "png", "png", "png"], strict=True):
        assert plot(model, found, f"{kind}.{format}").content.startswith(STARTS[format])
    assert f"AUC {expected[0]:.3f}" in plot(model, found, "roc.svg").text
    assert api.delete(f"{model.url}/evaluations/{second['id']}").status_code == 204
    assert api.items(f"{model.url}/evaluations") == [ok(api.get(url))]
    assert api.delete(model.experiment.url).status_code == 204
    refusal(api.get(url), 404)


@pytest.fixture(scope="module")
def mixed(embedded):
    """A model of three classes with categories and gaps; new rows; and their scores from the downloaded model."""
    frame, random = blobs(rows=400, classes=3, seed=1), np.random.RandomState(0)
    frame["stage"] = np.where(random.rand(400) < 0.6, np.array([2, 10, 1])[frame.y], random.choice([1, 2, 10], 400))
    frame["smokes"] = np.where(random.rand(400) < 0.2 + 0.3 * frame.y, "TRUE", "FALSE")
    frame.loc[random.rand(400) < 0.1, "x1"] = np.nan
    old, new = halves(named(frame, ("c", "a", "b")))
    model = fit(
        embedded,
        old,
        {"name": "m", "estimator": "logistic_regression"},
        ["accuracy", "log_loss", "roc_auc_ovr"],
        types=json.dumps({"stage": "categorical"}),
        missing=json.dumps({"x1": ["-9"], "y": ["unknown"]}),
    )
    plain = model.download()

    def expected(rows):
        return [
            np.mean(plain.predict(rows) == rows.y),
            metrics.log_loss(rows.y, plain.predict_proba(rows), labels=[*"abc"]),
        ]

    return model, old, new, expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "upload", "warned"),
    [
        (lambda rows: rows, {}, []),
        (lambda rows: rows[rows.columns[::-1]].assign(extra="e").sort_values("y"), {"target": "y"}, []),
        (lambda rows: rows.rename(columns={"y": "outcome"}), {"target": "outcome"}, ["other_target"]),
        (lambda rows: rows.assign(z=rows.smokes), {"target": "z"}, ["other_target"]),
        (lambda rows: rows.assign(smokes=rows.smokes.str.title()), {"types": '{"x0": "text"}'}, []),
        (lambda rows: rows.assign(stage=rows.stage * 1.0), {"types": '{"stage": "categorical"}'}, []),
        (lambda rows: rows.fillna(-9), {}, []),
        (lambda rows: pd.concat([rows[:2].assign(y=None), rows, rows[:1].assign(y="unknown")]), {}, ["missing_target"]),
    ],
)
def test_the_same_rows_score_alike_however_they_come(mixed, change, upload, warned):
    model, _, new, expected = mixed
    found = ok(post(model, changed := change(new), **upload))
    assert values(found)[:2] == pytest.approx(expected(new))
    assert (found["rows"], found["rows_left_out"]) == (200, len(changed) - 200)
    assert list(warnings_of(found)) == warned


def test_an_absent_class_and_an_absent_category_shift_no_code(mixed):
    model, _, new, expected = mixed
    rows = new[(new.y != "a") & (new.stage != 1)]
    found = ok(post(model, rows, target="y", positive="b", types='{"stage": "categorical"}'))
    assert values(found)[:2] == pytest.approx(expected(rows))
    assert (found["scores"][2]["value"], found["classes"]["a"], found["calibration"]) == (None, 0, None)
    assert "no row has the class 'a'" in found["scores"][2]["reason"]
    assert "'a'" in warnings_of(found)["absent_classes"]
    assert [row["slope"] is None for row in found["calibration_by_class"]] == [True, False, False]
    assert plot(model, found, "roc.png").is_success
    assert "No method has a curve" in refusal(plot(model, found, "roc.png", label="a")).popitem()[1]


@pytest.mark.parametrize(
    ("change", "upload", "words"),
    [
        (lambda rows: rows.drop(columns=["x0", "stage"]), {}, "lacks: 'x0', 'stage'"),
        (lambda rows: rows.replace({"y": {"a": "d"}}), {}, "holds 'd', which the model never saw"),
        (lambda rows: rows.drop(columns="y"), {}, "has no such column"),
        (lambda rows: rows.drop(columns="y"), {"target": "smokes"}, "has no such column"),
        (lambda rows: rows.assign(y=None), {}, "No row has a target"),
        (lambda rows: rows.assign(x2="high"), {}, "needs numbers in 'x2'"),
        (lambda rows: rows.assign(x2=np.inf), {}, "infinite values in 'x2'"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(mixed, change, upload, words):
    model, _, new, _ = mixed
    assert words in refusal(post(model, change(new), **upload))["/dataset"]


def test_training_rows_and_shifts_are_warned_of(mixed):
    model, old, new, _ = mixed
    assert "3 of the 203 rows" in warnings_of(ok(post(model, pd.concat([new, old[:3]]))))["trained_on_rows"]
    shifted = new.assign(x0=new.x0 * 10, x3=new.x3.where(new.x2 > 0), smokes="TRUE", stage=new.stage.replace(10, 3))
    warned = warnings_of(ok(post(model, shifted)))
    assert {code: [name for name in new if f"'{name}' " in text] for code, text in warned.items()} == {
        "shifted_range": ["x0"],
        "shifted_missingness": ["x3"],
        "shifted_categories": ["stage", "smokes"],
        "unseen_categories": ["stage"],
    }


def test_rows_that_are_equal_by_chance_are_no_copies(embedded):
    frame = blobs(rows=400, seed=2)
    old, new = halves(frame.assign(**{name: frame[name].round() for name in X}))
    model = fit(embedded, old)
    assert len(new.merge(old[X].drop_duplicates())) > 40
    assert ok(post(model, new))["warnings"] == []
    assert "chance explains" in warnings_of(ok(post(model, old[:150])))["trained_on_rows"]


def test_the_threshold_and_the_positive_class_are_the_models(embedded):
    old, new = halves(named(blobs(rows=240, seed=4)))
    method = {"name": "m", "estimator": "svm", "threshold": "recall"}
    model = fit(embedded, old, method, ["precision", "roc_auc"], positive="ill")
    found, plain = ok(post(model, new, target="y", positive="well")), model.download()
    assert np.any(plain.predict(new) != plain.estimator_.predict(new))
    assert values(found) == pytest.approx(
        [
            metrics.precision_score(new.y, plain.predict(new), pos_label="ill"),
            metrics.roc_auc_score(new.y == "well", plain.decision_function(new)),
        ]
    )
    assert list(warnings_of(found)) == ["other_positive"]
    assert (found["calibration"]["slope"], found["plots"]) == (None, ["roc", "precision-recall", "confusion"])
    assert "no probabilities" in found["calibration"]["reason"]
    refusal(plot(model, found, "calibration.png"))
    one_class = ok(post(model, new[new.y == "well"]))
    assert (values(one_class)[1], one_class["plots"]) == (None, ["confusion"])


def test_a_calibration_of_probabilities_only_leaves_the_ranking(embedded):
    old, new = halves(blobs(rows=200, seed=4))
    method = BAYES | {"calibration": {"method": "isotonic", "probabilities_only": True}}
    model = fit(embedded, old, method, ["roc_auc", "brier_score"])
    own, calibrated = GaussianNB().fit(old[X], old.y).predict_proba(new[X]), model.download().predict_proba(new)
    assert metrics.roc_auc_score(new.y, own[:, 1]) != metrics.roc_auc_score(new.y, calibrated[:, 1])
    assert values(ok(post(model, new))) == pytest.approx(
        [metrics.roc_auc_score(new.y, own[:, 1]), metrics.brier_score_loss(new.y, calibrated[:, 1])]
    )


def test_origins_are_combined_and_resampled_whole(embedded):
    people, random = blobs(rows=80, seed=5), np.random.RandomState(0)
    frame = people.assign(who=[f"p{index}" for index in people.index]).loc[people.index.repeat(4)]
    frame[X] += random.normal(0, 0.3, (320, 4))
    old, new = halves(frame.assign(who=frame.who + [f"_{visit}" for visit in range(4)] * 80))
    roles = {"metrics": ["accuracy", "brier_score"], "origin": "who", "origin_separator": "_"}
    by_origin, by_row = fit(embedded, old, entry={"aggregate": "mean"}, **roles), fit(embedded, old, **roles)
    rows = new.assign(risk=GaussianNB().fit(old[X], old.y).predict_proba(new[X])[:, 1])
    means = rows.groupby(level=0)[["risk", "y"]].mean()
    found = ok(post(by_origin, new.sample(frac=1, random_state=0)))
    assert values(found) == pytest.approx(
        [np.mean((means.risk > 0.5) == means.y), np.mean((means.risk - means.y) ** 2)]
    )
    assert (found["rows"], found["origins"], found["warnings"]) == (160, 40, [])
    assert "has no origins" in refusal(post(by_origin, new.drop(columns="who")))["/dataset"]
    assert "differs within 'p40'" in refusal(post(by_origin, new.assign(y=[0, 1] * 80)))["/dataset"]

    whole, single = (ok(post(by_row, table))["scores"][1] for table in (new, new.drop(columns="who")))
    assert whole["value"] == single["value"] == pytest.approx(np.mean((rows.risk - rows.y) ** 2))
    assert whole["ci_high"] - whole["ci_low"] > 1.4 * (single["ci_high"] - single["ci_low"])
    renamed = new.replace({"who": {"p40_0": "p3_9"}})
    assert "1 of these 41 origins: 'p3'" in warnings_of(ok(post(by_row, renamed)))["trained_on_origins"]


def test_regression(embedded):
    frame = blobs(rows=160)
    old, new = halves(frame.assign(y=frame.x0 * 2 + np.random.RandomState(1).normal(size=160)))
    model = fit(embedded, old, {"name": "m", "estimator": "ridge", "preprocess": []}, ["r2", "mae"])
    # Few whole numbers, which the upload takes for classes.
    found, said = ok(post(model, new := new.round({"y": 0}), target="y")), Ridge().fit(old[X], old.y).predict(new[X])
    assert values(found) == pytest.approx([metrics.r2_score(new.y, said), metrics.mean_absolute_error(new.y, said)])
    assert (found["calibration"], found["calibration_by_class"], found["plots"]) == (None, [], [])
    refusal(plot(model, found, "roc.png"))


def test_several_labels(embedded):
    frame = blobs(rows=200)
    old, new = halves(frame.assign(z=(frame.x0 + np.random.RandomState(1).normal(size=200) > 1).astype(int)))
    model = fit(embedded, old, metrics=["f1_macro", "roc_auc"], target=["y", "z"])
    found = ok(post(model, new[new.columns[::-1]], target=["z", "y"]))
    plain, truth = OneVsRestClassifier(GaussianNB()).fit(old[X], old[["y", "z"]]), new[["y", "z"]]
    assert values(found) == pytest.approx(
        [
            metrics.f1_score(truth, plain.predict(new[X]), average="macro"),
            metrics.roc_auc_score(truth, plain.predict_proba(new[X])),
        ]
    )
    assert [row["positive"] for row in found["calibration_by_class"]] == ["y", "z"]
    assert plot(model, found, "confusion.png", label="z").is_success
    assert "lacks: 'z'" in refusal(post(model, new.drop(columns="z")))["/dataset"]


@pytest.mark.slow
def test_the_client_and_the_command(embedded, tmp_path):
    old, new = halves(blobs(rows=120, seed=6))
    new.to_csv(file := tmp_path / "later-rows.csv", index=False)
    experiment = embedded.run(datasets=[embedded.upload(old, target="y")["id"]], methods=[BAYES])
    runner = CliRunner(env={"DOUBLELOOP_SERVER": str(embedded.base_url), "DOUBLELOOP_API_KEY": None})
    accuracy = GaussianNB().fit(old[X], old.y).score(new[X], new.y)
    printed = runner.invoke(main, ["evaluate", experiment.id, str(file), "--plots", str(tmp_path / "plots")]).stdout
    assert f"{accuracy:.4g}  (95% CI" in printed
    assert len(list((tmp_path / "plots").glob("*.png"))) == 5
    again = json.loads(runner.invoke(main, ["evaluate", experiment.id, "later-rows", "--json"]).stdout)
    assert again["id"] in printed
    with Client(str(embedded.base_url)) as client:
        model = client.model(again["model"])
        assert model.evaluate("later-rows").scores().value.tolist() == pytest.approx([accuracy])
        with pytest.warns(DoubleloopWarning, match="60 of the 60 rows"):
            model.evaluate(client.upload(old, "the-training-rows")).delete()
        (kept,) = model.evaluations()
        assert kept.calibration().slope[0] == again["calibration"]["slope"]
        assert kept.plot("confusion", "pdf").content.startswith(b"%PDF")


@pytest.mark.slow
def test_a_restart_an_unfinished_model_and_a_read_key(tmp_path):
    old, new = halves(blobs())
    with Server(data_dir=tmp_path, workers=1) as server:
        model = fit(server.api, old)
        found = ok(post(model, new))
    service = Service.open(Settings(data_dir=tmp_path, database_url=None))
    (info,) = evaluations.of_experiment(service, model.experiment.id)
    assert info.model_dump(mode="json") == found
    app, body = create_app(service), {"dataset": found["dataset"]}
    reader, writer = (
        TestClient(app, headers={"Authorization": f"Bearer {keys.create(service, role, role)}"})
        for role in ("read", "write")
    )
    assert reader.get(f"{model.url}/evaluations/{info.id}/plots/roc.png").content.startswith(b"\x89PNG")
    refusal(reader.post(f"{model.url}/evaluations", json=body), 403)
    refusal(writer.delete(f"{model.url}/evaluations/{info.id}"), 403)
    assert "Unknown dataset" in refusal(writer.post(f"{model.url}/evaluations", json={"dataset": "none"}))["/dataset"]
    # Nothing trains here, so this model stays queued.
    waiting = ok(writer.post(f"{model.experiment.url}/models", json={"method": "m"}))
    assert "not fitted" in refusal(writer.post(f"/v1/models/{waiting['id']}/evaluations", json=body), 409)[None]
