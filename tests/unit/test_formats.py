import datetime
import gzip
import io
import random
from itertools import zip_longest

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from sklearn import datasets

from doubleloop.errors import Invalid, TooLarge
from support.data import blobs
from support.marks import warnings_are_errors
from support.reading import Read

TABLE = {"dose": [1.234, None, -2e-7, 4.0], "count": [1, 2, 3, 4], "kind": ["a", "é b", None, "a"]}
ARFF = r"""% A comment
@RELATION demo
@attribute 'the dose' REAL
@attribute kind {'a, b', "it's", 3}
@attribute seen date "yyyy-MM-dd"
@attribute note string

@DATA
1.500, 'a, b', "2024-01-31", '100% \'so\'' % another
?	3	?	x
{0 2, 3 'y, z'}
{1 "it's", 2 2024-02-01}
"""


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def workbook(engine="openpyxl", **sheets):
    def write(buffer):
        with pd.ExcelWriter(buffer, engine=engine) as book:
            for name, rows in sheets.items():
                pd.DataFrame(dict(enumerate(zip_longest(*rows)))).to_excel(
                    book, sheet_name=name, header=False, index=False
                )

    return written(write)


FRAME = pd.DataFrame(TABLE)
FILES = {
    "xlsx": written(lambda buffer: FRAME.to_excel(buffer, startrow=2, startcol=1, engine="openpyxl")),
    "ods": written(lambda buffer: FRAME.to_excel(buffer, index=False, engine="odf")),
    "parquet": FRAME.set_axis([7, 3, 9, 1]).to_parquet(),
    "stata": written(lambda buffer: FRAME.to_stata(buffer, write_index=False, version=118)),
    "json": FRAME.to_json(orient="records", indent=1).encode(),
    "jsonl": FRAME.to_json(orient="records", lines=True).encode(),
}


@pytest.mark.parametrize("format", FILES)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_format_is_recognised_by_its_content(format, pack):
    read = Read(pack(FILES[format]))
    assert (read.read_as["format"], read.columns) == (format, TABLE)


def test_the_sheet_that_holds_the_table():
    table = [
        ["Title"],
        [],
        ["x", "when", "y"],
        *([n + 0.125, datetime.date(2024, 1, n + 1), "ab"[n % 2]] for n in range(9)),
    ]
    table[4][0] = "2,5"
    notes = [["Column", "Meaning"], ["x", "dose"], ["y", "outcome"]]
    read = Read(workbook(Notes=notes, Data=[*table, [], ["Source: the lab"]]), target="y")
    assert (read.read_as["sheet"], read.types["when"], len(read.columns["y"])) == ("Data", "date", 9)
    assert read.columns["x"][:3] == [0.125, 2.5, 2.125]
    with pytest.raises(Invalid, match="Name one in sheet"):
        Read(workbook(May=table, June=table), target="y")
    assert Read(workbook(May=table, June=notes), sheet="June").columns["Column"] == ["x", "y"]


def test_value_labels(tmp_path):
    frame = pd.DataFrame({"sex": [1, 2, 9], "pain": [0, 5, 99]})
    labels = {"sex": {1: "male", 2: "female"}, "pain": {99: "refused"}}
    pyreadstat.write_sav(frame, tmp_path / "a", variable_value_labels=labels, missing_ranges={"sex": [9]})
    read = Read((tmp_path / "a").read_bytes())
    assert read.columns == {"sex": ["male", "female", None], "pain": [0, 5, 99]}
    assert "99 = refused" in read.warnings["partly_labelled"]
    stata = written(lambda b: frame[:2].to_stata(b, write_index=False, value_labels={"sex": labels["sex"]}))
    assert Read(stata).columns["sex"] == ["male", "female"]


def test_arff():
    read = Read(ARFF)
    assert read.columns == {
        "the dose": [1.5, None, 2, 0],
        "kind": ["a, b", "3", "a, b", "it's"],
        "seen": ["2024-01-31", None, None, "2024-02-01"],
        "note": ["100% 'so'", "x", "y, z", None],
    }
    assert list(read.types.values())[:3] == ["numeric", "categorical", "date"]


def test_libsvm_and_nested_json():
    assert Read("+1 1:0.5 3:2\r-1 2:1 # note\r").columns == {
        "label": [1, -1],
        "col2": [0.5, 0],
        "col3": [0, 1],
        "col4": [2, 0],
    }
    nested = '{"count": 2, "rows": [{"a": {"b": 1}, "ok": true}, {"ok": false, "c": 2}]}'
    assert Read(nested).columns == {"a.b": [1, None], "ok": ["true", "false"], "c": [None, 2]}


