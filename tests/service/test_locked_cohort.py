"""A locked cohort trains nothing, shows no outcomes, and has each look at it recorded."""

import io
import re
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score

from support.api import ok, refusal, warnings_of
from support.data import blobs
from support.manuscripts import Manuscript
from support.studies import (
    compare,
    evaluate,
    final_model,
    hold_back,
    sheet_and_genes,
    table_of,
    tries_on,
    try_derive,
    upload_sheet,
)
from support.walking import Study, calls_about, set_up_study


def test_a_clinic_is_locked_evaluated_once_and_reported(api):
    sheet, genes = sheet_and_genes()
    sheet = sheet.merge(genes).drop(columns="grade")
    development, locked = hold_back(api, upload_sheet(api, sheet), where={"clinic": {"in": ["west"]}})
    assert (development["rows"], locked["rows"], locked["locked"], locked["warnings"]) == (120, 40, True, [])
    experiment = compare(api, development)
    model = final_model(experiment)
    evaluation = evaluate(api, model, locked)

    x, y, is_locked = sheet.drop(columns=["sample", "clinic", "relapse"]), sheet.relapse, sheet.clinic == "west"
    scores = LinearDiscriminantAnalysis().fit(x[~is_locked], y[~is_locked]).decision_function(x[is_locked])
    assert evaluation["scores"][0]["value"] == pytest.approx(roc_auc_score(y[is_locked], scores))
    assert "seen_before" not in warnings_of(evaluation)
    assert "On 40 held-back rows" in experiment.items("answer")[0]["headline"]
    for path in (experiment.url, model):
        manuscript = Manuscript(api.get(f"{path}/report.docx").content)
        assert "Of 160 observations, 40 were held back for validation (clinic \u201cwest\u201d)." in manuscript.prose
        assert (
            "held back from the same data (clinic \u201cwest\u201d), and locked. The software has recorded no other"
            in manuscript.prose
        )
        assert "Validation on held-back data" in manuscript.headings
        assert "on an independent cohort" not in manuscript.prose
        manuscript.assert_fit_for_a_journal()

    # The look outlasts its evaluation, and the next model's is the second.
    assert api.delete(experiment.url).status_code == 204
    (look,) = tries_on(api, locked)
    assert (look["id"], look["deleted"], look["score"]) == (evaluation["id"], True, evaluation["scores"][0]["value"])
    second = compare(api, development, "naive_bayes")
    evaluate(api, final_model(second), locked)
    assert "one of 2 tries there" in second.items("answer")[0]["headline"]
    evaluate(api, final_model(compare(api, development)), locked)
    assert [each["runs"] for each in tries_on(api, locked)] == [2, 1]


def test_a_share_is_stratified_and_keeps_origins_whole(embedded):
    sheet, _ = sheet_and_genes(200)
    sheet["relapse"] = ["yes"] * 40 + ["no"] * 160
    sheet["patient"] = [f"p{row // 4}" for row in range(200)]
    parent = upload_sheet(embedded, sheet, origin="patient")
    parts = [table_of(embedded, hold_back(embedded, parent, fraction=0.2, seed=seed)[0]) for seed in (0, 0, 1)]
    for part in parts:
        assert part.relapse.value_counts().to_dict() == {"no": 128, "yes": 32}
        assert set(part.patient.value_counts()) == {4}
    assert parts[0].equals(parts[1])
    assert not parts[0].equals(parts[2])
    assert "'p0'" in warnings_of(hold_back(embedded, parent, where="clinic = west")[1])["origins_divided"]


def test_rows_that_were_seen_through_the_parent_are_said_to_be(embedded):
    parent = upload_sheet(embedded)
    before = compare(embedded, parent)
    embedded.delete(before.url)
    development, locked = hold_back(embedded, parent, where="clinic = west")
    assert before.id in warnings_of(locked)["seen_before"]
    assert locked["name"] in warnings_of(compare(embedded, parent, seed=1).info)["holds_locked_rows"]
    experiment = compare(embedded, development)
    assert "holds_locked_rows" not in warnings_of(experiment.info)
    model = final_model(experiment)
    assert "2 experiments have already seen" in warnings_of(evaluate(embedded, model, locked))["seen_before"]
    prose = Manuscript(embedded.get(f"{model}/report.docx").content).prose
    assert "had been analysed before" in prose
    assert "No final model has been validated on an independent cohort." in prose


def test_it_trains_nothing(embedded):
    parent = upload_sheet(embedded)
    development, locked = hold_back(embedded, parent, fraction=0.25)
    model = final_model(compare(embedded, development))
    spec = {"name": "e", "datasets": [{"dataset": locked["name"]}], "methods": "auto"}
    refusals = [
        refusal(embedded.post("/v1/experiments", json=spec))["/datasets/0/dataset"],
        refusal(embedded.post(f"{model}/updates", json={"dataset": locked["id"]}))["/dataset"],
        refusal(try_derive(embedded, parent, join={"dataset": locked["id"], "on": "sample"}))["/join/dataset"],
        refusal(try_derive(embedded, locked, target="grade"), 409)[None],
        refusal(try_derive(embedded, locked, "hold-back", fraction=0.5), 409)[None],
    ]
    assert all("is a locked cohort" in each for each in refusals)


