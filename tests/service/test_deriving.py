"""Datasets that are made from stored ones, against what pandas makes of the same tables."""

import io
import json
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from support.api import ok, refusal, warnings_of
from support.manuscripts import Manuscript
from support.studies import compare, derive, final_model, sheet_and_genes, table_of, try_derive, upload_sheet


def test_a_join_and_criteria_give_what_pandas_does_and_say_what_they_removed(api):
    sheet, genes = sheet_and_genes()
    sheet.loc[[7, 8], "age"] = np.nan
    genes = pd.concat([genes[~genes["sample"].isin(["S001", "S002", "S003"])], genes[:1].assign(sample="T1")])
    parent = upload_sheet(api, sheet)
    other = api.upload(genes, name=f"genes {parent['id']}")
    where = {"age": {"min": 18, "max": 80}, "clinic": {"not_in": ["west"]}}
    response = try_derive(api, parent, join={"dataset": other["name"], "on": "sample"}, where=where)
    assert response.status_code == 201
    derived = response.json()

    joined = sheet.merge(genes, on="sample")
    of_age = joined[joined.age.between(18, 80)]
    expected = of_age[of_age.clinic != "west"].reset_index(drop=True)
    assert_frame_equal(table_of(api, derived), expected, check_dtype=False)
    assert derived["content_hash"] == upload_sheet(api, expected)["content_hash"]
    assert derived["classes"] == expected.relapse.value_counts().to_dict()
    history = derived["derived_from"]
    assert (history["dataset"], history["rows_read"], history["request"]["where"]) == (parent["id"], 160, where)
    assert (history["steps"][0]["removed"], history["steps"][0]["other_unmatched"]) == (3, 1)
    assert "3 of the 160 rows" in warnings_of(derived)["unmatched_rows"]

    # It is whole without the datasets that it was made from.
    for each in (parent, other):
        assert api.delete(f"/v1/datasets/{each['id']}").status_code == 204
    experiment = compare(api, derived)
    removed = [3, len(joined) - len(of_age), len(of_age) - len(expected)]
    assert [(row["step"], row["rows"], row["rule"]) for row in experiment.items("flow")[:6]] == [
        ("read", 160, None),
        ("unmatched", removed[0], f"a match in \u201c{other['name']}\u201d"),
        ("ineligible", removed[1], "age from 18 to 80"),
        ("ineligible", removed[2], "clinic other than \u201cwest\u201d"),
        ("no_target", 0, None),
        ("used", len(expected), None),
    ]
    prose = Manuscript(experiment.get("report.docx").content).prose
    assert f"{removed[1]} were ineligible by the criterion of age from 18 to 80, 2 of them as it was unknown" in prose
    in_bundle = json.loads(zipfile.ZipFile(io.BytesIO(experiment.get("bundle.zip").content)).read("datasets.json"))
    assert in_bundle[derived["name"]]["derived_from"]["request"] == history["request"]
    assert experiment.items("predictions")[0]["sample_id"] in set(expected["sample"])


def test_the_same_request_again_gives_the_same_dataset_and_another_cannot_take_its_name(embedded):
    parent = upload_sheet(embedded)
    first = derive(embedded, parent, where="age >= 18")
    again = try_derive(embedded, parent, name=first["name"], where={"age": {"min": 18}})
    assert (again.status_code, again.json()["id"]) == (200, first["id"])
    assert "is taken" in refusal(try_derive(embedded, parent, name=first["name"], where="age >= 19"), 409)[None]
    second = derive(embedded, first, where="grade = high")["derived_from"]
    assert (second["rows_read"], len(second["steps"]), second["dataset"]) == (160, 2, first["id"])


VISITS = pd.DataFrame(
    {
        "n": [1, 2, 3, 4, 5, 6],
        "dose": [0.5, 1, np.nan, 2, 2, 3],
        "site": ["a", "b", "c", None, "a", "b"],
        "seen": [
            "2020-01-05 08:00",
            "2020-12-31 23:30",
            "2021-01-01 00:00",
            None,
            "2021-06-01 12:00",
            "2022-01-01 09:00",
        ],
        "typed": ["01/02/2020", "02/01/2020", "03/03/2020", "04/04/2020", "05/05/2021", "06/06/2021"],
    }
)


@pytest.fixture(scope="module")
def visits(embedded):
    return embedded.upload(VISITS)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ({"dose": {"min": 1, "max": 2}}, [2, 4, 5]),
        ({"dose": {"in": [0.5, "2.0"]}}, [1, 4, 5]),
        ({"dose": {"missing": True}}, [3]),
        ({"site": {"not_in": ["a"]}}, [2, 3, 4, 6]),
        ({"site": {"not_in": ["a"], "missing": False}}, [2, 3, 6]),
        ({"seen": {"max": "2020-12-31"}}, [1, 2]),
        ({"seen": {"min": "2021-01-01"}}, [3, 5, 6]),
        ({"typed": {"min": "2021-01-01"}}, [5, 6]),
        ({"typed": {"max": "2020-01-31", "date_order": "day_first"}}, [2]),
        ("dose >= 1; dose<=2; site is known", [2, 5]),
        ('site = a, "b"; seen \u2265 2021-01-01;', [5, 6]),
        ("site != a,b", [3, 4]),
    ],
)
def test_conditions(embedded, visits, where, kept):
    assert table_of(embedded, derive(embedded, visits, where=where)).n.tolist() == kept


