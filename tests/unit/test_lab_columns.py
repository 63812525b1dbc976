"""Columns as labs really fill them, each of a kind that could give a wrong number without a word."""

import decimal
import io
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from doubleloop.errors import Invalid
from support.data import blobs
from support.reading import Read, csv_of, excel_of, parquet_of


def column(cells, **options):
    """Read beside a measurement and a target."""
    frame = pd.DataFrame({"v": cells, "m": np.random.RandomState(0).normal(size=len(cells)).round(2)})
    return Read(csv_of(frame.assign(y=np.arange(len(cells)) % 2)), "y", **options)


def recordings(template, subjects=16, *, spread=3.0, one_label=True, site_spread=0.0, seed=0):
    random = np.random.RandomState(seed)
    own, sites = spread * random.normal(size=(subjects, 3)), site_spread * random.normal(size=(4, 3))
    rows = [
        {
            "file": template.format(site="ABCD"[s // 2 % 4], s=s + 1, v=v + 1, r=r + 1, y="ab"[s % 2]),
            **dict(zip("pqr", (own[s] + sites[s // 2 % 4] + random.normal(size=3)).round(3), strict=True)),
            "y": "ab"[s % 2 if one_label else r],
        }
        for s in range(subjects)
        for v in range(2)
        for r in range(2)
    ]
    return pd.DataFrame(rows).sample(frac=1, random_state=seed)


@pytest.mark.parametrize("one_label", [True, False])
@pytest.mark.parametrize(
    ("template", "separator", "parts"),
    [
        ("sub-{s:02}_ses-{v}_run-{r}_bold", "_", 1),
        ("TCGA-{site}-{s:04}-0{v}A-{r}1R", "-", 3),
        ("P{s}.V{v}.{r}", ".", 1),
        ("data/{site}/m{s}/day{v}/img{r}.png", "/", 3),
        ("Mouse {s} day {v} slice {r}", " ", 2),
        ("P{s:03}V{v}R{r}", "V", 1),
    ],
)
def test_the_subject_is_found_at_the_front_of_any_identifier(template, separator, parts, one_label):
    read = Read(csv_of(recordings(template, one_label=one_label, site_spread=1.0)), "y")
    assert read.remedies["undeclared_origin"] == {
        "origin": "file",
        "origin_separator": separator,
        "origin_parts": parts,
    }


def test_subjects_are_found_by_their_labels_alone_and_below_their_class():
    assert Read(csv_of(recordings("s{s}_{v}_{r}", spread=0)), "y").remedies["undeclared_origin"]["origin_parts"] == 1
    assert Read(csv_of(recordings("{y}_{s}_{v}_{r}")), "y").remedies["undeclared_origin"]["origin_parts"] == 2


@pytest.mark.parametrize("seed", range(10))
def test_a_shared_prefix_of_unrelated_rows_is_no_subject(seed):
    frame = blobs(seed=seed).assign(well=[f"plate{n // 10}_{n % 10}" for n in range(90)])
    assert "undeclared_origin" not in Read(csv_of(frame), "y").warnings


@pytest.mark.parametrize(
    "counter",
    [
        np.arange(60),
        np.arange(60)[::-1] + 1001,
        np.cumsum(np.random.RandomState(0).randint(1, 30, 60)),
        np.arange(60) * 1000,
        np.random.RandomState(0).permutation(60),
        np.where(np.arange(60) == 7, np.nan, np.arange(60)),
    ],
)
def test_a_counter_under_any_name_is_no_feature(counter):
    assert "v" not in (read := column(counter)).features
    assert "'v'" in read.warnings["columns_left_out"]
    assert "v" in column(counter, types={"v": "numeric"}).features


@pytest.mark.parametrize("high", [80, 500, 200_000])
def test_a_sorted_measurement_is_no_counter(high):
    values = np.random.RandomState(0).randint(18, high, 200)
    assert "v" in column(np.sort(values)).features
    assert "v" in column(values).features


@pytest.mark.parametrize(
    "cells", [["1", "2", "1,2", "3"], ["3,1", "2", "1"], ["1,2,4", "2", "3"], ["1;3", *"123123123"]]
)
def test_several_answers_are_categories(cells):
    read = column(cells * 10)
    assert (read.columns["v"], "several_answers" in read.warnings) == (cells * 10, True)


@pytest.mark.parametrize("seed", range(40))
def test_decimal_commas_are_still_numbers(seed):
    random = np.random.RandomState(seed)
    values = random.uniform(random.choice([0, 1, 10]), random.choice([2, 5, 9, 30]), random.choice([8, 20, 100])).round(
        1
    )
    for each in (values, (2 * values).round() / 2):
        content = "v;y\n" + "".join(f"{value:g};a\n".replace(".", ",") for value in each)
        assert Read(content).columns["v"] == each.tolist()


AGES = np.random.RandomState(0).randint(20, 81, 100).tolist()


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*AGES, -999], [-999]),
        ([*AGES, 999, 999, 888], [888, 999]),
        (AGES + [99] * 9, [99]),
        (AGES + [-1] * 4, [-1]),
        (AGES + [-200] * 4 + [9999], [-200, 9999]),
        ([age / 7 - 6 for age in AGES] + [-99.9] * 2, [-99.9]),
        ([age % 4 + 1 for age in AGES] + [9] * 5, [9]),
        ([*AGES, 99], None),
        ([age % 3 - 1 for age in AGES], None),
        ([age % 10 for age in AGES], None),
    ],
)
def test_numbers_that_stand_for_missing(values, codes):
    remedy = column(values).remedies.get("missing_codes")
    assert remedy == (codes and {"missing": {"v": codes}})
    cured = column(values, **remedy or {})
    assert (cured.columns["v"].count(None), cured.remedies.get("missing_codes")) == (
        sum(map(values.count, codes or ())),
        None,
    )


@pytest.mark.parametrize(
    ("censored", "expected"), [(None, [1.5, 90, 2, 80]), ("half", [0.75, 90, 1, 80]), ("missing", [None] * 4)]
)
def test_values_beyond_a_detection_limit(censored, expected):
    cells = ["<1.5", "> 90", "\u22642", ">=80", "3.25", "7", "12.5"]
    read = column(cells * 3, censored=censored)
    assert read.columns["v"][:7] == [*expected, 3.25, 7, 12.5]
    assert "12 values" in read.warnings["censored_values"]
    assert Read("v;y\n<0,5;a\n1,25;b\n2,5;a\n").columns["v"] == [0.5, 1.25, 2.5]


@pytest.mark.parametrize(
    "cells", [["<30", "30-50", ">50"], ["<5", ">5"], ["(1)", "(2)"], ["1-", "1", "2+", "2-"], ["10²", "10³"]]
)
def test_bands_codes_and_grades_are_not_numbers(cells):
    assert column(cells * 10).columns["v"] == cells * 10
    assert Read("x,y\n" + "1.5,1\n2.5,2\n3.5,>2\n" * 9, "y").types["y"] == "categorical"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["(4.50)", "1,200.25", "(1,000.5)"], [-4.5, 1200.25, -1000.5]),
        (["($4.50)", "$3.25", "-$2", "$(7.5)"], [-4.5, 3.25, -2, -7.5]),
        (["4.50-", "2.25", "\u20133.5"], [-4.5, 2.25, -3.5]),
        (["\uff11\uff12\uff0e\uff15", "\uff0d\uff13", "\u0664"], [12.5, -3, 4]),
    ],
)
def test_other_ways_to_write_numbers(cells, expected):
    assert column(cells).columns["v"] == expected


