"""Put the API, the scheduler and the workers together, and run them."""

import gc
import logging
import signal
import socket
import sys
import time
from contextlib import AbstractContextManager

from sqlalchemy.exc import OperationalError

from doubleloop.errors import Forbidden, Unavailable
from doubleloop.services.context import Service
from doubleloop.store import schema

log = logging.getLogger(__name__)


def upgrade_schema(service: Service) -> None:
    """Bring the database's schema up to date, and warn if the database was only now made."""
    try:
        is_new = schema.upgrade(service.database)
    except OperationalError as error:
        raise Unavailable(f"The database cannot be used. Check DOUBLELOOP_DATABASE_URL: {error.orig}") from None
    if is_new:
        log.warning(
            "Made a new, empty database at %s. To use one that exists, give the --data-dir or the "
            "DOUBLELOOP_DATABASE_URL of its service.",
            service.database.name,
        )


def run_server(service: Service, host: str, port: int) -> None:
    """Serve the API and the dashboard, schedule work and send webhooks, until a signal stops it."""
    from doubleloop.api.gate import is_loopback
    from doubleloop.services.access import keys

    upgrade_schema(service)
    if not is_loopback(host) and not keys.listing(service):
        raise Forbidden(f"Listening on {host} needs a key. First run `doubleloop keys create NAME --role admin`.")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(f"Cannot listen on {host}:{port}: {error.strerror}. Give another --port.") from None
    # Accepted connections inherit it. Without it, each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # uvicorn raises the signal again once it has stopped. This lets the workers hand back their work then.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    # The imports make many objects and little garbage, so collecting meanwhile only slows the start.
    gc.disable()
    with _delivery(service):
        # Imported here, so that the trainers warm up meanwhile.
        import uvicorn

        from doubleloop.api.app import create_app
        from doubleloop.dashboard.app import install
        from doubleloop.services.experiments.review import reviewing
        from doubleloop.services.webhook_sender import sending

        app = create_app(service)
        install(app)
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=1,
            root_path=service.settings.root_path,
            forwarded_allow_ips=service.settings.trusted_proxies,
        )
        gc.freeze()
        gc.enable()
        # A request takes the interpreter's lock many times, and by default waits 5 ms each time for a busy thread.
        sys.setswitchinterval(0.001)
        log.info("Serving on http://%s:%d (the dashboard; /docs describes the API)", host, listener.getsockname()[1])
        with sending(service), reviewing(service):
            uvicorn.Server(config).run([listener])


def _delivery(service: Service) -> AbstractContextManager[None]:
    if service.settings.broker_url:
        from doubleloop_worker.cluster import announcing

        return announcing(service)
    from doubleloop_worker.embedded import embedded_workers

    return embedded_workers(service)


def run_celery_worker(service: Service) -> None:
    """Wait until the database is reachable and up to date, and then work until stopped."""
    from doubleloop_worker.cluster import run_worker

    if not service.settings.broker_url:
        raise Unavailable(
            "A worker needs DOUBLELOOP_BROKER_URL. Without a broker, `doubleloop serve` trains by itself."
        )
    _wait_until_ready(service)
    gc.freeze()
    run_worker(service)


def check_worker(service: Service) -> None:
    """Raises Unavailable unless a worker on this host has a working slot."""
    from doubleloop.services.queue import monitoring

    if reason := _why_not_ready(service):
        raise Unavailable(f"No worker can run: {reason}")
    on_this_host = [
        worker for worker in monitoring.workers(service) if worker.id.startswith(f"{socket.gethostname()}-")
    ]
    if not any(worker.slots for worker in on_this_host):
        raise Unavailable("No worker on this host has reported a working slot within its lease. Look at its log.")


def _wait_until_ready(service: Service) -> None:
    last_reason = None
    while reason := _why_not_ready(service):
        if reason != last_reason:
            log.warning("Waiting: %s", reason)
            last_reason = reason
        time.sleep(0.5)


def _why_not_ready(service: Service) -> str | None:
    try:
        return None if schema.is_current(service.database) else "the schema is out of date. Run `doubleloop migrate`."
    except OperationalError as error:
        return f"the database is unreachable: {error.orig}"
