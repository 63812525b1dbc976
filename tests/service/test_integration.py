"""What other services rely on."""

import base64
import hmac
import json
import secrets
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.api import ok, refusal
from support.cluster import restart
from support.data import blobs
from support.servers import Server, eventually

pytestmark = pytest.mark.slow

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


def verified(body, headers):
    """The event, checked as the Standard Webhooks specification says, without the library that signed it."""
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    digest = hmac.digest(base64.b64decode(SECRET.removeprefix("whsec_")), signed, "sha256")
    assert headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"
    assert abs(int(headers["webhook-timestamp"]) - time.time()) < 300
    return json.loads(body)


def spec_for(api, **params):
    return {
        "datasets": [api.upload(blobs(), target="y")["id"]],
        "methods": [{"estimator": "troublemaker", "params": params}],
    }


def test_an_idempotency_key_submits_once(api):
    spec, headers = spec_for(api), {"Idempotency-Key": secrets.token_hex(8)}
    with ThreadPoolExecutor(4) as pool:
        assert (
            len(set(pool.map(lambda _: ok(api.post("/v1/experiments", json=spec, headers=headers))["id"], range(4))))
            == 1
        )
    assert "new key" in refusal(api.post("/v1/experiments", json=spec | {"seed": 1}, headers=headers))[""]


def test_an_idempotency_key_starts_one_model(embedded):
    spec = {"datasets": [embedded.upload(blobs(), target="y")["id"]], "methods": [{"estimator": "lda"}]}
    url, key = f"{embedded.run(**spec).url}/models", {"Idempotency-Key": "one model"}
    first, second = (ok(embedded.post(url, json={"method": "lda"}, headers=key))["id"] for _ in range(2))
    assert [model["id"] for model in embedded.items(url)] == [first] == [second]


def test_tags_and_metadata(api):
    spec, tag = spec_for(api), secrets.token_hex(4)
    first = api.submit(**spec, tags=[tag, "pilot"], metadata={"run": 7, "by": "a=b", "more": {"x": ["\0"]}})
    second = api.submit(**spec, tags=[tag], name=tag)
    assert first.info["metadata"]["more"] == {"x": ["\0"]}
    for filters, expected in [
        ({"tag": tag}, [second, first]),
        ({"tag": [tag, "pilot"]}, [first]),
        ({"tag": tag, "metadata": ["run=7", "by=a=b"]}, [first]),
        ({"name": tag}, [second]),
    ]:
        assert [item["id"] for item in api.items("/v1/experiments", **filters)] == [each.id for each in expected]


def test_waiting_events_and_etags(api, tmp_path):
    experiment = api.submit(**spec_for(api, gate=str(tmp_path)))
    unfinished = api.get(experiment.url, params={"wait": 0.2})
    assert int(unfinished.headers["retry-after"]) >= 1
    eventually(lambda: any(worker["busy"] for worker in api.items("/v1/workers")))
    assert "doubleloop_waiting_cells" in api.get("/metrics").text
    early = experiment.get("scores").headers["etag"]
    with api.stream("GET", f"{experiment.url}/events") as stream, ThreadPoolExecutor() as pool:
        waiting, lines = pool.submit(api.get, experiment.url, params={"wait": 100}), stream.iter_lines()
        assert next(lines) == "event: progress"
        (tmp_path / "open").touch()
        *_, event, data = filter(None, lines)
    assert (event, json.loads(data.removeprefix("data: "))["progress"]["done"]) == ("event: end", 10)
    assert (waiting.result().json()["status"], waiting.result().headers.get("retry-after")) == ("succeeded", None)
    refusal(api.get("/v1/experiments/nope/events"), 404)
    for route in ("scores", "plots/boxplot.png"):
        fresh = api.get(f"{experiment.url}/{route}", headers={"If-None-Match": early})
        again = api.get(f"{experiment.url}/{route}", headers={"If-None-Match": fresh.headers["etag"]})
        assert (fresh.status_code, again.status_code, again.content) == (200, 304, b"")


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.seen.append((self.path, dict(self.headers), self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(server.answers.pop(0) if server.answers else 204)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.answers, server.host = [], [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_a_webhook_is_signed_retried_across_a_restart_and_not_redirected(receiver, database_url):
    receiver.answers += [307, 500]
    with Server(database_url=database_url, workers=1, webhook_hosts=receiver.host) as server:
        spec, hook = spec_for(server.api), {"url": f"http://{receiver.host}/hook", "secret": SECRET}
        experiment = server.api.run(**spec, webhook=hook)
        assert SECRET not in json.dumps(experiment.info)
        eventually(lambda: len(experiment.items("deliveries")[0]["attempts"]) == 2)
        restart(server)
        (delivery,) = eventually(lambda: [d for d in experiment.items("deliveries") if d["state"] == "delivered"])
        assert [attempt["status"] for attempt in delivery["attempts"]] == [307, 500, 204]
        for path, headers, body in receiver.seen:
            event = verified(body, headers)
            assert (path, headers["webhook-id"]) == ("/hook", delivery["id"])
            assert (event["type"], event["data"]["id"]) == ("experiment.succeeded", experiment.id)

        for url in (
            f"http://localhost:{receiver.server_port}/",
            f"http://me:pw@{receiver.host}/",
            f"ftp://{receiver.host}/",
        ):
            assert "/webhook/url" in refusal(
                server.api.post("/v1/experiments", json=spec | {"webhook": hook | {"url": url}})
            )
        assert "/webhook/secret" in refusal(
            server.api.post("/v1/experiments", json=spec | {"webhook": hook | {"secret": "x"}})
        )
        assert len(receiver.seen) == 3


def test_webhooks_carry_the_summary_and_tell_of_analyses_models_and_predictions(receiver, tmp_path):
    with Server(data_dir=tmp_path, workers=1, webhook_hosts=receiver.host) as server:
        api, methods = server.api, [{"name": "m", "estimator": "lda"}, {"estimator": "external"}]
        spec = {"datasets": [api.upload(blobs(), target="y")["id"]], "tags": ["pilot"], "metadata": {"lot": 7}}
        experiment = api.run(**spec, methods=methods, webhook={"url": f"http://{receiver.host}/", "secret": SECRET})
        eventually(lambda: receiver.seen)
        verdict = experiment.analyse("permutation_test", permutations=3).wait().info["verdict"]
        ok(api.post(f"{experiment.url}/models", json={"method": "m"}))
        own = experiment.items("predictions", method="m")
        sent = [{name: each[name] for name in ("split", "row", "predicted")} for each in own]
        ok(api.put(f"{experiment.url}/predictions", params={"method": "external"}, json=sent))
        eventually(lambda: len(receiver.seen) == 4)
        events = {event["type"]: event["data"] for event in (verified(body, head) for _, head, body in receiver.seen)}
        summary = experiment.items("summary")
    assert set(events) == {"experiment.succeeded", "analysis.succeeded", "model.succeeded", "experiment.completed"}
    for data in events.values():
        assert (data["tags"], data["metadata"], data["summary"][0]) == (["pilot"], {"lot": 7}, summary[0])
    assert [events[f"experiment.{end}"]["complete"] for end in ("succeeded", "completed")] == [False, True]
    assert (events["analysis.succeeded"]["verdict"], events["model.succeeded"]["method"]) == (verdict, "m")
