"""The report's one answer, its account of the data, and its checklist."""

import html
import io
import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

from support.api import ok, refusal
from support.data import blobs

METHODS = [{"estimator": "lda"}, {"estimator": "decision_tree"}, {"estimator": "knn"}, {"estimator": "dummy"}]


@pytest.fixture(scope="module")
def frame():
    frame = blobs(rows=240, origins=4).assign(ward=np.tile(["<b>", "east", None], 80))
    frame.loc[:29, "x0"] = np.nan
    return frame.assign(y=frame.y.map({0: "well", 1: "ill"}).mask(frame.index >= 233))


@pytest.fixture(scope="module")
def clinics(embedded, frame):
    dataset = embedded.upload(frame, name="wards", target="y", origin="clinic", positive="ill")
    return embedded.run(datasets=[dataset["id"]], methods=METHODS, metrics=["roc_auc", "log_loss", "accuracy"])


def section(page, title):
    return html.unescape(re.search(rf"<h2>{re.escape(title)}</h2>(.*?)(<h2>|</html>)", page, re.S)[1])


def test_the_report_and_the_page_open_with_one_answer_on_the_first_metric(clinics):
    (answer,) = clinics.items("answer")
    means = {row["method"]: row["mean"] for row in clinics.items("summary", metric="roc_auc")}
    assert (answer["metric"], answer["leader"]) == ("roc_auc", max(means, key=means.get))
    pages = {"Summary": clinics.get("report.html").text, "Answer": clinics.api.get(f"/experiments/{clinics.id}").text}
    for title, page in pages.items():
        assert re.search("<h2>(.*?)</h2>", page)[1] == title
        assert section(page, title).count('class="verdict') == 1
        assert answer["headline"].replace("rows", "observations") in section(page, title).replace(
            "rows", "observations"
        )
    losses = {row["method"]: row["mean"] for row in clinics.items("summary", metric="log_loss")}
    assert clinics.items("answer", metric="log_loss")[0]["leader"] == min(losses, key=losses.get)
    assert "all the methods" in refusal(clinics.get("answer", method="lda"))["/method"]


def test_a_winner_has_beaten_every_other_method(embedded):
    id = embedded.upload(blobs(rows=200), target="y")["id"]
    lda, twin, dummy = {"estimator": "lda"}, {"name": "twin", "estimator": "lda"}, {"estimator": "dummy"}
    for methods, winner in ([dummy, lda], "lda"), ([dummy, lda, twin], None), ([lda], None):
        (answer,) = embedded.run(datasets=[id], methods=methods).items("answer")
        assert (answer["leader"], answer["winner"]) == ("lda", winner)


def test_the_flow_accounts_for_every_row(embedded, clinics, frame):
    used = frame.dropna(subset="y")
    flow = {row["step"]: row for row in clinics.items("flow")}
    assert [flow[step]["rows"] for step in ("read", "no_target", "used", "tested")] == [240, 7, 233, 233]
    assert flow["used"]["classes"] == used.y.value_counts().to_dict()
    once = embedded.run(datasets=["wards"], methods=METHODS[:1], outer={"kind": "holdout", "repeats": 1})
    (split,) = once.items("splits", inner=False)
    flow = {row["step"]: row for row in once.items("flow")}
    assert (flow["only_trained"]["rows"], flow["tested"]["classes"]) == (len(split["train"]), split["test_classes"])
    assert "Trained on, but never tested" in section(once.get("supplement.html").text, "Data")


def test_characteristics_are_those_of_pandas(clinics, frame):
    used, found = frame.dropna(subset="y"), pd.DataFrame(clinics.items("characteristics", limit=7))
    x0 = found[(found.variable == "x0") & found.group.notna()].set_index("group")
    expected = used.groupby(used.clinic.astype(str)).x0
    assert x0.missing.to_dict() == (expected.size() - expected.count()).to_dict()
    for name, values in {"median": expected.median(), "q3": expected.quantile(0.75), "sd": expected.std()}.items():
        assert x0[name].to_dict() == pytest.approx(values.to_dict())
    ward = found[(found.variable == "ward") & found.group.isna()]
    assert dict(zip(ward.level, ward["count"], strict=True)) == used.ward.value_counts().to_dict()
    assert {row["group"] for row in clinics.items("characteristics", by="y")} == {None, "ill", "well"}


@pytest.mark.slow
def test_the_supplement_has_the_clinical_sections(clinics):
    page = clinics.get("supplement.html", threshold=0.3).text
    assert "ward = &lt;b&gt;" in page
    pooled = clinics.items("heterogeneity", method="lda", metric="roc_auc")[0]
    assert f"{pooled['estimate']:.3f}" in section(page, "Each site, and a new one")
    rates = clinics.items("operating-point", threshold=0.3, method="lda")[0]
    assert f"{rates['sensitivity']:.3f} ({rates['sensitivity_low']:.3f} to" in section(page, "Predicted risks")
    assert "They need a threshold" in clinics.api.get(f"/experiments/{clinics.id}").text
    rows = dict(re.findall(r"<tr><td>(.*?)</td><td>.*?</td><td>(.*?)</td>", section(page, "TRIPOD+AI checklist")))
    assert (rows["12d"], rows["12g"]) == ("Statistics", "Not applicable: there was no external validation.")


def test_the_bundle_has_the_clinical_tables(clinics):
    archive = zipfile.ZipFile(io.BytesIO(clinics.get("bundle.zip").content))
    for name in ("flow", "characteristics", "group-scores", "heterogeneity", "calibration", "decision-curve"):
        assert archive.read(f"results/{name}.csv") == clinics.get(name, format="csv").content


@pytest.mark.slow
def test_an_evaluation_enters_the_report_and_the_bundle(embedded, frame):
    trained, held = (
        embedded.upload(frame[(frame.clinic == frame.clinic[0]) == side], target="y", positive="ill")["id"]
        for side in (False, True)
    )
    experiment = embedded.run(datasets=[trained], methods=METHODS[:1], metrics=["roc_auc"])
    model = ok(embedded.post(f"{experiment.url}/models", json={"method": "lda"}))["id"]
    ok(embedded.get(f"/v1/models/{model}", params={"wait": 100}))
    before = experiment.get("supplement.html").headers["etag"]
    found = ok(embedded.post(f"/v1/models/{model}/evaluations", json={"dataset": held}))
    page = embedded.get(f"{experiment.url}/supplement.html", headers={"If-None-Match": before}).text
    assert f"{found['scores'][0]['value']:.3f} (" in section(page, "External validation")
    archive = zipfile.ZipFile(io.BytesIO(experiment.get("bundle.zip").content))
    assert json.loads(archive.read("evaluations.json")) == [found]
