"""Tables that mislead, over HTTP: the right reading, and remedies that work."""

import json
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from support.api import ok, refusal, warnings_of
from support.data import blobs
from support.needs import reference
from support.servers import Server, environment


def mistake(name):
    return reference(f"mistakes/{name}").read_bytes()


def form_of(fields):
    return {name: json.dumps(value) if isinstance(value, dict) else value for name, value in fields.items()}


def cured(api, content, code, **fields):
    (remedy,) = (w["remedy"] for w in api.upload(content, **form_of(fields))["warnings"] if w["code"] == code)
    dataset = api.upload(content, **form_of(fields | remedy))
    assert code not in warnings_of(dataset)
    return dataset


def column_of(dataset, name):
    return next(column for column in dataset["columns"] if column["name"] == name)


def mean_of(api, dataset, estimator, metric="accuracy"):
    return api.run(datasets=[dataset["id"]], methods=[{"estimator": estimator}], metrics=[metric]).items("summary")[0][
        "mean"
    ]


def test_scans(api):
    content = mistake("scans.tsv")
    assert cured(api, content, "undeclared_origin", target="group")["origins"] == 16
    assert cured(api, content, "lone_origins", target="group", origin="scan")["origins"] == 16
    dataset = cured(api, content, "origins_too_fine", target="group", origin="scan", origin_separator="-")
    (split, *_) = api.run(datasets=[dataset["id"]], methods=[{"estimator": "dummy"}]).items("splits")
    assert all(len(name) == len("sub-01") for name in split["test_origins"])
    assert len({*split["train_origins"], *split["test_origins"]}) == dataset["origins"] == 16


def test_counter(embedded):
    dataset = embedded.upload(mistake("counter.csv"), target="group")
    assert not column_of(dataset, "X")["feature"]
    assert mean_of(embedded, dataset, "decision_tree") == pytest.approx(0.57, abs=0.05)


def test_cells_that_are_not_what_they_seem(embedded):
    assert column_of(embedded.upload(mistake("several-answers.csv"), target="ill"), "symptoms")["type"] == "categorical"
    assert column_of(cured(embedded, mistake("missing-code.csv"), "missing_codes", target="ill"), "age")["missing"] == 9
    assert embedded.upload(mistake("brackets.csv"), target="late")["preview"]["rows"][3][0] == -4.5


def test_detection_limit(embedded):
    dataset = embedded.upload(mistake("detection-limit.csv"), target="ill", censored="half")
    assert column_of(dataset, "crp") == {"name": "crp", "type": "numeric", "missing": 0, "feature": True}
    assert "censored_values" in warnings_of(dataset)
    experiment = embedded.run(
        datasets=[dataset["id"]], methods=[{"estimator": "logistic_regression"}], metrics=["roc_auc"]
    )
    assert experiment.items("summary")[0]["mean"] == 1

    url = embedded.post(f"{experiment.url}/models", json={"method": "logistic_regression"}).headers["location"]
    embedded.get(url, params={"wait": 60})
    written, plain = (
        ok(embedded.post(f"{url}/predictions", json={"rows": [{"crp": value} for value in values]}))
        for values in (["<1.85", "(2.5)", "\uff13", 4.25], [0.925, -2.5, 3, 4.25])
    )
    assert (written["items"], list(warnings_of(written))) == (plain["items"], ["censored_values"])


def test_three_headers(embedded):
    dataset = embedded.upload(mistake("three-headers.csv"), target="group")
    assert (dataset["classes"], list(warnings_of(dataset))) == ({"a": 30, "b": 30}, ["lines_skipped"])


def test_site_codes(api):
    dataset = cured(api, mistake("site-codes.csv"), "merged_spellings", target="group", origin="site")
    assert (dataset["origins"], dataset["read_as"]["types"]) == (4, {"site": "categorical"})
    groups = api.run(datasets=[dataset["id"]], methods=[{"estimator": "dummy"}]).items("group-scores")
    assert [item["group"] for item in groups] == ["007", "7", "12", "13"]


def test_codes_stay_apart_as_classes_and_when_cut(embedded):
    frame = blobs().assign(y=lambda f: f.y.map({0: "007", 1: "7"}))
    frame["scan"] = [f"{['007', '7', '8'][n % 3]}_{n}" for n in range(90)]
    dataset = embedded.upload(
        frame, target="y", types='{"y": "categorical"}', positive="007", origin="scan", origin_separator="_"
    )
    assert (dataset["classes"], dataset["positive"], dataset["origins"]) == ({"007": 45, "7": 45}, "007", 3)
    assert embedded.upload(blobs(), target="y", positive="00")["positive"] == "0"


