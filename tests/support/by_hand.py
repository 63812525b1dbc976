"""Hold an experiment's cells against a library that is run by hand on the stored splits."""

import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

NUMBERS = ["x0", "x1", "x2"]
SMALL = {"outer": {"kind": "kfold", "folds": 2}, "inner": {"folds": 2}, "seed": 3, "reuse": False}


def upload_patients(api, frame, target="y", **roles):
    """With NUMBERS and the stage as features, and the clinic as the origin."""
    named = {target, roles.get("time"), roles.get("row_weight")}
    kept = [*NUMBERS, "stage", "clinic", *(name for name in frame if name in named)]
    return api.upload(frame[kept], target=target, origin="clinic", **roles)["id"]


def encoder(imputer=None, categories=None):
    return make_column_transformer(
        (SimpleImputer(strategy="median") if imputer is None else imputer, NUMBERS),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False) if categories is None else categories, ["stage"]),
    )


def assert_cells(experiment, method, frame, score, tolerance=1e-9):
    """`score` takes a candidate, the training rows and the test rows, and gives the first metric or all of them."""
    sides = {(each["split"], each["fold"]): each for each in experiment.items("splits")}

    def expected(params, split, fold=None):
        found = score(params, *(frame.iloc[sides[split, fold][side]] for side in ("train", "test")))
        return found if isinstance(found, list) else [found]

    inner, chosen = experiment.items("cv-scores", method=method), experiment.items("best-params", method=method)
    assert inner and chosen
    for cell in inner:
        assert cell["value"] == pytest.approx(expected(cell["params"], cell["split"], cell["fold"])[0], abs=tolerance)
    for cell in chosen:
        values = expected(cell["params"], cell["split"])
        found = experiment.values(method=method, split=cell["split"])[: len(values)]
        assert found == pytest.approx(values, abs=tolerance), method
