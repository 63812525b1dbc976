"""Deliver work through Celery.

A message names no unit: it has one slot claim from the database until nothing is ready. So the order of work is decided
when a slot is free, not when a message was queued, and a running worker goes on while the broker is down.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from celery import Celery, signals

from doubleloop.services.context import Service
from doubleloop.services.queue.scheduler import Scheduler
from doubleloop_worker.pool import WorkerPool

log = logging.getLogger(__name__)

QUEUE = "doubleloop"
TASK = "doubleloop.train"
# Each worker that finds work tops the queue up again, so a few messages soon wake any number of slots.
_WINDOW = 4
_TIMEOUT_SECONDS = 3


def celery_app(broker_url: str) -> Celery:
    """The Celery application on this broker. It removes any CELERY_* variables from the environment."""
    # Celery lets these beat its arguments, and has no way to turn that off. They are meant for some other program.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
        log.warning("%s is ignored. The broker is the one in DOUBLELOOP_BROKER_URL.", name)
    app = Celery("doubleloop", broker=broker_url, set_as_current=False)
    app.conf.update(
        task_default_queue=QUEUE,
        task_ignore_result=True,
        accept_content=["json"],
        # Early acknowledgement without prefetch: a consumer that holds messages can crash when Redis restarts.
        task_acks_late=False,
        worker_disable_prefetch=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_connection_timeout=_TIMEOUT_SECONDS,
        broker_transport_options={"socket_timeout": _TIMEOUT_SECONDS, "socket_connect_timeout": _TIMEOUT_SECONDS},
    )
    return app


class Announcer:
    """Keeps a few messages queued while work is ready."""

    def __init__(self, app: Celery) -> None:
        self._app = app
        self._connection: Any = None

    def __call__(self) -> None:
        """Top the queue up. If the broker fails, this raises, and the next call connects afresh."""
        try:
            if self._connection is None:
                self._connection = self._app.connection_for_write().ensure_connection(max_retries=0)
            queued = self._connection.default_channel.queue_declare(QUEUE, durable=True, auto_delete=False)
            for _ in range(_WINDOW - queued.message_count):
                self._app.send_task(TASK, connection=self._connection, retry=False)
        except Exception:
            broken = self._connection
            self._connection = None
            if broken is not None:
                broken.collect()
            raise


@contextmanager
def announcing(service: Service) -> Iterator[None]:
    """Run the scheduler for as long as the block lasts, waking the Celery workers whenever work is ready."""
    assert service.settings.broker_url is not None
    scheduler = Scheduler(service, Announcer(celery_app(service.settings.broker_url)))
    scheduler.start()
    try:
        yield
    finally:
        scheduler.stop()


def run_worker(service: Service) -> None:
    """Run a Celery worker with a pool of slots, until it is told to stop."""
    assert service.settings.broker_url is not None
    app = celery_app(service.settings.broker_url)
    pool = WorkerPool(service, service.settings.workers)

    @app.task(name=TASK, shared=False)
    def train() -> None:
        pool.call().result()

    # With a receiver here, Celery leaves the logging as it is.
    signals.setup_logging.connect(lambda **_: None, weak=False)

    @signals.worker_ready.connect(weak=False)
    def stay_alert(sender: Any, **_: object) -> None:
        # Celery's loop sleeps up to a second before it notices that a pool thread is free to take a message.
        sender.timer.call_repeatedly(0.05, lambda: None)
        log.info("The worker is ready, with %d slots.", service.settings.workers)

    @signals.worker_shutting_down.connect(weak=False)
    def hand_back(**_: object) -> None:
        pool.stop()

    pool.start()
    try:
        with announcing(service):
            # Threads suffice, as the fits run in trainer processes.
            worker = app.Worker(
                pool="threads",
                concurrency=service.settings.workers,
                quiet=True,
                without_gossip=True,
                without_mingle=True,
                without_heartbeat=True,
            )
            worker.start()
    finally:
        pool.stop()
