"""New cohorts, rows to predict and sent predictions that would give a wrong number without a word."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from doubleloop.client import Client, DoubleloopWarning, ExperimentFailed
from support.api import ok, refusal, warnings_of
from support.data import blobs, patients
from support.models import FinalModel
from support.needs import libraries, reference
from support.servers import Server, eventually

pytestmark = pytest.mark.slow

ILL, DIED = {"target": "ill"}, {"target": "status", "time": "days"}
ASYNC = {"Prefer": "respond-async"}


def pitfall(name):
    return pd.read_csv(reference(f"pitfalls/{name}.csv"))


def run(api, frame, roles, estimator=None, **method):
    if "time" in roles:
        libraries("scikit-survival")
    estimator = estimator or ("cox" if "time" in roles else "logistic_regression")
    outer = {"kind": "predefined", "column": "fold"} if "fold" in frame else {"folds": 2}
    return api.run(
        datasets=[api.upload(frame, **roles)["id"]],
        methods=[{"name": "m", "estimator": estimator, **method}],
        metrics=["concordance" if "time" in roles else "roc_auc"],
        outer=outer,
    )


def fit(api, frame, roles, estimator=None, **method):
    return FinalModel(run(api, frame, roles, estimator, **method), "m")


def post(model, frame, headers=None, **roles):
    body = {"dataset": model.api.upload(frame, **roles)["id"]}
    return model.api.post(f"{model.url}/evaluations", json=body, headers=headers)


def predict_file(model, content, **fields):
    return ok(model.api.try_upload(content, route=f"{model.url}/file-predictions", **fields))


def score(evaluation):
    return evaluation["scores"][0]["value"]


def test_event_recoded(embedded):
    model, new = fit(embedded, pitfall("event-recoded"), DIED), pitfall("event-recoded-new")
    assert score(ok(post(model, new, **DIED, positive="0"))) == pytest.approx(0.718, abs=1e-3)
    in_words = new.replace({"status": {0: "Dead", 1: "Alive"}})
    assert score(ok(post(model, in_words, **DIED, positive="Dead"))) == pytest.approx(0.718, abs=1e-3)
    assert "its own positive" in refusal(post(model, in_words))["/dataset"]


def test_outcome_flipped(embedded):
    model, new = fit(embedded, pitfall("outcome-flipped"), ILL), pitfall("outcome-flipped-new")
    (warning,) = ok(post(model, new, **ILL))["warnings"]
    assert warning["code"] == "below_chance"
    cured = ok(post(model, new, **ILL, **warning["remedy"]))
    assert (score(cured), list(warnings_of(cured))) == (pytest.approx(0.821, abs=1e-3), ["recoded_target"])
    assert ok(post(model, new.assign(ill=1 - new.ill), **ILL))["warnings"] == []


def test_predict_units(embedded):
    model, new = fit(embedded, pitfall("predict-units"), ILL), pitfall("predict-units-new")
    assert "'creatinine'" in warnings_of(predict_file(model, new))["shifted_range"]
    assert "'creatinine' in row 0" in warnings_of(predict_file(model, new[:1]))["outside_training_range"]
    converted = predict_file(model, new.assign(creatinine=new.creatinine / 88.4))
    assert converted["warnings"] == []
    assert np.mean([item["scores"]["1"] for item in converted["items"]]) == pytest.approx(0.366, abs=2e-3)


def test_predict_empty(embedded):
    model = fit(embedded, pitfall("predict-empty"), ILL)
    assert "rows_without_values" in warnings_of(predict_file(model, pitfall("predict-empty-new")))


@pytest.mark.parametrize(
    ("name", "roles", "code", "cure", "right"),
    [
        ("sent-times", DIED, "below_chance", lambda sent: -sent, 0.718),
        ("sent-other-class", ILL | {"positive": "1"}, "below_chance", lambda sent: 1 - sent, 0.834),
        ("sent-misaligned", ILL, "predictions_of_other_rows", None, None),
    ],
)
def test_sent_predictions(embedded, name, roles, code, cure, right):
    experiment, sent = run(embedded, pitfall(name), roles, "external"), pitfall(f"{name}-new")
    tested = pd.DataFrame(experiment.items("splits", layout="long")).query("role == 'test'")[["split", "row"]]

    def send(frame):
        body = {"content": tested.join(frame, on="row").to_csv(index=False), "headers": {"Content-Type": "text/csv"}}
        return ok(embedded.put(f"{experiment.url}/predictions", params={"method": "m", "replace": True}, **body))

    assert list(warnings_of(send(sent))) == [code]
    assert code in warnings_of(experiment.info)
    if cure:
        assert send(cure(sent))["warnings"] == []
        assert code not in warnings_of(experiment.info)
        assert np.mean(experiment.values()) == pytest.approx(right, abs=1e-3)


@pytest.fixture(scope="module")
def study(embedded):
    frame = patients(500)[["x0", "x1", "x2", "stage", "y"]]
    frame["sodium"] = np.random.RandomState(0).normal(140, 4, 500).round()
    return fit(embedded, frame[:250], {"target": "y"}), frame[250:].reset_index(drop=True)


@pytest.mark.parametrize("labels", [("Healthy", "Sick"), (2, 1), (1, 0), ("FALSE", "TRUE"), ("+", "-")])
def test_a_cohort_is_read_by_its_own_positive(study, labels):
    model, new = study
    recoded = new.assign(outcome=np.array(labels)[new.y]).drop(columns="y")
    assert score(ok(post(model, recoded, target="outcome", positive=str(labels[1])))) == score(ok(post(model, new)))


def test_rows_to_predict_get_the_checks_of_an_evaluation(study):
    model, new = study

    def warned(rows):
        body = {"rows": json.loads(rows.to_json(orient="records"))}
        of_json, of_file = ok(model.api.post(f"{model.url}/predictions", json=body)), predict_file(model, rows)
        assert list(warnings_of(of_json)) == list(warnings_of(of_file))
        return list(warnings_of(of_file))

    assert warned(new) == warned(new[:1]) == warned(new[:20]) == []
    assert warned(new.assign(sodium=new.sodium / 1000)) == ["shifted_range"]
    assert warned(new[:1].assign(sodium=0.14)) == warned(new[:1].assign(x0=-999)) == ["outside_training_range"]
    assert warned(new.assign(x2=np.nan)) == ["shifted_missingness"]


def test_an_empty_row_keeps_its_place_and_every_answer_has_its_line(study, tmp_path):
    model, new = study
    rows = new.drop(columns="y")[:5]
    with_gap = rows.reindex([0, 1, 99, 2, 3, 4])
    expected = predict_file(model, rows)["items"]
    answer = predict_file(model, "Ward 7\n\n" + with_gap.to_csv(index=False) + ",,,,\n")
    assert (answer["items"][:2] + answer["items"][3:], answer["lines"]) == (expected, [4, 5, 6, 7, 8, 9])
    assert "row 2 (line 6 of the file)" in warnings_of(answer)["rows_without_values"]
    with_gap.to_excel(tmp_path / "rows.xlsx", index=False)
    for content in (with_gap.to_parquet(index=False), (tmp_path / "rows.xlsx").read_bytes()):
        assert predict_file(model, content)["items"] == answer["items"]


def test_many_rows_give_the_answers_of_the_downloaded_model_and_a_late_fault_its_line(study):
    model, new = study
    many = new.sample(25_000, replace=True, random_state=0).reset_index(drop=True)
    many.loc[[3, 24_000], "stage"] = ["odd", "unheard of"]
    answer = predict_file(model, many.assign(who=[f"p{n}" for n in many.index]), sample_id="who")
    with pytest.warns(UserWarning, match="unknown categories"):
        expected = model.download().predict_proba(many)[:, 1]
    np.testing.assert_allclose([item["scores"]["1"] for item in answer["items"]], expected)
    assert (answer["sample_ids"][-1], answer["lines"][-1]) == ("p24999", 25_001)
    assert [warning["message"][:33] for warning in answer["warnings"]] == ["'stage' holds 'odd', 'unheard of'"]
    many.loc[24_000, "x0"] = np.inf
    refusal(model.api.try_upload(many, route=f"{model.url}/file-predictions"))


def test_every_answer_says_what_its_number_is(embedded):
    frame = patients()[["x0", "x2", "y", "died", "days"]]
    labels = fit(embedded, frame.drop(columns="days"), {"target": ["y", "died"]})
    (item,) = labels.served(frame[["x0", "x2"]][:1])
    assert (item["score_kind"], list(item["scores"])) == ("probability", ["y", "died"])
    assert list(item["scores"].values()) == pytest.approx(labels.download().predict_proba(frame[:1])[0])
    survival = fit(embedded, frame.drop(columns="y"), {"target": "died", "time": "days"})
    assert survival.served(frame[["x0", "x2"]][:1])[0]["score_kind"] == "risk_score"


def test_a_worker_finds_what_the_request_would(api):
    frame = patients(300).drop(columns=["amount", "days", "died"])
    roles = {"target": "y", "origin": "clinic", "row_weight": "w"}
    model = fit(api, frame[:150], roles, features=["x0", "x1", "stage"])
    queued = post(model, frame[150:], ASYNC, **roles)
    assert (queued.status_code, queued.json()["id"] in queued.headers["location"]) == (202, True)
    by_worker, at_once = (
        ok(api.get(queued.headers["location"], params={"wait": 60})),
        ok(post(model, frame[150:], **roles)),
    )
    differing = {name for name in at_once if by_worker[name] != at_once[name]}
    assert (by_worker["status"], differing) == ("succeeded", {"id", "dataset", "created_at"})
    assert api.get(f"{queued.headers['location']}/plots/roc.png").is_success
    assert api.post(f"{model.url}/evaluations", json={"dataset": by_worker["dataset"]}).json() == by_worker

    large = frame[150:].sample(6000, replace=True, random_state=0)
    assert post(model, large, **roles).status_code == 201
    assert "never saw" in refusal(post(model, large.assign(y=large.y + 1)))["/dataset"]
    assert len(api.items(f"{model.url}/evaluations")) == 3
    with Client(str(api.base_url)) as client:
        mine = client.model(model.info["id"])
        with pytest.raises(ExperimentFailed, match="never saw"):
            mine.evaluate(api.upload(frame.assign(y=7)), wait=False).wait()
        with pytest.warns(DoubleloopWarning):
            assert mine.evaluate(api.upload(frame[150:], **roles), wait=False).scores().value[0] == score(at_once)
    assert "never saw" in api.get(f"/models/{model.info['id']}").text


def test_a_queued_evaluation_outlasts_a_stop_and_a_limit_is_told_at_once(tmp_path):
    with Server(data_dir=tmp_path, workers=1) as server:
        model = fit(server.api, blobs(), {"target": "y"})
    with Server(data_dir=tmp_path, workers=0, max_evaluation_scores=13_000) as server, ThreadPoolExecutor() as pool:
        model.api = server.api
        assert "limit is 13,000" in refusal(post(model, blobs(7000)), 413)[None]
        orphan = post(model, blobs(seed=1), ASYNC).json()
        assert list(warnings_of(orphan)) == ["no_workers"]
        server.api.delete(f"/v1/datasets/{orphan['dataset']}").raise_for_status()
        waiting = pool.submit(post, model, blobs(6000), name="large")
        eventually(lambda: "validation on large" in server.api.get(f"/models/{model.info['id']}").text)
        server.stop()
        assert "stopping" in refusal(waiting.result(), 503)[None]
        assert server.tracebacks == []
    with Server(data_dir=tmp_path, workers=1) as server:
        assert ok(server.api.post(f"{model.url}/evaluations", json={"dataset": "large"}))["rows"] == 6000
        failed = ok(server.api.get(f"{model.url}/evaluations/{orphan['id']}", params={"wait": 60}))
        assert (failed["status"], "was deleted" in failed["error"]) == ("failed", True)
