"""The application factory."""

from typing import Any

from fastapi import Depends, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline

from doubleloop import __version__
from doubleloop.api import (
    analyses,
    datasets,
    derived,
    documents,
    evaluations,
    experiments,
    external,
    final_models,
    manuscripts,
    operations,
    predictions,
    problems,
    projects,
    reference,
    results,
)
from doubleloop.api.auditing import Auditor
from doubleloop.api.body_limit import BodyLimit
from doubleloop.api.coalescing import SharedLoads
from doubleloop.api.gate import PUBLIC, Gate
from doubleloop.api.observing import Observer
from doubleloop.api.request_times import new_histogram
from doubleloop.api.stopping import Stopping
from doubleloop.api.strictness import refuse_ignored_options
from doubleloop.api.turns import new_turns
from doubleloop.services.context import Service


def create_app(service: Service) -> FastAPI:
    """The FastAPI application of this service, with its routes, middleware and error handlers."""
    settings = service.settings
    app: FastAPI = FastAPIOffline(
        title="doubleloop",
        summary="Which classifier is really better on my data?",
        version=__version__,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        responses={
            "4XX": {"model": problems.ProblemDetails, "description": "Refused"},
            "5XX": {"model": problems.ProblemDetails, "description": "Unavailable, or a fault of the service"},
        },
    )
    app.state.service = service
    app.state.request_seconds = new_histogram()
    app.state.statuses = SharedLoads()
    app.state.turns = new_turns()
    problems.install(app)
    # From the innermost out.
    app.add_middleware(BodyLimit, settings=settings)
    app.add_middleware(Auditor, service=service)
    app.add_middleware(Gate, service=service)
    app.add_middleware(Stopping)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST", "PUT", "PATCH", "DELETE"],
            allow_headers=[
                "Authorization",
                "Content-Type",
                "Idempotency-Key",
                "If-None-Match",
                "Prefer",
                "X-Project",
                "X-Request-ID",
            ],
            expose_headers=[
                "Content-Disposition",
                "ETag",
                "Location",
                "Retry-After",
                "X-Complete",
                "X-Request-ID",
                "X-Warning",
            ],
        )
    app.add_middleware(Observer, seconds=app.state.request_seconds)
    for module in (
        # Their paths would otherwise be taken for the names of datasets.
        derived,
        datasets,
        experiments,
        external,
        documents,
        manuscripts,
        analyses,
        final_models,
        predictions,
        evaluations,
        results,
        reference,
        operations,
        projects,
    ):
        app.include_router(module.router, dependencies=[Depends(refuse_ignored_options)])
    generate = app.openapi
    app.openapi = lambda: _completed(generate())  # type: ignore[method-assign]
    return app


def _completed(document: dict[str, Any]) -> dict[str, Any]:
    """FastAPI knows neither of the gate nor of the media type of errors."""
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    # Its released name.
    if details := document["components"]["schemas"].pop("ProblemDetails", None):
        document["components"]["schemas"]["Problem"] = details
    problem = {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for path, operations_by_method in document["paths"].items():
        for operation in operations_by_method.values():
            operation["security"] = [] if path in PUBLIC else [{"key": []}, {}]
            for status in ("4XX", "5XX"):
                operation["responses"][status]["content"] = problem
    return document
