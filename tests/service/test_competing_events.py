"""Competing events and late entry, through the API."""

import numpy as np
import pandas as pd
import pytest

from doubleloop.portable.absolute_risk import risk_at
from support.api import refusal
from support.models import FinalModel, assert_bundle_reproduces
from support.needs import libraries, reference

TWO_FOLDS = {"outer": {"kind": "kfold", "folds": 2}}


@pytest.fixture
def mgus():
    libraries("scikit-survival")
    return pd.read_csv(reference("survival/mgus2.csv"))


def upload(api, frame, **roles):
    return api.upload(frame, target="outcome", time="months", positive="progression", horizon=120, **roles)["id"]


def test_the_incidence_of_progression_in_mgus2(embedded, mgus, tmp_path):
    experiment = embedded.run(
        datasets=[{"dataset": upload(embedded, mgus, competing="death")}],
        methods=[{"estimator": "cox"}, {"estimator": "dummy"}],
        metrics=["concordance", "concordance_ipcw", "roc_auc", "integrated_brier_score"],
        **TWO_FOLDS,
    )
    cox = FinalModel(experiment, "cox")
    risks = [item["predicted"] for item in cox.served(mgus)]
    assert [*risks[:3], np.mean(risks)] == pytest.approx([0.026655, 0.137292, 0.100294, 0.064535], abs=1e-6)
    assert risk_at(np.array([120]), cox.download(), mgus[:3])[:, 0] == pytest.approx(risks[:3])
    assert FinalModel(experiment, "dummy").served(mgus[:1])[0]["predicted"] == pytest.approx(0.063885, abs=1e-6)
    assert "cumulative incidence" in experiment.get("plots/kaplan-meier.svg").text
    assert_bundle_reproduces(experiment, tmp_path)


def test_what_cannot_honour_them_is_refused_or_left_out(embedded, mgus):
    dataset = upload(embedded, mgus.assign(start=mgus.months // 4), exclude="start")
    competing = {"dataset": dataset, "competing": "death"}
    late = {"dataset": dataset, "entry": "start"}
    for entry, estimator, metric, words in [
        (competing, "linear_svm", "concordance", "no cumulative incidence"),
        (late, "random_forest", "concordance", "late entry"),
        (late, "dummy", "roc_auc", "Use concordance"),
    ]:
        spec = {"datasets": [entry], "methods": [{"estimator": estimator}], "metrics": [metric], **TWO_FOLDS}
        assert words in str(refusal(embedded.post("/v1/experiments/validate", json=spec)))
    for entry, preset, lacking in [(competing, "standard", "linear_svm"), (late, "auto", "random_forest")]:
        methods = embedded.validate(datasets=[entry], methods=preset)["spec"]["methods"]
        assert lacking not in [method["estimator"] for method in methods]
