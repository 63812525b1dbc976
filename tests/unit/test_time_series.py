"""Splits in time, against TimeSeriesSplit; and the reading of their column."""

import numpy as np
import pytest
from sklearn.model_selection import TimeSeriesSplit

from doubleloop.data.table import Coded, Column, Table
from doubleloop.errors import Invalid
from doubleloop.resampling.plan import plan_inner, plan_outer
from doubleloop.resampling.spec import SplitSpec, fields_of, load
from doubleloop.resampling.times import read_times
from support.data import problem_of


def table_of(times):
    if isinstance(times[0], str):
        levels, codes = np.unique(times, return_inverse=True)
        kind, data = "date", Coded(codes, levels.tolist()).to_bytes()
    else:
        kind, data = "numeric", np.asarray(times, "<f8").tobytes()
    return Table(len(times), [Column("t", kind, 0, False, 0, len(data))], lambda *_: data)


def in_time(**fields):
    return SplitSpec(kind="time_series", column="t", **fields)


def values(rows, groups=None):
    return problem_of(np.linspace(0, 1, rows), groups, "regression")


def ranks(texts, order=None, first_year=None):
    return read_times(table_of(texts), "t", np.arange(len(texts)), order, first_year).codes.tolist()


@pytest.mark.parametrize("seed", range(60))
def test_distinct_times_give_time_series_split(seed):
    random = np.random.RandomState(seed)
    rows, folds, gap = random.randint(4, 60), random.randint(2, 8), random.randint(0, 6)
    window, times = [None, 1, 7][seed % 3], random.normal(size=rows)
    order, spec = np.argsort(times), in_time(folds=folds, gap=gap, window=window)
    try:
        expected = list(TimeSeriesSplit(folds, gap=gap, max_train_size=window).split(order))
    except ValueError:
        with pytest.raises(Invalid, match="distinct values"):
            plan_outer(values(rows), spec, 0, table_of(times))
    else:
        found = plan_outer(values(rows), spec, 0, table_of(times)).splits
        assert [(a.tolist(), b.tolist()) for a, b in found] == [
            (order[a].tolist(), order[b].tolist()) for a, b in expected
        ]


@pytest.mark.parametrize("seed", range(8))
def test_ties_stay_together_and_tested_origins_are_left_out(seed):
    random = np.random.RandomState(seed)
    times, groups = random.randint(0, 40, 400), random.randint(0, 300, 400)
    problem, table, distinct = values(400, groups), table_of(times), np.unique(times)
    plan = plan_outer(problem, in_time(gap=1, window=12), 0, table)
    expected = TimeSeriesSplit(5, gap=1, max_train_size=12).split(distinct)
    periods = load(plan.spec).periods(problem, table)
    for (train, test), (early, late), period in zip(plan.splits, expected, periods, strict=True):
        assert sorted(test) == np.flatnonzero(np.isin(times, distinct[late])).tolist()
        earlier, seen = np.isin(times, distinct[early]), np.isin(groups, groups[test])
        assert sorted(train) == np.flatnonzero(earlier & ~seen).tolist()
        assert period.left_out == (earlier & seen).sum()
    (notice,) = plan.notices
    assert f"{sum(period.left_out for period in periods)} in all" in notice.message


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, {"kind": "time_series", "column": "t", "folds": 5, "gap": 1, "window": 50}),
        ({"folds": 3}, {"kind": "time_series", "column": "t", "folds": 3, "gap": 1, "window": 50}),
        ({"kind": "time_series", "column": "t"}, {"kind": "time_series", "column": "t", "folds": 5, "gap": 0}),
        ({"kind": "kfold"}, {"kind": "kfold", "folds": 5, "repeats": 1, "stratify": False}),
    ],
)
def test_the_inner_default(given, expected):
    problem, table = values(200), table_of(np.arange(200))
    outer = plan_outer(problem, in_time(folds=2, gap=1, window=50, only=[1]), 0, table)
    inner = plan_inner(problem, outer, SplitSpec(**given), 0, table, tuned=True)
    assert fields_of(inner.spec) == expected
    assert [notice.code for notice in inner.notices] == ["inner_ignores_time"] * (expected["kind"] == "kfold")
    assert plan_inner(problem, outer, inner.spec, 0, table, tuned=True).spec == inner.spec