@pytest.mark.parametrize(
    ("where", "pointer", "words"),
    [
        ({"dos": {"min": 1}}, "/where/dos", "Did you mean 'dose'"),
        ({"dose": {}}, "/where/dose", "asks nothing"),
        ({"dose": {"min": 9}}, "/where/dose", "None of the 6 rows"),
        ({"site": {"in": ["A"]}}, "/where/site", "which holds 'a', 'b', 'c'"),
        ({"site": {"min": 1}}, "/where/site/min", "no order"),
        ({"seen": {"min": 2021}}, "/where/seen/min", "holds dates"),
        ({"dose": {"max": "2021-01-01"}}, "/where/dose/max", "holds numbers"),
        ({"seen": {"min": "01/02/2021"}}, "/where/seen/min", "2021-03-25"),
        ({"typed": {"max": "2020-01-31"}}, "/where/typed/date_order", "several orders"),
        ("dose > 1", "/where", "write >="),
        ("adults", "/where", "age >= 18"),
        ("dose >= 1 and n <= 2", "/where", "Put a semicolon"),
        ("dose => 1", "/where", "not one condition"),
        ("dose >= 1; dose >= 2", "/where", "Keep one"),
    ],
)
def test_conditions_that_are_refused(embedded, visits, where, pointer, words):
    assert words in refusal(try_derive(embedded, visits, where=where))[pointer]


def test_a_value_that_no_row_has_is_warned_of(embedded, visits):
    derived = derive(embedded, visits, where={"site": {"not_in": ["A", "b"]}})
    assert warnings_of(derived)["value_not_found"] == "No row has 'A' in 'site', which holds 'a', 'b', 'c'."


def test_a_value_that_is_typed_in_two_ways_does_not_slip_through_unnoticed(embedded):
    derived = derive(embedded, embedded.upload(VISITS.assign(site=list("aAbbcc"))), where="site != a")
    assert "also holds 'A'" in warnings_of(derived)["values_nearly_match"]


def test_an_origin_that_is_cut_from_a_column_can_be_named(embedded):
    sheet, _ = sheet_and_genes(40)
    sheet["sample"] = sheet.clinic + "_" + sheet["sample"]
    parent = embedded.upload(sheet, target="relapse", origin="sample", origin_separator="_")
    assert set(table_of(embedded, derive(embedded, parent, where="sample != east")).clinic) == {
        "north",
        "south",
        "west",
    }


def test_identifiers_that_nearly_match_are_noticed_and_joined_only_when_asked(embedded):
    left = embedded.upload("id,a\nS1,1\ns2,2\nS 3,3\nS004,4\nS50,5\n,6\n", types='{"id": "text"}')
    right = embedded.upload("key,b\nS1,1\nS2,2\nS3,3\nS4,4\nS5,5\n", sample_id="key")
    join = {"dataset": right["id"], "on": "id"}
    strict = derive(embedded, left, join=join)
    assert strict["rows"] == 1
    assert "3 in all: 's2' and 'S2'; 'S 3' and 'S3'; 'S004' and 'S4'" in warnings_of(strict)["keys_nearly_match"]
    assert "1 without an identifier" in warnings_of(strict)["unmatched_rows"]
    loose = table_of(embedded, derive(embedded, left, join=join | {"ignore_spelling": True}))
    assert loose.to_dict("list") == {"id": ["S1", "s2", "S 3", "S004"], "a": [1, 2, 3, 4], "b": [1, 2, 3, 4]}


def test_joins_that_are_refused(embedded):
    padded = embedded.upload("id,a\n007,1\n008,2\n", sample_id="id")

    def refused(content, **join):
        other = embedded.upload(content)
        return refusal(try_derive(embedded, padded, join={"dataset": other["id"], "on": "id", **join}))

    assert "'007' and '7'" in refused("id,b\n7,1\n8,2\n")["/join/on"]
    assert "repeats '7', in rows 0, 2 (lines 2, 4 of the file)" in refused("id,b\n7,1\n8,2\n7,3\n")["/join/other_on"]
    assert "repeats" in refused("id,b\nx1,1\nX01,2\n", ignore_spelling=True)["/join/other_on"]
    assert "row_names=false" in refused(",b\nx,1\ny,2\n")["/join/other_on"]
    assert (
        "Unknown dataset" in refusal(try_derive(embedded, padded, join={"dataset": "no", "on": "id"}))["/join/dataset"]
    )


