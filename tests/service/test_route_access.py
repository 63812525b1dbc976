"""A route's role and body limit are its own, whatever its path looks like."""

import pytest
from fastapi import Request
from fastapi.testclient import TestClient

from doubleloop.api.access import access
from doubleloop.api.app import create_app
from doubleloop.services.access import keys
from doubleloop.services.context import Service
from doubleloop.settings import Settings
from doubleloop.store import schema


@pytest.fixture
def reader(tmp_path):
    service = Service.open(Settings(data_dir=tmp_path, database_url=None, max_body_mb=0.001))
    schema.upgrade(service.database)
    app = create_app(service)

    @app.post("/v1/later/predictions")
    def undeclared() -> None: ...

    @app.get("/v1/later")
    @access("admin")
    def guarded() -> None: ...

    @app.post("/small/v1/datasets")
    @access("read")
    async def small(request: Request) -> int:
        return len(await request.body())

    @app.post("/large")
    @access("read", upload=True)
    async def large(request: Request) -> int:
        return len(await request.body())

    return TestClient(app, headers={"Authorization": f"Bearer {keys.create(service, 'me', 'read')}"})


def test_the_role_is_the_routes(reader):
    assert reader.post("/v1/later/predictions").status_code == 403
    assert reader.get("/v1/later").status_code == 403
    assert reader.post("/v1/models/mo_0/predictions", json={"rows": [{}]}).status_code == 404


def test_the_body_limit_is_the_routes(reader):
    assert reader.post("/small/v1/datasets", content=b"x" * 2000).status_code == 413
    assert reader.post("/large", content=b"x" * 2000).json() == 2000


def test_a_read_key_cannot_send_predictions(reader):
    assert reader.put("/v1/experiments/ex_0/predictions?method=mine", json=[]).status_code == 403
