import json
import re

import pytest

from support.api import Api, ok, refusal
from support.data import blobs
from support.servers import Server, command, eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    with Server(data_dir=folder, workers=1, cors_origins="https://board.example") as server:
        server.folder, server.keys, server.as_ = folder, {}, {}
        for name, role in (("reader", "read"), ("one", "write"), ("other", "write"), ("root", "admin")):
            (server.keys[name],) = command(
                "keys", "create", name, "--role", role, "--data-dir", folder
            ).stdout.splitlines()
            server.as_[name] = Api(server.url, headers={"Authorization": f"Bearer {server.keys[name]}"})
        eventually(lambda: server.as_["root"].get("/v1/datasets").is_success)
        yield server


def run_as(api):
    return api.run(datasets=[api.upload(blobs(), target="y")["id"]], methods=[{"estimator": "lda"}])


def test_every_route_is_guarded(lab):
    paths = ok(lab.api.get("/openapi.json"))["paths"]
    routes = [(method, re.sub(r"\{\w+\}", "x", path)) for path, methods in paths.items() for method in methods]
    assert len(routes) > 30
    unguarded = [path for method, path in routes if lab.api.request(method, path).status_code != 401]
    assert unguarded == ["/health", "/ready"]
    wrong = lab.api.get("/v1/route-of-the-future", headers={"Authorization": "Bearer dl_wrong"})
    assert (wrong.status_code, wrong.headers["www-authenticate"]) == (401, "Bearer")
    storing_nothing = [
        "/v1/datasets/preview",
        "/v1/experiments/validate",
        "/v1/experiments/x/analyses/validate",
        "/v1/experiments/x/plot-links",
        "/v1/folds",
        "/v1/models/x/file-predictions",
        "/v1/models/x/predictions",
        "/v1/sample-size",
    ]
    open_to_readers = [
        p for method, p in routes if method != "get" and lab.as_["reader"].request(method, p).status_code != 403
    ]
    assert sorted(open_to_readers) == storing_nothing


def test_a_writer_changes_only_its_own(lab):
    one, other = lab.as_["one"], lab.as_["other"]
    experiment = run_as(one)
    dataset = f"/v1/datasets/{experiment.info['spec']['datasets'][0]['dataset']}"
    assert ok(lab.as_["reader"].get(experiment.url))["owner"] == "one"
    for response in (
        other.post(f"{experiment.url}/cancel"),
        other.post(f"{experiment.url}/resume"),
        other.delete(experiment.url),
        other.delete(dataset),
    ):
        assert "belongs to 'one'" in refusal(response, 403)[None]
    offered = [name for name, api in lab.as_.items() if "data-delete" in api.get(f"/experiments/{experiment.id}").text]
    assert offered == ["one", "root"]
    assert lab.as_["root"].delete(experiment.url).status_code == one.delete(dataset).status_code == 204


def test_plot_links_and_revoking(lab):
    key = command("keys", "create", "board", "--role", "read", "--data-dir", lab.folder).stdout.strip()
    board, experiment = Api(lab.url, headers={"Authorization": f"Bearer {key}"}), run_as(lab.as_["one"])
    eventually(lambda: board.get(experiment.url).is_success)
    url = ok(board.post(f"{experiment.url}/plot-links", json={"format": "svg", "title": "a & b"}))["url"]
    assert "a &amp; b" in lab.api.get(url).text
    for changed in (url.replace("title=a", "title=c"), url.replace(".svg", ".png"), url.replace("?", "?dpi=60&")):
        refusal(lab.api.get(changed), 403)
    refusal(lab.api.get(url.replace("plots/boxplot.svg", "scores")), 401)
    brief = ok(board.post(f"{experiment.url}/plot-links", json={"expires_in": 1}))["url"]
    eventually(lambda: b"expired" in lab.api.get(brief).content)

    (browser := Api(lab.url)).post("/sign-in", data={"key": key})
    ok(browser.get(experiment.url))
    assert command("keys", "revoke", "board", "--data-dir", lab.folder).returncode == 0
    eventually(lambda: board.get(experiment.url).status_code == 401)
    refusal(lab.api.get(url), 403)
    refusal(browser.get(experiment.url), 401)
    assert re.search(r"board\tread\t.*\trevoked", command("keys", "list", "--data-dir", lab.folder).stdout)