def test_early_rows_of_one_class():
    y, table = np.arange(120) % 2, table_of(np.arange(120))
    y[:3] = 0
    outer = plan_outer(problem_of(y), in_time(), 0, table)
    inner = plan_inner(problem_of(y), outer, None, 0, table, tuned=True)
    assert "inner_folds_reduced" not in [notice.code for notice in inner.notices]
    y[:6] = 0
    inner = plan_inner(problem_of(y), outer, None, 0, table, tuned=True)
    assert (inner.spec.folds, inner.notices[0].code) == (2, "inner_folds_reduced")
    y[:20] = 0
    with pytest.raises(Invalid, match=r"Split 0 would train on the class '0' alone.*fewer folds.*only"):
        plan_outer(problem_of(y), in_time(), 0, table)
    outer = plan_outer(problem_of(y), in_time(only=[3, 4]), 0, table)
    assert plan_inner(problem_of(y), outer, None, 0, table, tuned=True).fold_counts == [2, 2]


@pytest.mark.parametrize(
    "texts",
    [
        ["2020-12-31", "2021-01-02 09:00:00", "2021-01-02T10:00:00.5"],
        ["2021/1/9", "2021/1/10", "2021/10/1"],
        ["2021-03-01T12:00+05:00", "2021-03-01T08:00Z", "2021-03-01 04:00:00-0500"],
        ["1 Mar 2021 12:00 +0500", "1 Mar 2021 08:00 UTC", "1 Mar 2021 04:00-05:00"],
        ["31 December 2020", "Feb 1st, 2021", "03-Apr-2021", "04sep2021", "Sept. 5, 2021"],
        ["Dec 2020", "February 2021", "2021-04"],
        ["02/01/2021", "13/01/2021", "01/02/2021"],
        ["1/2/2021 12:30 AM", "1/2/2021 9:00 am", "1/2/2021 1:00 PM", "1/13/2021", "2/1/2021"],
        ["31.12.98", "31.01.99", "30.01.00"],
        ["9", "10", "100"],
    ],
)
def test_times_are_put_in_order(texts):
    assert ranks(texts) == list(range(len(texts)))


@pytest.mark.parametrize(
    ("texts", "field", "words"),
    [
        (["01/02/2021", "02/01/2021"], "date_order", "day-first or month-first"),
        (["01/02/2021", "01/03/2021"], "date_order", "day-first or month-first"),
        (["25/03/21", "24/03/22"], "date_order", "day-first or year-first"),
        (["25/03/65", "25/03/72"], "first_year", "century"),
        (["13/01/2021", "14/01/2021", "01/15/2021"], "column", "'01/15/2021' in row 2"),
        (["2021-01-01", "2021-02-30"], "column", "row 1"),
        (["2021-01-01", "today", "now"], "column", "rows 1, 2"),
        (["March", "April"], "column", "rows 0, 1"),
        (["2021-01-01 25:00", "1 Jan 2021"], "column", "row 0"),
        (["2021-01-01T10:00Z", "2021-01-01T11:00Z", "2021-01-01T09:00"], "column", "no time zone in row 2"),
        ([1, np.inf, np.nan], "column", "no time in rows 1, 2"),
    ],
)
def test_doubtful_times_are_refused(texts, field, words):
    with pytest.raises(Invalid, match=words) as refused:
        ranks(texts)
    assert refused.value.faults[0].path == (field,)


def test_the_answers_settle_it():
    assert ranks(["01/02/2021", "02/01/2021"], "day_first") == [1, 0]
    assert ranks(["01/02/2021", "02/01/2021"], "month_first") == [0, 1]
    assert ranks(["25/03/21", "24/03/22"], "year_first") == [1, 0]
    assert ranks(["25/03/65", "25/03/72", "25/03/05"], first_year=1965) == [0, 1, 2]
    assert ranks(["2021-03-01T09:00+01:00", "2021-03-01T08:00Z"]) == [0, 0]
