"""Results from a few arrays, with no database."""

from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import confusion_matrix, roc_auc_score

from doubleloop.errors import Invalid
from doubleloop.results import SECTIONS, TABLES, plots_of, tables_of
from doubleloop.results.draft import Draft
from doubleloop.results.rows import fields_of
from support.views import of_risks, table, view_of


@pytest.fixture(scope="module")
def patients():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": random.normal(size=240), "sex": random.choice(["f", "m"], 240), "clinic": list("abcd") * 60}
    )
    return frame.assign(y=(random.random(240) < expit(2 * frame.x)).astype(int), risk=expit(2 * frame.x))


@pytest.fixture(scope="module")
def view(patients):
    models = {"right": of_risks(patients.risk), "noise": of_risks(np.random.default_rng(1).random(240))}
    outer = {"kind": "kfold", "folds": 4}
    return view_of(patients, models, target="y", origin="clinic", outer=outer, metrics=["roc_auc", "accuracy"])


def test_tables_of_arrays_agree_with_scikit_learn(view, patients):
    by_sex = table(view, "group-scores", by="sex", method="right", metric="roc_auc")
    expected = {sex: roc_auc_score(rows.y, rows.risk) for sex, rows in patients.groupby("sex")}
    assert {row["group"]: row["pooled"] for row in by_sex} == pytest.approx(expected)
    (row,) = table(view, "confusion", method="right")
    assert row["matrix"] == confusion_matrix(patients.y, patients.risk >= 0.5).tolist()


def test_every_table_has_the_fields_that_it_declares_and_resumes_at_any_key(view):
    tables = tables_of(view)
    assert tables.keys() >= {"answer", "operating-point", "heterogeneity", "characteristics"}
    for name, rows in tables.items():
        keyed = list(rows.keyed(()))
        keys = [key for key, _ in keyed]
        assert keys == sorted(set(keys)), name
        assert all(row.keys() <= set(fields_of(TABLES[name].row_types[0])) for _, row in keyed), name
        for last in keys[:: len(keys) // 3 + 1]:
            assert [key for key, _ in rows.keyed(last) if key > last] == [key for key in keys if key > last], name


def test_the_report_is_written_from_arrays(view):
    draft = Draft(view, threshold=0.3)
    written = [chapter.id for chapter in draft.write(SECTIONS)]
    assert {"answer", "data", "methods", "scores", "comparison", "new-origin", "predictions", "risks"} <= set(written)
    assert "kaplan-meier" not in [plot.id for plot in plots_of(view)]


def test_a_view_never_changes_and_refuses_a_filter_that_names_nothing(view):
    with pytest.raises(FrozenInstanceError):
        view.filters = None
    for name in ("dataset", "method", "metric"):
        with pytest.raises(Invalid, match=f"Unknown {name}"):
            view.filtered(**{name: "none"})