def test_a_sign_in_is_a_token_that_ends(lab):
    browser, key = Api(lab.url, headers={"Accept": "text/html"}), lab.keys["one"]
    assert browser.get("/new?dataset=a").headers["location"] == "/sign-in?next=%2Fnew%3Fdataset%3Da"
    assert "unknown or revoked" in browser.post("/sign-in", data={"key": "dl_wrong"}).text
    for wanted, given in (("//other.example", "/"), ("/\\other.example", "/"), ("/new?dataset=a", "/new?dataset=a")):
        assert browser.post("/sign-in", data={"key": key, "next": wanted}).headers["location"] == given
    (token,) = browser.cookies.values()
    assert key not in token
    refusal(lab.api.get("/v1/datasets", headers={"Authorization": f"Bearer {token}"}), 401)
    assert "CSRF" in refusal(browser.post("/v1/experiments", json={}), 403)[None]
    csrf = re.search(r'data-csrf="(\w+)"', browser.get("/").text)[1]
    browser.post("/sign-out", headers={"X-CSRF-Token": csrf}).raise_for_status()
    refusal(lab.api.get("/v1/datasets", headers={"Cookie": f"doubleloop_session={token}"}), 401)


def test_keys_reach_neither_the_logs_nor_the_database(lab):
    key, experiment = lab.keys["one"], run_as(lab.as_["one"])
    lab.api.get(f"/v1/{key}?key={key}", headers={"X-Request-ID": key})
    assert lab.as_["one"].get(experiment.url, headers={"X-Request-ID": "trace-1"}).headers["x-request-id"] == "trace-1"
    (line,) = eventually(lambda: [json.loads(line) for line in lab.log.splitlines() if "trace-1" in line])
    assert (line["experiment"], line["caller"], line["status"]) == (experiment.id, "one", 200)
    assert key not in lab.log
    assert not any(key.encode() in path.read_bytes() for path in lab.folder.iterdir())


def test_cors_is_for_the_listed_origins(lab):
    def allowed(origin):
        asking = {
            "Origin": origin,
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "authorization",
        }
        return lab.api.options("/v1/experiments", headers=asking).headers.get("access-control-allow-origin")

    assert [allowed("https://board.example"), allowed("https://other.example")] == ["https://board.example", None]


def test_without_keys_it_is_for_this_machine_alone(embedded, tmp_path):
    for headers in ({"Host": "rebound.example"}, {"X-Forwarded-For": "192.0.2.1"}):
        assert "localhost" in refusal(embedded.get("/v1/datasets", headers=headers), 403)[None]
    for headers in ({"Origin": "https://other.example"}, {"Origin": "null"}, {"Sec-Fetch-Site": "cross-site"}):
        assert "another site" in refusal(embedded.post("/v1/datasets", headers=headers), 403)[None]
    refusal(embedded.post("/v1/datasets", headers={"Origin": str(embedded.base_url).rstrip("/")}), 422)
    refused = command("serve", "--host", "0.0.0.0", "--port", "0", "--data-dir", tmp_path, check=False)
    assert "needs a key" in refused.stderr


def test_limits_and_a_path_prefix(tmp_path):
    limits = {
        "max_active_experiments": 2,
        "max_experiment_cells": 50,
        "max_body_mb": 0.01,
        "max_requests_per_second": 20,
    }
    with Server(data_dir=tmp_path, workers=0, root_path="/lab/dl", **limits) as server:
        api = server.api
        spec = {"datasets": [api.upload(blobs(), target="y")["id"]], "methods": [{"estimator": "lda"}]}
        assert "limit is 50" in refusal(api.post("/v1/experiments", json=spec | {"outer": {"repeats": 51}}))["/methods"]
        refusal(api.post("/v1/experiments", json=spec | {"name": "x" * 20_000}), 413)
        deep = api.post(
            "/v1/experiments", content='["\\"]",' + "[" * 5000, headers={"Content-Type": "application/json"}
        )
        assert "nested" in refusal(deep)[None]
        for _ in range(2):
            assert api.post("/v1/experiments", json=spec).headers["location"].startswith("/lab/dl/v1/experiments/ex_")
        assert "queued" in refusal(api.post("/v1/experiments", json=spec), 429)[None]
        # As a proxy sends it: without the prefix, and saying how it was reached.
        following = ok(api.get("/v1/experiments?limit=1", headers={"X-Forwarded-Proto": "https"}))["next"]
        assert following.startswith(f"https://127.0.0.1:{server.port}/lab/dl/v1/experiments?")
        assert "/lab/dl/openapi.json" in api.get("/docs").text
        refused = next(r for r in (api.get("/v1/steps") for _ in range(3000)) if not r.is_success)
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
        assert any(api.post("/sign-in", data={"key": "dl_wrong"}).status_code == 429 for _ in range(3000))
