"""Exports that join with the lab's own tables."""

import io

import pandas as pd
import pytest

from doubleloop.client import Client
from support.api import ok, refusal, warnings_of
from support.data import blobs, subjects

KNN = {"name": "m", "estimator": "knn", "grid": {"n_neighbors": [3, 5]}}
LOOPS = {"outer": {"folds": 2}, "inner": {"folds": 2}}


def as_text(response):
    return pd.read_csv(io.StringIO(response.text), dtype=str, keep_default_na=False)


@pytest.mark.parametrize("target", ["y", ["y", "z"]])
def test_predictions_and_long_splits_carry_the_identifiers_as_written(api, target):
    ids = ["1.10", "1.1", "1e3", *(f"{n:04}" for n in range(37))]
    frame = blobs(40).assign(z=lambda f: 1 * (f.x0 > f.x0.median()), id=ids, y=lambda f: f.y.where(f.index != 5))
    dataset = api.upload(frame, target=target, sample_id="id")
    assert (dataset["sample_id"], "columns_left_out" in warnings_of(dataset)) == ("id", False)
    experiment = api.run(datasets=[dataset["id"]], methods=[KNN], **LOOPS)
    assert all(ids[row["row"]] == row["sample_id"] for row in experiment.items("predictions", limit=7))
    long = experiment.items("splits", layout="long", limit=13)
    assert [(r["split"], r["fold"], r["role"], r["row"], r["sample_id"]) for r in long] == [
        (each["split"], each["fold"], role, row, ids[row])
        for each in experiment.items("splits")
        for role in ("train", "test")
        for row in each[role]
    ]
    for table in (experiment.get("predictions", format="csv"), experiment.get("splits", layout="long", format="csv")):
        cells = as_text(table)
        assert cells.sample_id.tolist() == [ids[int(row)] for row in cells.row]
        assert not cells.stack().str.match(r"[\[{]").any()


def test_repeated_and_empty_identifiers_are_refused(embedded):
    frame = blobs(20).assign(id=[f"S{n}" for n in range(20)])
    for wrong, words in (("S3", "repeats 'S3', in rows 3, 7 (lines 5, 9"), (None, "is empty in row 7 (line 9")):
        answer = embedded.try_upload(frame.replace({"id": {"S7": wrong}}), target="y", sample_id="id")
        assert words in refusal(answer)["/sample_id"]


def test_identifiers_still_show_their_subjects_and_may_be_the_origin(embedded):
    frame = subjects().assign(who=lambda f: f.who + "_" + (f.index % 10).astype(str))
    remedies = [each.get("remedy", {}) for each in embedded.upload(frame, target="y", sample_id="who")["warnings"]]
    (remedy,) = [each for each in remedies if each.get("origin") == "who"]
    assert embedded.upload(frame, target="y", sample_id="who", **remedy)["origins"] == 20


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::doubleloop.client.DoubleloopWarning")
@pytest.mark.parametrize("labels", [(3, 10), (0.5, 2.0), (False, True), ("1", "2"), ("ill", "well")])
def test_the_client_keeps_the_types_of_labels(embedded, labels, tmp_path):
    frame = blobs(40).assign(y=lambda f: f.y.map(dict(enumerate(labels))))
    with Client(str(embedded.base_url)) as client:
        dataset = client.upload(frame, f"typed {labels}", target="y", task="classification")
        experiment = client.submit({"datasets": [dataset["id"]], "methods": [KNN], **LOOPS}).wait()
        found, model = experiment.predictions(), experiment.fit("m").wait()
        assert (found.truth.tolist(), found.attrs) == (frame.y[found.row].tolist(), {"complete": True})
        assert found.predicted.dtype == model.predict(frame).predicted.dtype == frame.y.dtype
        assert set(map(type, experiment.predictions(as_text=True).truth)) == {str}
        frame.drop(columns="y").to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
        assert model.predict(tmp_path / "new.csv").equals(model.predict(frame))


def test_a_file_of_new_rows_is_predicted_and_not_stored(embedded):
    experiment = embedded.run(datasets=[embedded.upload(blobs(), target="y")["id"]], methods=[KNN], **LOOPS)
    model = embedded.post(f"{experiment.url}/models", json={"method": "m"}).headers["location"]
    ok(embedded.get(model, params={"wait": 60}))
    new, route = blobs(3, seed=1).drop(columns="y"), f"{model}/file-predictions"
    found = ok(embedded.try_upload(new.assign(who=["007", "7", "x"]), route=route, sample_id="who"))
    assert found["items"] == ok(embedded.post(f"{model}/predictions", json={"rows": new.to_dict("records")}))["items"]
    assert found["sample_ids"] == ["007", "7", "x"]
    assert "lacks: 'x1'" in refusal(embedded.try_upload(new.drop(columns="x1"), route=route))["/file"]
    assert "new rows" not in [each["name"] for each in embedded.items("/v1/datasets")]
