"""The application factory."""

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from doubleloop import __version__
from doubleloop.api import datasets, experiments, problems, reference, results
from doubleloop.api.body_limit import BodyLimit
from doubleloop.services.context import Service


def create_app(service: Service) -> FastAPI:
    settings = service.settings
    app: FastAPI = FastAPIOffline(
        title="doubleloop",
        summary="Which classifier is really better on my data?",
        version=__version__,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        responses={"4XX": {"model": problems.Problem, "description": "Refused, as application/problem+json"}},
    )
    app.state.service = service
    problems.install(app)
    app.add_middleware(BodyLimit, settings=settings)
    for router in (datasets.router, experiments.router, results.router, reference.router):
        app.include_router(router)
    return app
