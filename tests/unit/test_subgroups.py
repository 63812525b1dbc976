"""The figures in subgroups, and the gaps between them."""

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.metrics import recall_score, roc_auc_score

from doubleloop.experiment.write_up import WriteUp
from support.views import of_columns, plot, refused, table, view_of


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"age": random.integers(30, 80, 400), "sex": random.choice(["f", "m", "m", None], 400)})
    frame["risk"] = special.expit(random.normal(size=400))
    return frame.assign(y=(random.uniform(size=400) < frame.risk).astype(int))


@pytest.fixture(scope="module")
def view(frame):
    return view_of(frame, of_columns(frame, "risk"), target="y")


def by_group(rows, metric):
    return {row["group"]: row for row in rows if row["metric"] == metric}


def test_each_figure_is_that_of_the_groups_rows_and_each_gap_is_from_the_largest(frame, view):
    rows = table(view, "subgroups", by="sex", threshold=0.4)
    women, men = frame[frame.sex == "f"], frame[frame.sex == "m"]
    expected = {
        "roc_auc": lambda group: roc_auc_score(group.y, group.risk),
        "observed_expected": lambda group: group.y.sum() / group.risk.sum(),
        "sensitivity": lambda group: recall_score(group.y, group.risk >= 0.4),
        "specificity": lambda group: recall_score(group.y, group.risk >= 0.4, pos_label=0),
    }
    for metric, of_group in expected.items():
        groups = by_group(rows, metric)
        assert (groups["f"]["reference"], groups["f"]["rows"], groups["f"]["cases"]) == ("m", len(women), women.y.sum())
        assert groups["f"]["value"] == pytest.approx(of_group(women))
        assert groups["f"]["gap"] == pytest.approx(of_group(women) - of_group(men))
        assert groups["f"]["gap_low"] < groups["f"]["gap"] < groups["f"]["gap_high"]
        assert (groups["m"]["gap"], groups["m"]["gap_low"]) == (0, None)
        assert groups[None]["rows"] == frame.sex.isna().sum()
    assert "sensitivity" not in {row["metric"] for row in table(view, "subgroups", by="sex")}
    assert {row["reference"] for row in table(view, "subgroups", by="sex", reference="f")} == {"f"}


def test_the_gap_of_two_rates_has_the_interval_of_newcombe_1998():
    risks = np.repeat([0.9, 0.1, 0.9, 0.1, 0.1], [56, 14, 48, 32, 10])
    frame = pd.DataFrame({"risk": risks, "g": np.repeat(["a", "b"], [70, 90]), "y": np.repeat([1, 0], [150, 10])})
    rows = table(view_of(frame, of_columns(frame, "risk"), target="y"), "subgroups", by="g", threshold=0.5)
    gap = by_group(rows, "sensitivity")["a"]
    assert [gap["gap"], gap["gap_low"], gap["gap_high"]] == pytest.approx([0.2, 0.0524, 0.3339], abs=5e-5)


def test_cut_points_are_closed_on_the_left_and_a_small_group_says_so(frame, view):
    groups = by_group(table(view, "subgroups", by="age", cuts="50, 78"), "roc_auc")
    sizes = [(frame.age < 50).sum(), frame.age.between(50, 77).sum(), (frame.age >= 78).sum()]
    assert [(name, row["rows"]) for name, row in groups.items()] == list(
        zip(["under 50", "50 to under 78", "78 and over"], sizes, strict=True)
    )
    assert [row["small"] for row in groups.values()] == [False, False, True]
    assert groups["78 and over"]["reason"].startswith(f"This group is small: {sizes[2]} rows.")


@pytest.mark.parametrize(
    ("options", "pointer", "words"),
    [
        ({}, "/by", "Name the column"),
        ({"by": "Sex"}, "/by", "'sex'"),
        ({"by": "age"}, "/cuts", "Give cut points"),
        ({"by": "sex", "cuts": "1"}, "/cuts", "only a number"),
        ({"by": "age", "cuts": "65,50"}, "/cuts", "rising"),
        ({"by": "age", "cuts": "50;nan"}, "/cuts", "rising numbers"),
        ({"by": "sex", "reference": "x"}, "/reference", "Unknown group"),
    ],
)
def test_a_division_that_cannot_be_made_is_refused(view, options, pointer, words):
    assert words in refused(table, view, "subgroups", **options)[pointer]


def test_the_experiments_own_subgroups_are_drawn_in_its_words(frame):
    view = view_of(frame, of_columns(frame, "risk"), target="y")
    words = {"names": {"sex": "Sex"}, "values": {"sex": {"f": "Women"}}}
    view.source.write_up_as(WriteUp(words=words, subgroups=["sex", {"by": "age", "cuts": [60]}]))
    assert {row["column"] for row in table(view, "subgroups")} == {"sex", "age"}
    assert all(label in plot(view, "subgroups").decode() for label in ("Sex: Women", "age: 60 and over"))