def test_class_in_name(api):
    content = mistake("class-in-name.csv")
    dataset = cured(api, content, "tiny_classes", target="sample")
    assert (dataset["classes"], dataset["target_parts"]) == ({"normal": 10, "tumour": 20}, 1)
    entry = {"dataset": api.upload(content)["id"], "target": "sample", "target_separator": "."}
    predictions = api.run(datasets=[entry], methods=[{"estimator": "lda"}]).items("predictions")
    assert {item["truth"] for item in predictions} == {"normal", "tumour"}
    assert "target_separator" in refusal(api.try_upload(content, target="sample", target_parts=1))["/target_parts"]


def test_the_clinics_lack_columns(embedded):
    content = reference("origins/heart-clinics.csv").read_bytes()
    warnings = warnings_of(embedded.upload(content, target="disease", origin="clinic"))
    assert "'chol' is 0 in all 123 rows of 'switzerland'" in warnings["constant_in_origins"]
    assert "'ca'" in warnings["missing_in_origins"]


def untidy():
    frame = blobs(origins=6).assign(n=np.arange(90), same=1, gap=np.nan, later=lambda f: f.y + f.x0 / 99)
    frame = frame.assign(x0=frame.x0.where(frame.index > 3, -999), x1=frame.x1.where(frame.index > 1, "oops"))
    return ("Title\n" + frame.assign(x2=frame.x2.where(frame.index > 0, np.inf), word="é").to_csv(index=False)).encode(
        "cp1252"
    )


def test_every_remedy_cures_its_warning_and_keeps_what_was_given(embedded):
    fields = {"target": "y", "missing": {"x3": [0]}, "exclude": ["x3"]}
    warnings = embedded.upload(untidy(), **form_of(fields))["warnings"]
    assert len(warnings) >= 10
    for warning in warnings:
        again = embedded.upload(untidy(), **form_of(fields | warning["remedy"]))
        assert warning["message"] not in [each["message"] for each in again["warnings"]]
        assert ("x3" in again["exclude"], again["read_as"]["missing"]["x3"]) == (True, ["0"])


@pytest.mark.slow
def test_the_command_line_prints_flags_that_work(embedded, tmp_path):
    (file := tmp_path / "untidy.csv").write_bytes(untidy())

    def upload(*flags):
        command = [
            sys.executable,
            "-m",
            "doubleloop",
            "upload",
            file,
            "--target",
            "y",
            "--server",
            str(embedded.base_url),
        ]
        return subprocess.run([*command, *flags], env=environment(), capture_output=True, text=True, check=True).stderr

    remedies = [line.partition("Remedy: ")[2] for line in upload("--name", "untidy").splitlines() if "Remedy" in line]
    chosen = [flag for remedy in remedies if "-999" in remedy or "--origin" in remedy for flag in shlex.split(remedy)]
    printed = upload("--name", "tidier", *chosen)
    assert (len(chosen), "look like codes" in printed, "--origin" in printed) == (4, False, False)


@pytest.mark.slow
def test_a_stored_dataset_keeps_its_reading_and_the_same_upload_says_so(tmp_path):
    frame = blobs().assign(X=np.arange(90), site=["007", "7", "8"] * 30)
    fields = {"name": "old", "target": "y", "origin": "site", "types": '{"site": "categorical"}'}
    with Server(data_dir=tmp_path, workers=1) as server:
        server.api.upload(frame, **fields)
        with closing(sqlite3.connect(tmp_path / "doubleloop.db")) as database, database:
            # As release 0.1.0 stored it.
            description = "json_set(json_remove(description, '$.lines', '$.keeps_spellings'), '$.origins', 2)"
            database.execute(
                f"UPDATE datasets SET description = {description}, columns = json_set(columns, '$[5][3]', json('true'))"
            )
        again = server.api.try_upload(frame, **fields)
        assert (again.status_code, again.json()["origins"], column_of(again.json(), "X")["feature"]) == (200, 2, True)
        assert "origins and column 'X'" in warnings_of(again.json())["read_differently"]
        assert len(server.api.run(datasets=["old"], methods=[{"estimator": "dummy"}]).items("group-scores")) == 2


def test_a_feature_that_a_fit_skips_is_named(embedded):
    frame = blobs(origins=3).assign(word=["a", "b"] * 45, rare=lambda f: f.x0.where(f.clinic == "c01"))
    dataset = embedded.upload(frame, target="y", origin="clinic")
    for shortcuts in (True, False):
        info = embedded.run(datasets=[dataset["id"]], methods=[{"estimator": "lda"}], shortcuts=shortcuts).info
        assert "in 1 cells: The column 'rare' has no value" in warnings_of(info)["fit_warning"]


def test_a_repeated_key_in_an_upload_field(embedded):
    assert "twice" in refusal(embedded.try_upload(blobs(), missing='{"x0": [1], "x0": [2]}'))["/missing"]
