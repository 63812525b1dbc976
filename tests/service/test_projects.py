"""A key sees only its projects; colleagues in one are named; and an admin can read who did what."""

import json
import re
import secrets
from dataclasses import asdict, replace

import pytest

from doubleloop.client import ApiError, Client
from doubleloop.services.access import keys
from doubleloop.services.context import Service
from doubleloop.settings import Settings
from support.api import Api, Experiment, ok, refusal
from support.data import blobs
from support.servers import Server, command, eventually
from support.walking import Study, calls_about, set_up_study, walk

pytestmark = pytest.mark.slow

KEYS = {
    "owner": ("write", ["heart"]),
    # Reports reword "lda" and "rows", but not in a key's name.
    "lda-rows": ("write", ["heart"]),
    "head": ("admin", ["heart"]),
    "stranger": ("admin", ["lung"]),
    "both": ("write", ["lung", "heart"]),
    "old": ("write", []),
    "root": ("admin", []),
}
on_both_databases = pytest.mark.parametrize("lab", ["sqlite", "postgresql"], indirect=True)
on_sqlite = pytest.mark.parametrize("lab", ["sqlite"], indirect=True)


@pytest.fixture(scope="module")
def lab(request, tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('projects')}/test.db"
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
    with Server(database_url=url, data_dir=tmp_path_factory.mktemp("unused"), workers=1) as server:
        service = Service.open(Settings(database_url=url))
        server.database_url = url
        server.keys = {name: keys.create(service, name, *rights) for name, rights in KEYS.items()}
        service.database.close()
        server.as_ = {
            name: Api(server.url, headers={"Authorization": f"Bearer {key}"}) for name, key in server.keys.items()
        }
        eventually(lambda: len(server.as_["root"].items("/v1/projects")) == 3)
        yield server
        assert server.tracebacks == []


def upload(api, name=None, seed=0):
    return api.upload(blobs(seed=seed), name=name or secrets.token_hex(16), target="y")


def study_of(api):
    return set_up_study(api, upload(api), upload(api, seed=1), secrets.token_hex(16))


def never_made(study):
    """Ids and names of the same forms. Each is one character from a real one, which tempts a "did you mean"."""
    return Study(**{name: value[:-1] + ("1" if value[-1] == "0" else "0") for name, value in asdict(study).items()})


def seen(response, asked):
    """All that a response tells, without the ids and names that it may only be echoing."""
    headers = [(name, value) for name, value in response.headers.items() if name not in ("date", "x-request-id")]
    told = f"{response.status_code} {headers} {response.text}"
    for name, value in asdict(asked).items():
        told = told.replace(value, name)
    return told


def overview(api, study):
    """What every listing and page shows that names nothing. Request times change by being asked for."""
    calls = [call for call in calls_about(api, study) if call.method == "GET" and call.path == call.route]
    shown = {call.path: call.send(api).text for call in calls if not call.options}
    return shown | {"/metrics": re.sub(r"(?m)^doubleloop_request_seconds.*\n", "", shown["/metrics"])}


@on_both_databases
def test_another_projects_key_learns_nothing_from_any_route_or_page(lab):
    stranger = lab.as_["stranger"]
    own = study_of(stranger)
    before = overview(stranger, own)
    theirs = study_of(lab.as_["owner"])
    nothing = never_made(theirs)
    # The owner's answers are cached now, where the service caches any.
    for path in (f"/v1/models/{theirs.model}", f"/models/{theirs.model}", f"/v1/analyses/{theirs.analysis}"):
        lab.as_["owner"].get(path).raise_for_status()
    assert overview(stranger, own) == before

    # All of it theirs; and then one thing of theirs in a request about the stranger's own.
    walked = set()
    for fields in (list(asdict(own)), ["cohort", "cohort_name"], ["evaluation"]):
        real, unreal = (replace(own, **{name: getattr(each, name) for name in fields}) for each in (theirs, nothing))
        for call, twin in zip(calls_about(stranger, real), calls_about(stranger, unreal), strict=True):
            if any(call.mentions(getattr(theirs, name)) for name in fields):
                answer = call.send(stranger)
                assert seen(answer, real) == seen(twin.send(stranger), unreal), call
                # A request that is refused for its form would prove nothing.
                assert answer.status_code == 404 or call.path == call.route or "Unknown dataset" in answer.text, call
            elif real == theirs:
                answer = call.send(stranger)
            else:
                continue
            assert answer.status_code < 500, call
            assert [
                value for value in asdict(theirs).values() if value in answer.text and not call.mentions(value)
            ] == []
            walked.add((call.method, call.route))
    paths = ok(stranger.get("/openapi.json"))["paths"]
    assert walked > {(method.upper(), path) for path, methods in paths.items() for method in methods}
    assert ("GET", "/experiments/{id}/tables/{name}") in walked
    ok(lab.as_["owner"].get(f"/v1/models/{theirs.model}/evaluations/{theirs.evaluation}"))