@pytest.mark.parametrize(
    ("fields", "pointer", "words"),
    [
        ({}, "", "either where or fraction"),
        ({"where": "age >= 0", "fraction": 0.2}, "", "either where or fraction"),
        ({"where": "age >= 0"}, "/where", "Every row"),
        ({"where": "clinic = West"}, "/where", "which holds 'east'"),
        ({"where": {"relapse": {"in": ["yes"]}}}, "/where/relapse", "is the outcome"),
    ],
)
def test_holding_back_that_is_refused_stores_nothing(embedded, fields, pointer, words):
    parent = upload_sheet(embedded)
    assert words in refusal(try_derive(embedded, parent, "hold-back", name=parent["id"], **fields))[pointer]
    assert embedded.get(f"/v1/datasets/{parent['id']}-locked").status_code == 404


def test_the_same_request_again_restores_a_part_that_is_gone(embedded):
    parent = upload_sheet(embedded)
    request = {"name": parent["id"], "fraction": 0.25}
    development, locked = hold_back(embedded, parent, **request)
    assert try_derive(embedded, parent, "hold-back", **request).status_code == 200
    embedded.delete(f"/v1/datasets/{development['id']}")
    again = ok(try_derive(embedded, parent, "hold-back", **request))
    assert (again["locked"]["id"], again["development"]["content_hash"]) == (locked["id"], development["content_hash"])


def locked_blobs(api, shuffled):
    """The two parts of a table that is then deleted. With `shuffled`, the locked rows have each other's outcomes."""
    frame = blobs(rows=120, seed=27).assign(
        sample=[f"hidden{row}" if row >= 80 else f"open{row}" for row in range(120)]
    )
    frame = frame.assign(wave=(frame.index >= 80) * 1, patient=frame["sample"] + "p")
    if shuffled:
        frame.loc[80:, "y"] = np.sort(frame.y[80:]) * (frame.index[80:] > 110)
    parent = api.upload(frame, target="y", sample_id="sample", origin="patient", exclude="wave")
    parts = hold_back(api, parent, where="wave = 1")
    assert api.delete(f"/v1/datasets/{parent['id']}").status_code == 204
    return parent, *parts


@pytest.mark.slow
def test_no_route_or_page_tells_the_outcomes_before_a_look(api):
    """Two cohorts that differ only in their outcomes get the same answers."""

    def answers(shuffled):
        parent, development, locked = locked_blobs(api, shuffled)
        study = Study(*[locked["id"], locked["name"]] * 2, "ex_0", "none", "an_0", "mo_0", "ev_0")
        calls = [call for call in calls_about(api, study, every_result=False) if call.method != "DELETE"]
        told = []
        for call in (call for call in calls if call.mentions(locked["id"]) and call.path != call.route):
            text = call.send(api).text
            for each in (locked, development, parent):
                text = text.replace(each["name"], "name").replace(each["name"][:12], "name")
            told.append(re.sub(r"[0-9a-f]{16,}|\d{4}-\d\d-\d\d[T ][\d:.]+", "", text))
        return told

    told = answers(shuffled=False)
    assert len(told) > 10
    assert told == answers(shuffled=True)
    assert not any("hidden8" in text for text in told)


@pytest.mark.slow
def test_no_route_or_page_shows_a_rows_outcome_after_a_look(embedded):
    api = embedded
    _, development, locked = locked_blobs(api, shuffled=False)
    study = set_up_study(api, development, locked, "locked walk")
    evaluation = f"/v1/models/{study.model}/evaluations/{study.evaluation}"
    calls = [call for call in calls_about(api, study) if call.method == "GET" and call.path != call.route]
    of_cohort = [call for call in calls if call.mentions(study.evaluation) or call.mentions(study.cohort)]
    calls += [replace(call, options={"params": {"by": by}}) for call in of_cohort for by in ("sample", "patient", "x0")]
    answered = set()
    for call in calls:
        response = call.send(api)
        assert response.status_code < 500, call
        assert re.search(rb"hidden\d", unpacked(response.content)) is None, call
        if (
            call.path.startswith(f"{evaluation}/")
            and response.is_success
            and "json" in response.headers["content-type"]
        ):
            items = response.json()["items"]
            assert all(item.get("rows", 5) >= 5 and not item.keys() & {"truth", "row"} for item in items), call
            answered.add(call.path.removeprefix(evaluation))
    assert answered >= {"/summary", "/calibration", "/confusion", "/subgroups"}


def unpacked(content):
    """A bundle and a Word file are zip archives."""
    if not content.startswith(b"PK"):
        return content
    archive = zipfile.ZipFile(io.BytesIO(content))
    return b"".join(unpacked(archive.read(name)) for name in archive.namelist())
