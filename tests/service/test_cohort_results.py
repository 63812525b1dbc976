"""Every result that needs only predictions works on an external cohort, and every job is controlled alike."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score, roc_auc_score

from doubleloop.results import PLOTS, TABLES
from support.api import Experiment, ok, refusal
from support.data import blobs


def cohort(seed):
    frame = blobs(240, seed=seed)
    return frame.assign(clinic=[f"c{seed}{number % 4}" for number in frame.index], sex=np.where(frame.x1 > 0, "f", "m"))


def evaluated(api, new):
    """The evaluation as something with tables, and its dataset."""
    trained = api.upload(cohort(0), target="y", origin="clinic")["id"]
    experiment = api.run(
        datasets=[trained], methods=[{"estimator": "lda"}], metrics=["roc_auc"], outer={"kind": "kfold", "folds": 2}
    )
    model = ok(api.post(f"{experiment.url}/models", json={"method": "lda"}))["id"]
    ok(api.get(f"/v1/models/{model}", params={"wait": 60}))
    dataset = api.upload(new, target="y", origin="clinic")["id"]
    evaluation = Experiment(api, "")
    evaluation.url = api.post(f"/v1/models/{model}/evaluations", json={"dataset": dataset}).headers["location"]
    return evaluation, dataset


def test_the_tables_and_plots_of_an_evaluation(api):
    new = cohort(1)
    new.loc[[0, 7], "y"] = None
    evaluation, dataset = evaluated(api, new)
    predictions = pd.DataFrame(evaluation.items("predictions")).set_index("row")
    scored = new.dropna().assign(risk=[scores["1"] for scores in predictions.scores])
    assert predictions.index.tolist() == scored.index.tolist()
    assert predictions.origin.tolist() == scored.clinic.tolist()

    (summary,), (score,) = evaluation.items("summary"), evaluation.info["scores"]
    assert (summary["mean"], summary["ci_low"]) == pytest.approx((score["value"], score["ci_low"]))
    for by in ("sex", "clinic"):
        expected = {group: roc_auc_score(rows.y, rows.risk) for group, rows in scored.groupby(by)}
        assert {row["group"]: row["pooled"] for row in evaluation.items("group-scores", by=by)} == pytest.approx(
            expected
        )
    (rates,) = evaluation.items("operating-point", threshold=0.3)
    assert rates["sensitivity"] == pytest.approx(recall_score(scored.y, scored.risk >= 0.3))
    assert evaluation.items("calibration")[0]["slope"] == pytest.approx(evaluation.info["calibration"]["slope"])

    page = evaluation.url.removeprefix("/v1")
    for table in TABLES.values():
        answer = evaluation.get(
            table.id, format="csv", **({"by": "sex"} if table.id == "subgroups" else table.usual_options)
        )
        assert answer.status_code == (200 if table.suits_cohorts else 404), table.id
        assert api.get(f"{page}/tables/{table.id}").status_code == answer.status_code
    assert all(
        PLOTS[kind].suits_cohorts and evaluation.get(f"plots/{kind}.svg").is_success for kind in ("forest", "origins")
    )
    assert b"sex = f" in evaluation.get("plots/roc.svg", by="sex").content

    # It outlasts its dataset, though not the columns of that.
    api.delete(f"/v1/datasets/{dataset}").raise_for_status()
    assert len(evaluation.items("group-scores")) == 4
    assert "was deleted" in refusal(evaluation.get("group-scores", by="sex"), 409)[None]


def test_models_and_evaluations_have_the_routes_of_every_job(embedded):
    evaluation, _ = evaluated(embedded, cohort(2))
    for url in (evaluation.url, f"/v1/models/{evaluation.info['model']}"):
        assert embedded.get(f"{url}/events").text.startswith("event: end")
        assert "nothing is left to cancel" in refusal(embedded.post(f"{url}/cancel"), 409)[None]
        assert "nothing is left to resume" in refusal(embedded.post(f"{url}/resume"), 409)[None]
        assert embedded.delete(url).status_code == 204
        refusal(embedded.get(url), 404)
