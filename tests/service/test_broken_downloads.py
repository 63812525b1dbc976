"""A download that meets a deletion or a restart is whole, or visibly broken."""

import io
import threading
from contextlib import contextmanager

import httpx
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from sqlalchemy import event

from doubleloop.api.app import create_app
from doubleloop.client import ClientError
from doubleloop.client.transport import Transport
from doubleloop.services import deleting
from doubleloop.services.access.keys import ANYONE_LOCAL
from doubleloop.services.context import Service
from doubleloop.services.queue import recovery
from doubleloop.settings import Settings
from doubleloop.store.models import Experiment
from support.api import ok, refusal
from support.data import blobs
from support.servers import Server

pytestmark = pytest.mark.slow

METHODS = [{"estimator": "dummy", "name": f"dummy {n}"} for n in range(4)]
ROUTES = [
    *(f"scores?format={format}" for format in ("json", "csv", "xlsx", "parquet")),
    "summary?format=latex",
    "scores?layout=wide",
    "bundle.zip",
    "report.html",
    "plots/boxplot.png",
]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Finished experiments, and an API in this process, whose queries a test can come between."""
    folder = tmp_path_factory.mktemp("downloads")
    with Server(data_dir=folder, workers=1) as server:
        spec = {"datasets": [server.api.upload(blobs(), target="y")["id"]], "methods": METHODS, "outer": {"repeats": 2}}
        ids = [server.api.run(**spec).id for _ in range(2 * len(ROUTES) + 1)]
    service = Service.open(Settings(data_dir=folder))
    yield service, TestClient(create_app(service), "http://localhost", client=("127.0.0.1", 1)), ids
    service.database.close()


@contextmanager
def after_the_first_cells(service, action):
    pending = [threading.Thread(target=action)]

    def interrupt(_connection, _cursor, statement, *_):
        if "FROM outer_cells" in statement and pending:
            (thread := pending.pop()).start()
            thread.join()

    event.listen(service.database.engine, "after_cursor_execute", interrupt)
    yield
    event.remove(service.database.engine, "after_cursor_execute", interrupt)


def unfinished(service, id, monkeypatch):
    """Gives what starts it over."""
    with service.database.write() as session:
        row = session.query(Experiment).filter_by(id=id).one()
        row.status, row.done = "running", row.done - 1
    monkeypatch.setattr(recovery, "stranded", lambda _: {row.serial})
    return lambda: recovery.start_over(service, row.serial)


@pytest.mark.parametrize("route", ROUTES)
def test_a_deletion_is_not_taken_for_the_end(stored, route):
    service, http, ids = stored
    id = ids.pop()
    with after_the_first_cells(service, lambda: deleting.remove(service, Experiment, id, ANYONE_LOCAL)):
        assert "deleted" in refusal(http.get(f"/v1/experiments/{id}/{route}"), 404)[None]


@pytest.mark.parametrize("route", ROUTES)
def test_nor_is_starting_over(stored, route, monkeypatch):
    service, http, ids = stored
    id = ids.pop()
    with after_the_first_cells(service, unfinished(service, id, monkeypatch)):
        assert "started over" in refusal(http.get(f"/v1/experiments/{id}/{route}"), 409)[None]


def test_pages_do_not_mix_two_runs(stored, monkeypatch):
    service, http, ids = stored
    start_over = unfinished(service, id := ids.pop(), monkeypatch)
    first = ok(http.get(f"/v1/experiments/{id}/scores?limit=2"))
    start_over()
    assert "started over" in refusal(http.get(first["next"]), 409)[None]
    assert ok(http.get(f"/v1/experiments/{id}/scores"))["items"] == []


def test_a_csv_under_way_breaks_off(api):
    """It must log no traceback either, which the shared services check when they stop."""
    id = api.upload(blobs(rows=20_000, columns=1), target="y")["id"]
    spec = {"datasets": [id], "methods": METHODS}

    experiment, received = api.run(**spec), io.BytesIO()
    with api.stream("GET", f"{experiment.url}/predictions?format=csv") as response:
        api.delete(experiment.url).raise_for_status()
        with pytest.raises(httpx.RemoteProtocolError):
            received.writelines(response.iter_bytes())
    with pytest.raises(pd.errors.ParserError):
        pd.read_csv(io.BytesIO(received.getvalue()))

    experiment, transport = api.run(**spec), Transport(str(api.base_url), None, 0)
    transport.http.event_hooks["response"] = [lambda _: api.delete(experiment.url)]
    with pytest.raises(ClientError, match="broke off"):
        transport.request("GET", f"{experiment.url}/predictions?format=csv")