def test_a_target_of_one_class():
    assert "only 'a'" in Read(csv_of(blobs(rows=40, columns=3).assign(y="a")), "y").warnings["one_class"]


def test_columns_that_some_origins_lack():
    frame = blobs(rows=120, origins=4).assign(sex=lambda f: f.index % 2, size=lambda f: f.clinic.str[-1].astype(int))
    assert not Read(csv_of(frame), "y", "clinic").warnings
    frame = frame.assign(x0=(frame.x0 + 50).where(frame.clinic != "c01", 0), x1=frame.x1.where(frame.clinic != "c02"))
    read = Read(csv_of(frame), "y", "clinic")
    assert "'x0' is 0 in all 30 rows of 'c01'" in read.warnings["constant_in_origins"]
    assert (read.remedies["constant_in_origins"], read.remedies["missing_in_origins"]) == (
        {"missing": {"x0": [0]}},
        {"exclude": ["x1"]},
    )


def test_a_site_called_na():
    content = csv_of(
        blobs().assign(site=["NA", "EU", "AS"] * 30, x0=lambda f: f.x0.where(f.index % 2 == 0)), na_rep="NA"
    )
    with pytest.raises(Invalid, match="not_missing"):
        Read(content, "y", "site")
    assert Read(content, "y").remedies["maybe_not_missing"] == {"not_missing": ["NA"]}
    read = Read(content, "y", "site", not_missing=["NA"])
    assert (read.columns["site"][0], read.types["x0"], read.warnings) == ("NA", "numeric", {})


