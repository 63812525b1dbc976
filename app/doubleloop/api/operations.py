"""Health, readiness, workers and metrics."""

from typing import get_args

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from doubleloop import __version__
from doubleloop.api.common import Page, Paged, Services, page_of_all
from doubleloop.api.request_times import OfProjects
from doubleloop.errors import Unavailable
from doubleloop.services.experiments.status import WORKER_REMEDY, Status
from doubleloop.services.queue import monitoring
from doubleloop.services.queue.monitoring import WorkerInfo
from doubleloop.store.projects import current_scope

router = APIRouter(tags=["operations"])


@router.get("/health")
def get_health(service: Services) -> dict[str, str]:
    """Answer 200 if the database works and has room, so that experiments can be accepted."""
    monitoring.check_database(service)
    service.database.check_room()
    return {"status": "ok", "version": __version__}


@router.get("/ready")
def get_readiness(service: Services) -> dict[str, str]:
    """Answer 200 if the database works and a worker is alive to run experiments."""
    if not any(worker.slots for worker in monitoring.workers(service)):
        raise Unavailable(f"No worker is alive, so experiments wait. {WORKER_REMEDY}")
    return {"status": "ready"}


@router.get("/v1/workers")
def list_workers(paging: Paged, service: Services, request: Request) -> Page[WorkerInfo]:
    """List the live workers, with their slots and how many of those are busy."""
    return page_of_all(request, paging, monitoring.workers(service))


@router.get("/metrics", response_class=PlainTextResponse)
def get_prometheus_metrics(service: Services, request: Request) -> bytes:
    """Get the metrics of this key's projects, for Prometheus. Requests are counted for this process alone."""
    gauges = CollectorRegistry()
    workers = monitoring.workers(service)
    counts = monitoring.experiments_by_status(service)
    experiments = Gauge("doubleloop_experiments", "Experiments by status.", ["status"], registry=gauges)
    for status in get_args(Status):
        experiments.labels(status).set(counts.get(status, 0))
    for name, meaning, value in (
        ("workers", "Live workers.", len(workers)),
        ("slots", "Training processes of the live workers.", sum(worker.slots for worker in workers)),
        ("busy_slots", "Those that hold a unit.", sum(worker.busy for worker in workers)),
        ("waiting_cells", "Unfinished cells of queued and running experiments.", monitoring.cells_waiting(service)),
    ):
        Gauge(f"doubleloop_{name}", meaning, registry=gauges).set(value)
    gauges.register(OfProjects(request.app.state.request_seconds, current_scope().visible))
    return generate_latest(gauges)