@warnings_are_errors
@pytest.mark.parametrize(
    "sample",
    [
        ARFF.encode(),
        FILES["json"],
        FILES["jsonl"],
        b"1 1:0.5 3:2\n-1 2:1\n",
        b'T\n\n;a;b\n1;2,5;"x"\n2;?;y\n3;1.000,5;y\n',
        b'a  b\n1 "x y"\n2 z\n',
    ],
    ids=["arff", "json", "jsonl", "libsvm", "semicolons", "spaces"],
)
def test_damaged_text_is_read_or_cleanly_refused(sample):
    rng, refused = random.Random(0), 0
    pieces = [
        *(bytes([byte]) for byte in b"\0\n\r\t ,;'\"{}[]%@\\:?.-e9\xff\xc3"),
        b"inf",
        b"1e999",
        b"\xff\xfe",
        b"9" * 400,
    ]
    for _ in range(300):
        damaged = bytearray(sample)
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(len(damaged) + 1)
            damaged[start : start + rng.choice([0, 1, 1, 5, 999])] = rng.choice([b"", *pieces])
        try:
            assert Read(bytes(damaged)).columns
        except (Invalid, TooLarge):
            refused += 1
        except Exception as error:
            error.add_note(repr(bytes(damaged)))
            raise
    assert 0 < refused < 300


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes"])
def test_clean_data_draws_no_alarm(name):
    warnings = Read(getattr(datasets, f"load_{name}")(as_frame=True).frame.to_csv(index=False), "target").warnings
    assert set(warnings) <= {"duplicate_rows", "constant_columns"}


def test_few_rows_of_many_noise_columns_draw_no_alarm():
    frame = pd.DataFrame(np.random.RandomState(0).normal(size=(24, 9000))).add_prefix("g").assign(y=np.arange(24) < 3)
    assert "label_leak" not in Read(frame.to_csv(index=False), "y").warnings


@pytest.mark.parametrize(
    ("columns", "code", "words"),
    [
        ({"z": lambda f: f.y * 10 + f.x0}, "label_leak", "'z'"),
        ({"z": lambda f: np.array(list("acbd"))[f.y * 2 + f.index % 2]}, "label_leak", "'z'"),
        ({"z": lambda f: f.x0.where(f.y == 1)}, "label_leak", "'z'"),
        ({"y": lambda f: f.x0, "z": lambda f: np.exp(-f.x0)}, "label_leak", "'z'"),
        ({"patient_id": lambda f: f.index % 30}, "undeclared_origin", "'patient_id' has 30 values"),
        ({"z": 1}, "constant_columns", "'z'"),
        ({"z": lambda f: f.x0.where(f.index != 5, np.inf)}, "infinite_values", "z, row 5"),
        ({"y": lambda f: f.y.where(f.index > 1, 7)}, "tiny_classes", "7 (2)"),
        ({"y": lambda f: np.array(["no", "No", "yes"])[f.index % 3]}, "similar_labels", "No / no"),
    ],
)
def test_warnings(columns, code, words):
    assert code not in Read(blobs().to_csv(index=False), "y").warnings
    assert words in Read(blobs().assign(**columns).to_csv(index=False), "y").warnings[code]


def test_duplicates_matter_only_across_origins():
    frame = blobs(origins=9)
    frame = pd.concat([frame, frame[:3], frame[3:5].assign(clinic="C 01")]).to_csv(index=False)
    warnings = Read(frame, "y", "clinic").warnings
    assert warnings["duplicate_rows"].startswith(
        "2 rows repeat an earlier one of another origin, as row 93 (line 95 of the file) repeats row 3 "
    )
    assert "C 01 / c01" in warnings["similar_origins"]


def test_a_cell_merged_down_belongs_to_each_row():
    def write(buffer):
        pd.DataFrame({"g": list("aabb"), "n": [1, 2] * 2, "x": [1, 2, 3, 4]}).set_index(["g", "n"]).to_excel(
            buffer, engine="openpyxl"
        )

    assert Read(written(write)).columns["g"] == list("aabb")


def test_pandas_categories_of_numbers_stay_categories():
    read = Read(pd.DataFrame({"ward": pd.Categorical([3, 17, 3, None]), "age": [3, 17, 3, 5]}).to_parquet())
    assert (read.types, read.columns["ward"]) == ({"ward": "categorical", "age": "numeric"}, ["3", "17", "3", None])