def test_an_empty_column_is_no_feature():
    assert Read(parquet_of(x=[1.5, 2, 3, 1], empty=pa.nulls(4, pa.string()))).features == ["x"]
    assert Read("x,empty\n1,\n2,NA\n", types={"empty": "categorical"}).features == ["x"]


def test_rows_that_are_equal_by_coincidence_are_no_copies():
    frame = pd.DataFrame(np.random.RandomState(0).randint(0, 3, (200, 4)), columns=list("abcy"))
    assert "duplicate_rows" not in Read(csv_of(frame), "y").warnings


def test_parquet_identifiers():
    ids = [10**30 + n // 2 for n in range(40)]
    read = Read(
        parquet_of(
            long=pa.array(map(decimal.Decimal, ids), pa.decimal128(38, 0)),
            key=pa.array([uuid.UUID(int=each).bytes for each in ids], pa.uuid()),
            price=pa.array([decimal.Decimal("1.25")] * 40),
        )
    )
    assert (read.columns["long"], read.columns["key"]) == (list(map(str, ids)), [str(uuid.UUID(int=n)) for n in ids])
    assert read.columns["price"] == [1.25] * 40


def test_a_missing_code_in_single_precision():
    frame = pd.DataFrame({"v": np.array([1.5, -99.9, 2.5, 3, -99.9], np.float32)})
    frame.to_stata(stata := io.BytesIO(), write_index=False)
    for content in (frame.to_parquet(), stata.getvalue()):
        assert Read(content, **Read(content).remedies["missing_codes"]).columns["v"] == [1.5, None, 2.5, 3, None]


def generated(header, line, rows=60):
    return f"{header}\n" + "".join(f"{line(n)},{['ctl', 'case'][n // 6 % 2]}\n" for n in range(rows))


@pytest.mark.parametrize("cells", [[1, 2, 3, "1,2", "2,3"], [1, 2, 4, "1,2", "3,4"], [1, 2, 3, 4, 5, "1,5", "2,5"]])
def test_several_answers_with_no_other_evidence(cells):
    frame = pd.DataFrame({"v": cells * 6})
    for content in (csv_of(frame.assign(y="a")), excel_of(frame.assign(x=0.25), index=False)):
        assert Read(content).types["v"] == "categorical"


@pytest.mark.parametrize(
    "name", [lambda s, v: f"P{s}_{v}".removesuffix("_1"), lambda s, v: f"{s}.{v}"], ids=["uneven", "numeric"]
)
def test_subjects_in_awkward_identifiers(name):
    read = Read(generated("sample_id,a,y", lambda n: f"{name(101 + n // 6, n % 6 + 1)},{n // 6 * 7 % 10}.{n % 7}"), "y")
    assert (read.features, read.remedies["undeclared_origin"]["origin_parts"]) == (["a", "y"], 1)


def test_what_only_resembles_a_mistake():
    read = Read(
        generated("spo2,nodes,weight_g,y", lambda n: f"{95 + n % 5},{['0', '1', '>1'][n % 3]},{2500 + n * 50}"), "y"
    )
    assert (read.warnings, read.types["nodes"], len(read.features)) == ({}, "categorical", 4)


def test_a_counter_that_starts_again_with_each_class():
    assert "v" not in column([*range(1, 21), *range(1, 41)]).features