@on_sqlite
def test_the_same_walk_reaches_the_study_for_its_owner_and_is_audited(lab):
    head = lab.as_["head"]
    study = study_of(head)
    storing_nothing = re.compile(r"validate|preview|predictions|patient|folds|sample-size|check|sign-")
    for call, answer in walk(head, study, every_result=False):
        # A dataset is deleted by its id, and is then gone by its name. And these have no remedy to upload again with.
        may_be_missing = call.route == "/upload" or (call.method, call.route) == ("DELETE", "/v1/datasets/{reference}")
        assert answer.status_code not in (401, 403, 404, 500) or may_be_missing, call
        if call.method != "GET" and answer.is_success and not storing_nothing.search(call.route):
            latest = ok(head.get("/v1/audit", params={"key": "head", "limit": 2}))["items"]
            assert f"{call.method} {call.path}" in [entry["request"] for entry in latest]
    looks = {entry["action"] for entry in head.items("/v1/audit", key="head") if entry["request"].startswith("GET")}
    assert looks >= {
        "get_bundle",
        "get_predictions",
        "get_evaluation_predictions",
        "get_splits",
        "download_model",
        "table",
    }
    assert "get_summary" not in looks


@on_both_databases
def test_names_and_fits_are_not_shared(lab):
    spec = {"datasets": ["twin"], "methods": [{"estimator": "lda"}], "outer": {"repeats": 2}, "seed": 77}
    reused = {}
    for name in ("owner", "lda-rows", "stranger", "old"):
        status = lab.as_[name].try_upload(blobs(), name="twin", target="y").status_code
        reused[name] = (status, lab.as_[name].run(**spec).info["reused_cells"])
    assert reused == {"owner": (201, 0), "lda-rows": (200, 2), "stranger": (201, 0), "old": (201, 0)}
    twins = [each["project"] for each in lab.as_["root"].items("/v1/datasets") if each["name"] == "twin"]
    assert twins == ["heart", "lung", "default"]
    assert ok(lab.as_["root"].get("/v1/datasets/twin"))["project"] == "default"


@on_sqlite
def test_work_in_progress_and_requests_are_counted_by_project(lab):
    owner, stranger = lab.as_["owner"], lab.as_["stranger"]
    spec = {"methods": [{"estimator": "mlp"}], "outer": {"repeats": 2000}}
    running = owner.submit(datasets=[upload(owner)["id"]], **spec)
    eventually(lambda: owner.items("/v1/workers")[0]["busy"])
    assert stranger.items("/v1/workers")[0]["busy"] == 0
    assert "doubleloop_waiting_cells 0.0" in stranger.get("/metrics").text
    assert "other job" not in json.dumps(stranger.validate(datasets=[upload(stranger)["id"]], **spec))
    for route in (running.url, f"{running.url}/events"):
        refusal(stranger.get(route, params={"wait": 100} if route == running.url else {}, timeout=20), 404)
    ok(owner.post(f"{running.url}/cancel"))
    counted = 'doubleloop_request_seconds_count{method="POST",route="cancel_experiment",status="200"}'
    assert [name for name in ("owner", "stranger", "root") if counted in lab.as_[name].get("/metrics").text] == [
        "owner",
        "root",
    ]


@on_sqlite
def test_a_key_of_several_projects_never_mixes_them(lab):
    both = lab.as_["both"]
    in_heart = Api(lab.url, headers={**both.headers, "X-Project": "heart"})
    lung, heart = upload(both), upload(in_heart)
    assert (lung["project"], heart["project"]) == ("lung", "heart")
    refusal(in_heart.get(f"/v1/datasets/{lung['id']}"), 404)
    for project in ("default", "nowhere"):
        assert (
            "Choose among 'lung', 'heart'"
            in refusal(both.get("/v1/datasets", headers={"X-Project": project}), 404)[None]
        )
    mixed = {"datasets": [heart["name"], lung["name"]], "methods": [{"estimator": "lda"}]}
    assert "two projects" in refusal(both.post("/v1/experiments", json=mixed))["/datasets/1"]

    # What is made from a dataset joins its project, and looks for names there.
    upload(both, "cohort", seed=1)
    study = set_up_study(both, heart, upload(in_heart, "cohort", seed=2), "of both")
    evaluations = f"/v1/models/{study.model}/evaluations"
    assert ok(both.post(evaluations, json={"dataset": "cohort"}))["id"] == study.evaluation
    assert "two projects" in refusal(both.post(evaluations, json={"dataset": lung["id"]}))["/dataset"]
    for path in (f"{evaluations}/{study.evaluation}", f"/v1/analyses/{study.analysis}"):
        assert [lab.as_[name].get(path).status_code for name in ("owner", "stranger")] == [200, 404]
    assert {entry["project"] for entry in lab.as_["root"].items("/v1/audit", subject=study.experiment)} == {"heart"}

    link = ok(both.post(f"/v1/experiments/{study.experiment}/plot-links", json={"format": "svg"}))["url"]
    assert lab.api.get(link).status_code == 200
    assert "each have a dataset" in refusal(lab.as_["root"].get("/v1/datasets/cohort"), 409)[None]
    assert "give its id" in refusal(lab.as_["root"].delete(f"/v1/datasets/{lung['name']}"), 409)[None]


