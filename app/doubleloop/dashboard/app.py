"""Put the dashboard on an application."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from doubleloop.dashboard import builder, datasets, experiments, explorer, models, sessions


def install(app: FastAPI) -> None:
    """Add the dashboard's pages and static files to the application, outside its OpenAPI document."""
    for module in (builder, datasets, experiments, explorer, models, sessions):
        app.include_router(module.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("doubleloop.dashboard", "static")]))
