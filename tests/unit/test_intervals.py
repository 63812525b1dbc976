"""Intervals from the rows, where the splits give none."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit

from support.risks import ends, risks_at
from support.views import of_columns, of_prevalence, table, view_of


def wilson(right):
    return tuple(stats.binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson"))


def delong(frame):
    """From every pair of rows."""
    wins = (1 + np.sign(np.subtract.outer(*(frame.a[frame.y == side].to_numpy() for side in (1, 0))))) / 2
    auc, variance = wins.mean(), sum(wins.mean(axis=1 - n).var(ddof=1) / wins.shape[n] for n in (0, 1))
    return tuple(expit(logit(auc) + stats.norm.ppf([0.025, 0.975]) * variance**0.5 / (auc * (1 - auc))))


def one_split(rows, tested):
    return {"splits": [{"train": list(range(tested, rows)), "test": list(range(tested))}]}


@pytest.mark.parametrize(("outer", "rows", "tested"), [(one_split(200, 150), 200, 150), ("leave_one_out", 40, 40)])
def test_one_test_set_and_leave_one_out_get_intervals_from_their_rows(outer, rows, tested):
    frame, metrics = risks_at([rows]).drop(columns="clinic"), ["roc_auc", "accuracy", "recall", "brier_score"]
    outer = {"kind": outer} if isinstance(outer, str) else outer
    view = view_of(frame, of_columns(frame, "a"), target="y", positive="1", metrics=metrics, outer=outer)
    found = {row["metric"]: row for row in table(view, "summary")}
    test = frame[:tested]
    right, errors = (test.a >= 0.5) == test.y, (test.a - test.y) ** 2
    assert ends(found["roc_auc"]) == pytest.approx(delong(test))
    assert ends(found["accuracy"]) == pytest.approx(wilson(right))
    assert ends(found["recall"]) == pytest.approx(wilson(right[test.y == 1]))
    assert np.ptp(ends(found["brier_score"])) == pytest.approx(4 * stats.sem(errors), rel=0.1)
    assert [found[name]["ci_method"] for name in metrics] == ["delong", "wilson", "wilson", "bootstrap"]
    assert all("from the test rows" in row["reason"] for row in found.values())


def test_copies_of_a_patients_row_narrow_nothing():
    once = risks_at([1] * 120)
    widths = []
    for copies in (1, 6):
        frame = once.loc[once.index.repeat(copies)]
        outer, metrics = one_split(len(frame), 100 * copies), ["accuracy", "roc_auc"]
        view = view_of(frame, of_columns(frame, "a"), target="y", origin="clinic", metrics=metrics, outer=outer)
        rows = table(view, "summary")
        widths.append([np.ptp(ends(row)) for row in rows])
    assert [row["ci_method"] for row in rows] == ["bootstrap"] * 2
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


def test_repeats_of_the_same_splits_narrow_no_interval_from_rows():
    frame, metrics = risks_at([60] * 3), ["roc_auc", "accuracy", "precision", "log_loss"]
    models, roles = of_columns(frame, "a", "b"), {"target": "y", "origin": "clinic", "positive": "1"}
    once, often = (
        view_of(frame, models, **roles, metrics=metrics, outer={"kind": "kfold", "folds": 3, "repeats": n})
        for n in (1, 4)
    )
    asked = {"group-scores": {}, "heterogeneity": {}, "calibration": {}, "operating-point": {"threshold": 0.4}}
    for result, params in (asked | {"comparison": {"scope": "these_origins"}}).items():
        one, other = (
            [
                value
                for row in table(view, result, **params)
                for name, value in row.items()
                if name.endswith("_low") and not (name == "slope_within_low" and row["group"])
            ]
            for view in (once, often)
        )
        assert None not in one
        assert other == pytest.approx(one), result


@pytest.mark.parametrize("origin", [{}, {"origin": "clinic"}], ids=["rows", "clinics"])
def test_a_method_that_is_perfect_on_every_split_beats_the_dummy(origin):
    frame = risks_at([40] * 5).assign(y=np.arange(200) % 2, a=lambda f: 0.4 * f.a + 0.6 * f.y)
    frame = frame if origin else frame.drop(columns="clinic")
    models = of_columns(frame, "a") | {"dummy": of_prevalence(frame.y)}
    view = view_of(frame, models, target="y", **origin, metrics=["roc_auc", "accuracy", "balanced_accuracy"], outer={})
    for row in table(view, "comparison"):
        assert (row["difference"], row["winner"]) == (pytest.approx(0.5), "a")
        assert 0 < row["ci_low"] < 0.5 < row["ci_high"] and "not shown" not in row["verdict"]
    for row in table(view, "summary", method="a"):
        assert 0.9 < row["ci_low"] < row["ci_high"] == 1
