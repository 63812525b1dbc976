import gzip
import secrets

import pytest

from support.api import ok, refusal, warnings_of
from support.data import blobs
from support.servers import Server

CSV = "age,colour,y\n31,red,1\n?,blue,1.0\n45,,+1\nNA,red,-1\n52,red,-1\n"


def test_upload_describes_the_table(api):
    response = api.try_upload(CSV, target="y")
    dataset = response.json()
    assert response.status_code == 201
    assert [(c["name"], c["type"], c["missing"]) for c in dataset["columns"]] == [
        ("age", "numeric", 2),
        ("colour", "categorical", 1),
        ("y", "numeric", 0),
    ]
    assert (dataset["rows"], dataset["classes"], dataset["positive"]) == (5, {"-1": 2, "1": 3}, "1")
    assert ok(api.get(response.headers["location"])) == ok(api.get(f"/v1/datasets/{dataset['name']}")) == dataset


@pytest.mark.slow
def test_gzipped_file_without_a_header(api):
    name = secrets.token_hex(4)
    dataset = api.upload(gzip.compress(CSV.partition("\n")[2].encode()), f"{name}.csv.gz", target="col3")
    assert (dataset["name"], dataset["rows"], dataset["read_as"]["header"]) == (name, 5, False)
    assert [column["name"] for column in dataset["columns"]] == ["col1", "col2", "col3"]


def test_a_dataset_never_changes(api):
    name = f"a/b ü {secrets.token_hex(4)}"
    first = api.upload(CSV, name=name, target="y")
    again = api.try_upload(CSV, name=name, target="y")
    assert (again.status_code, again.json()) == (200, first)
    assert "never changes" in refusal(api.try_upload(CSV, name=name, target="colour"), 409)[None]
    refusal(api.try_upload(CSV + "1,red,1\n", name=name, target="y"), 409)
    assert ok(api.get(f"/v1/datasets/{name}"))["id"] == first["id"]


def test_a_name_may_look_like_a_route(embedded):
    ids = [embedded.upload(blobs(), name=name)["id"] for name in ("heart", "heart/profile")]
    assert ok(embedded.get("/v1/datasets/heart%2Fprofile"))["id"] == ids[1]
    assert embedded.items("/v1/datasets/heart%2Fprofile/profile") == embedded.items("/v1/datasets/heart/profile")


def test_preview_stores_nothing(api):
    preview = api.upload(CSV, route="/v1/datasets/preview", target="y")
    assert preview["classes"] == {"-1": 2, "1": 3}
    refusal(api.get(f"/v1/datasets/{preview['name']}"), 404)


def test_paging_lists_each_dataset_once(api):
    ids = [api.upload(CSV)["id"] for _ in range(3)]
    listed = [dataset["id"] for dataset in api.items("/v1/datasets", limit=2)]
    assert listed[-3:] == ids
    assert len(set(listed)) == len(listed)


def test_a_dataset_in_use_cannot_be_deleted(api):
    id = api.upload(blobs(), target="y")["id"]
    experiment = api.run(datasets=[id], methods=[{"estimator": "dummy"}])
    assert experiment.id in refusal(api.delete(f"/v1/datasets/{id}"), 409)[None]
    assert api.delete(experiment.url).status_code == api.delete(f"/v1/datasets/{id}").status_code == 204
    refusal(api.get(experiment.url), 404)
    refusal(api.get(f"/v1/datasets/{id}"), 404)


@pytest.mark.parametrize(
    ("content", "fields", "pointer", "words"),
    [
        (CSV, {"target": "colur"}, "/target", "Did you mean 'colour'"),
        (CSV, {"traget": "y"}, "/traget", "Did you mean 'target'"),
        (CSV, {"exclude": ["age", "nope"]}, "/exclude/1", "Unknown column"),
        (CSV, {"target": "y", "origin": "colour"}, "/origin", "no 'colour': row 2 (line 4 of the file)"),
        (CSV, {"target": "y", "positive": "2"}, "/positive", "Unknown class"),
        (CSV, {"name": "a\0b"}, "/name", "Control characters"),
        ("", {}, "/file", "empty"),
        ("a,b\n", {}, "/file", "no data rows"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", {}, "/file", "Line 3"),
        (gzip.compress(CSV.encode(), mtime=0)[:-9], {}, "/file", "cut short"),
    ],
)
def test_bad_uploads(embedded, content, fields, pointer, words):
    assert words in refusal(embedded.try_upload(content, **fields))[pointer]


@pytest.mark.parametrize("path", ["/v1/nothing", "/v1/datasets/%00", "/v1/experiments/%00", "/v1/experiments/x/scores"])
def test_unknown_things_are_problems(api, path):
    assert refusal(api.get(path), 404)[None]


def test_preview_and_profile(api):
    dataset = api.upload(CSV, target="y", types='{"y": "categorical"}', missing='{"age": [52]}')
    assert dataset["preview"]["rows"][:2] == [[31, "red", "1"], [None, "blue", "1.0"]]
    age, colour, _ = profile = api.items(f"/v1/datasets/{dataset['id']}/profile", limit=2)
    assert profile == dataset["profile"]
    assert [age[name] for name in ("missing", "distinct", "min", "median", "max")] == [3, 2, 31, 38, 45]
    assert colour["commonest"] == [{"value": "red", "count": 3}, {"value": "blue", "count": 1}]


def test_validation_warns_for_the_roles_of_the_experiment(embedded):
    frame = blobs()
    id = embedded.upload(frame.assign(later=frame.y + frame.x0 / 100), target="y")["id"]
    assert "'later'" in warnings_of(embedded.validate(datasets=[id]))["label_leak"]
    assert embedded.validate(datasets=[{"dataset": id, "exclude": ["later"]}])["warnings"] == []


def test_infinite_values_are_named_with_a_remedy_that_works(embedded):
    content = blobs().assign(z=[float("inf")] + [1, 2] * 44 + [3])
    detail = refusal(embedded.post("/v1/experiments", json={"datasets": [embedded.upload(content, target="y")["id"]]}))
    assert "'z' is infinite in row 0" in detail["/datasets/0"]
    assert embedded.validate(datasets=[embedded.upload(content, target="y", missing='{"*": ["inf", "-inf"]}')["id"]])


@pytest.mark.slow
@pytest.mark.parametrize("head", [b"PAR1\x15", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"$FL2", b"<stata_dta>", b"\x89PNG"])
def test_a_corrupt_file_is_refused(embedded, head):
    assert "/file" in refusal(embedded.try_upload(head + bytes(range(256)) * 9))


@pytest.mark.slow
def test_limits_answer_413(tmp_path):
    with Server(data_dir=tmp_path, workers=0, max_upload_mb=0.3, max_rows=1000, read_memory_mb=30) as server:
        assert "larger" in refusal(server.api.try_upload("1,2\n" * 100_000), 413)[None]
        assert "1,000 rows" in refusal(server.api.try_upload("1,2\n" * 1001), 413)[None]
        assert "30 MB" in refusal(server.api.try_upload(gzip.compress(CSV.encode())), 413)[None]
        assert server.api.upload(CSV)["rows"] == 5
        assert len(server.api.items("/v1/datasets")) == 1
