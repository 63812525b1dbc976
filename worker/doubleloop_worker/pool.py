"""The slots of one worker process, and the thread that keeps their leases."""

import logging
import math
import os
import secrets
import socket
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue

from sqlalchemy.exc import OperationalError

from doubleloop.costs.speed import measured_speed
from doubleloop.services.context import Service
from doubleloop.services.queue import ledger, workers
from doubleloop.services.queue.fair_share import FairShare
from doubleloop.services.queue.workers import Identity
from doubleloop.settings import usable_cores
from doubleloop.stages.spare_outputs import SpareOutputs
from doubleloop_worker.slot import Slot
from doubleloop_worker.versions import versions

log = logging.getLogger(__name__)

# How soon a cancelled fit is noticed.
_CHECK_SECONDS = 0.3


class WorkerPool:
    """The slots of one worker process. They sleep until they are called."""

    def __init__(self, service: Service, size: int) -> None:
        self._service = service
        self._identity = Identity(f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}", versions())
        self._stopping = threading.Event()
        self._reported_kernels: dict[str, bool] = {}
        self._speed: float | None = None
        share = FairShare()
        spares = SpareOutputs()
        self._slots = [Slot(service, self._identity, share, spares, self._stopping) for _ in range(size)]
        self._calls: SimpleQueue[Future[None]] = SimpleQueue()
        self._threads = [threading.Thread(target=self._work, args=(slot,), daemon=True) for slot in self._slots]

    def start(self) -> None:
        """Starts the slots, and reports the worker as alive."""
        for thread in self._threads:
            thread.start()
        self._report_alive()
        threading.Thread(target=self._keep_leases, daemon=True).start()

    def call(self) -> Future[None]:
        """Have the next free slot work until nothing is ready."""
        done: Future[None] = Future()
        self._calls.put(done)
        if self._stopping.is_set():
            self._dismiss_calls()
        return done

    def has_idle_slot(self) -> bool:
        """Whether any slot holds no unit."""
        return any(slot.held is None for slot in self._slots)

    def call_all(self) -> None:
        """Wakes every idle slot."""
        idle = [slot for slot in self._slots if slot.held is None]
        for _ in range(len(idle) - self._calls.qsize()):
            self.call()

    def stop(self) -> None:
        """Commits what is finished, and hands back the rest at once."""
        self._stopping.set()
        deadline = time.monotonic() + 5
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        self._dismiss_calls()
        with suppress(OperationalError):
            workers.report_gone(self._service, self._identity)

    def _report_alive(self) -> None:
        working = sum(not slot.supervisor.cannot_start for slot in self._slots)
        kernels = self._kernels()
        workers.report_alive(self._service, self._identity, working, kernels, self._speed)
        self._reported_kernels = kernels

    def _kernels(self) -> dict[str, bool]:
        """Whether each kernel is on in all the trainers that are ready; while none is, as it last was."""
        kernels: dict[str, bool] = {}
        for slot in self._slots:
            for name, is_on in slot.supervisor.kernels.items():
                kernels[name] = is_on and kernels.get(name, True)
        return kernels or self._reported_kernels

    def _dismiss_calls(self) -> None:
        with suppress(Empty):
            while True:
                self._calls.get_nowait().set_result(None)

    def _work(self, slot: Slot) -> None:
        while not self._stopping.is_set():
            call = None
            try:
                slot.supervisor.warm()
                call = self._calls.get(timeout=0.2)
                slot.drain()
            except Empty:
                pass
            except OperationalError as error:
                log.warning("A slot cannot reach the database: %s", error.orig)
            except Exception:
                # The lease runs out, so the unit is tried again, but not without end.
                log.exception("A slot failed.")
                self._stopping.wait(1)
            if call is not None:
                call.set_result(None)
        slot.supervisor.close()

    def _keep_leases(self) -> None:
        # Here, so that the start does not wait for it. Slots beyond the cores only take turns.
        if speed := measured_speed():
            self._speed = speed / max(len(self._slots) / usable_cores(), 1)
        renewed = -math.inf
        while not self._stopping.wait(_CHECK_SECONDS):
            renew = time.monotonic() - renewed >= self._service.settings.lease_seconds / 4
            try:
                for slot in self._slots:
                    claimed = slot.held
                    if claimed and not ledger.still_held(self._service, claimed, renew=renew):
                        slot.lost = claimed
                if renew:
                    self._report_alive()
                    renewed = time.monotonic()
                elif self._kernels() != self._reported_kernels:
                    self._report_alive()
            except OperationalError:
                pass  # The fits go on. The reaper allows for an outage.
            except Exception:
                log.exception("Leases could not be renewed.")