@on_sqlite
def test_a_colleagues_work_bears_their_name_and_is_named_when_it_goes(lab):
    owner, colleague = lab.as_["owner"], lab.as_["lda-rows"]
    methods = [{"estimator": "lda"}]
    experiment = owner.run(
        datasets=[upload(owner)["id"]], methods=methods, outer={"repeats": 3}, words={"rows": "patients"}
    )
    analysis = Experiment(colleague, experiment.id).analyse("permutation_test", "lda", permutations=19).wait()
    model = ok(colleague.post(f"{experiment.url}/models", json={"method": "lda"}))["id"]
    ok(colleague.get(f"/v1/models/{model}", params={"wait": 120}))
    evaluations = f"/v1/models/{model}/evaluations"
    evaluation = ok(colleague.post(evaluations, json={"dataset": upload(colleague, seed=1)["id"]}))["id"]

    by = "added by “lda-rows”"
    assert f"permutation test, {by}" in experiment.items("answer")[0]["headline"]
    assert f"This validation was {by}" in experiment.get("report.html").text
    assert f"This validation was {by}" in owner.get(f"/v1/models/{model}/report.html").text
    supplement = experiment.get("supplement.html").text
    assert f"This validation was {by}" in supplement
    assert f"This analysis was {by}" in supplement

    listed = owner.get(f"/experiments/{experiment.id}/analyses").text
    assert listed.count("by lda-rows") == 2
    assert f'data-delete="{analysis.url}"' in listed
    assert f'data-delete="{evaluations}/{evaluation}"' in owner.get(f"/models/{model}").text
    assert owner.delete(analysis.url).status_code == 204
    refusal(colleague.delete(experiment.url), 403)

    def delete(*flags):
        return command("delete", experiment.id, *flags, "--server", lab.url, "--api-key", lab.keys["owner"]).stdout

    assert f"Would delete the final model of 'lda', by 'lda-rows' ({model})." in delete("--dry-run")
    assert [each["id"] for each in json.loads(delete("--json"))["dependents"]] == [model, evaluation]
    gone, made = lab.as_["head"].items("/v1/audit", subject=model)
    assert (made["key"], made["action"]) == ("lda-rows", "create_model")
    assert (gone["key"], gone["action"], gone["request"]) == (
        "owner",
        "delete_model",
        f"With the experiment {experiment.id}",
    )


@on_sqlite
def test_the_client_and_the_commands(lab):
    with Client(lab.url, lab.keys["both"], project="heart") as client:
        assert client.upload(blobs(), "by-client", target="y")["project"] == "heart"
        assert client.projects() == [{"name": "lung", "working": False}, {"name": "heart", "working": True}]
        client.delete_dataset("by-client")
        with pytest.raises(ApiError, match="needs admin"):
            client.audit()
    as_root = ("--server", lab.url, "--api-key", lab.keys["root"])
    lines = command("audit", "--subject", "by-client", "--project", "heart", *as_root).stdout.splitlines()
    assert [line.split("\t")[1:5] for line in lines] == [
        ["heart", "both", action, "by-client"] for action in ("delete_dataset", "upload_dataset")
    ]
    assert command("audit", "--subject", "by-client", "--project", "lung", *as_root).stdout == ""
    assert command("projects", *as_root).stdout.splitlines() == ["default\tuploads go here", "heart", "lung"]

    create = ("keys", "create", "new", "--role", "read", "--project", "heart", "--project")
    assert "Use up to 64" in command(*create, "a b", check=False, database_url=lab.database_url).stderr
    command(*create, "lung", database_url=lab.database_url)
    assert command("keys", "list", database_url=lab.database_url).stdout.endswith("\tlive\theart,lung\n")
    assert [entry["action"] for entry in lab.as_["head"].items("/v1/audit", subject="new")] == ["create_key"]