def test_a_matrix_with_samples_in_columns_takes_the_roles_of_its_sample_sheet(embedded):
    sheet, genes = sheet_and_genes(40)
    matrix = embedded.upload(genes.set_index("sample").T.rename_axis("gene").to_csv(), transpose=True)
    of_sheet = upload_sheet(embedded, sheet, exclude="grade")
    join = {"dataset": of_sheet["id"], "on": "gene"}
    derived = derive(embedded, matrix, join=join, exclude=["X7"])
    roles = [derived[role] for role in ("target", "origin", "sample_id", "exclude")]
    assert roles == ["relapse", "clinic", "gene", ["X7", "grade"]]
    assert_frame_equal(table_of(embedded, derived).rename(columns={"gene": "sample"}), genes.merge(sheet))
    wrong = refusal(try_derive(embedded, of_sheet, join={"dataset": matrix["id"], "on": "sample"}))
    assert "such as 'gene'" in wrong["/join/other_on"]


def test_nothing_of_the_other_table_that_was_no_feature_becomes_one(embedded):
    sheet, genes = sheet_and_genes(40)
    genes = genes.merge(sheet[["sample", "grade", "age", "relapse"]])
    genes = genes.assign(age=genes.age + 1, stage=genes.relapse).drop(columns="relapse")
    other = embedded.upload(genes, target="stage")
    derived = derive(embedded, upload_sheet(embedded, sheet), join={"dataset": other["id"], "on": "sample"})
    features = {column["name"] for column in derived["columns"] if column["feature"]} - set(derived["exclude"])
    assert features == {"clinic", "age", "grade", "relapse", *(f"X{gene}" for gene in range(8))}
    assert f"'age ({other['name']})'" in warnings_of(derived)["columns_differ"]


def test_a_missing_code_of_one_table_is_a_value_in_the_other_for_new_rows_too(embedded):
    sheet, genes = sheet_and_genes()
    parent = upload_sheet(embedded, sheet, missing='{"*": [3]}')
    derived = derive(embedded, parent, join={"dataset": embedded.upload(genes)["id"], "on": "sample"})
    model = final_model(compare(embedded, derived))
    row = {"age": 50, "grade": "low", **dict.fromkeys(genes.columns[1:], 0)}
    rows = [row | change for change in ({"X0": 3}, {"X0": None}, {"age": 3}, {"age": None})]
    risks = [item["scores"]["yes"] for item in ok(embedded.post(f"{model}/predictions", json={"rows": rows}))["items"]]
    assert risks[0] > risks[1]
    assert risks[2] == risks[3]


def test_roles_change_with_no_second_upload(embedded):
    parent = upload_sheet(embedded)
    derived = derive(embedded, parent, target="grade", origin=None)
    assert (derived["target"], derived["origin"], derived["exclude"]) == ("grade", None, ["clinic"])
    assert (derived["content_hash"], set(derived["classes"])) == (parent["content_hash"], {"low", "high"})
    assert "'relapse' is a feature" in warnings_of(derived)["target_as_feature"]
    assert "Did you mean 'grade'" in refusal(try_derive(embedded, parent, target="grad"))["/target"]


def test_a_measured_target_stays_one_among_few_rows(embedded):
    parent = upload_sheet(embedded, target="age")
    assert derive(embedded, parent, where="age <= 17")["task"] == parent["task"] == "regression"


def test_the_table_comes_as_it_was_read_in_every_format(api):
    content = "Exported\nid;dose;note\n1;0,5;=A1\n2;NA;b\n3;inf;\n"
    url = f"/v1/datasets/{api.upload(content)['id']}/table"
    expected = pd.DataFrame({"id": [1, 2, 3], "dose": [0.5, np.nan, np.inf], "note": ["=A1", "b", None]})
    assert api.items(url, limit=2) == [
        {"id": 1, "dose": 0.5, "note": "=A1"},
        {"id": 2, "dose": None, "note": "b"},
        {"id": 3, "dose": "inf", "note": None},
    ]
    assert api.get(url, params={"format": "csv"}).text.split() == ["id,dose,note", "1,0.5,'=A1", "2,,b", "3,inf,"]
    for format, read in (("parquet", pd.read_parquet), ("xlsx", partial(pd.read_excel, engine="openpyxl"))):
        frame = read(io.BytesIO(api.get(url, params={"format": format}).content))
        assert_frame_equal(frame, expected)


def test_a_name_that_ends_like_a_route_still_names_its_dataset(embedded):
    for ending in ("table", "tries"):
        dataset = embedded.upload(VISITS, name=f"visits/{ending}")
        assert ok(embedded.get(f"/v1/datasets/visits/{ending}"))["id"] == dataset["id"]
        assert embedded.get(f"/v1/datasets/visits/{ending}/{ending}").status_code == 200
