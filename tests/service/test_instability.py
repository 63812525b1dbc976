import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from doubleloop.resampling.bootstrap import bootstrap_sample
from support.api import refusal
from support.data import blobs, problem_of
from support.models import FinalModel

OUTER = {"kind": "kfold", "folds": 2, "repeats": 1}


def test_against_refits_by_hand(embedded):
    frame = blobs(origins=15)
    dataset = embedded.upload(frame, target="y", origin="clinic")["id"]
    methods = [{"name": "m", "estimator": "lda"}, {"name": "svm", "estimator": "svm"}]
    experiment = embedded.run(datasets=[dataset], methods=methods, outer=OUTER, seed=3)
    analysis = experiment.analyse("instability", resamples=20)
    results = pd.DataFrame(analysis.results())

    x = frame.filter(like="x")
    problem = problem_of(frame.y, np.unique(frame.clinic, return_inverse=True)[1])
    samples = [bootstrap_sample(problem, [3, item]) for item in range(1, 21)]
    for sample in samples:
        copies = pd.Series(np.bincount(sample, minlength=len(frame))).groupby(frame.clinic)
        assert (copies.nunique().max(), copies.first().sum()) == (1, 15)
    original, *refits = (
        LinearDiscriminantAnalysis().fit(x.iloc[rows], frame.y.iloc[rows]).predict_proba(x)[:, 1]
        for rows in (np.arange(len(frame)), *samples)
    )
    mape = np.abs(refits - original).mean(axis=0)
    expected = np.column_stack([original, *np.percentile(refits, [2.5, 97.5], axis=0), mape])
    np.testing.assert_allclose(results[["prediction", "low", "high", "mape"]], expected, atol=1e-6)
    assert f"moved by {mape.mean():.3f} on average" in analysis.info["verdict"]
    assert analysis.get("plot.png").content.startswith(b"\x89PNG")
    assert "gives no risks" in refusal(experiment.try_analysis("instability", "svm"))["/method"]
    assert "Unknown class" in refusal(experiment.try_analysis("instability", label="other"))["/label"]


def test_no_row_is_judged_by_its_own_copy(embedded):
    """One neighbour would then look good, and give risks near 0 and 1 on data that allow none."""
    random = np.random.RandomState(0)
    y = np.arange(200) % 2
    frame = pd.DataFrame({"x": random.normal(size=200) + 0.8 * y, "y": y})
    methods = [
        {"name": "tuned", "estimator": "knn", "grid": {"n_neighbors": [1, 60]}},
        {"name": "calibrated", "estimator": "knn", "params": {"n_neighbors": 1}, "calibration": "sigmoid"},
    ]
    dataset = embedded.upload(frame, target="y")["id"]
    experiment = embedded.run(datasets=[dataset], methods=methods, outer=OUTER, metrics=["roc_auc"])
    for method in ("calibrated", "tuned"):
        results = pd.DataFrame(experiment.analyse("instability", method, resamples=20).results())
        assert results.mape.mean() < 0.15, method
    of_model = [item["scores"]["1"] for item in FinalModel(experiment, "tuned").served(frame)]
    assert results.prediction.tolist() == pytest.approx(of_model)
