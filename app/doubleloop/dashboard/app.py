"""Put the dashboard on an application."""

from fastapi import FastAPI, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope
from typing_extensions import override

from doubleloop.dashboard import audit, builder, datasets, experiments, explorer, models, patient, sample_size, sessions


class _Revalidated(StaticFiles):
    """A browser asks whether each has changed, so that it never mixes the scripts of two releases."""

    @override
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


def install(app: FastAPI) -> None:
    """Add the dashboard's pages and static files to the application, outside its OpenAPI document."""
    for module in (audit, builder, datasets, experiments, explorer, models, patient, sample_size, sessions):
        app.include_router(module.router, include_in_schema=False)
    app.mount("/static", _Revalidated(packages=[("doubleloop.dashboard", "static")]))
