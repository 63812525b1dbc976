"""One core's worth of work: claim a unit, have it fitted, commit it, and claim the next."""

import logging
import threading
import time
from contextlib import suppress

from sqlalchemy.exc import DBAPIError, OperationalError
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_when_event_set, wait_fixed

from doubleloop.errors import NotFound
from doubleloop.logs import experiment_id
from doubleloop.services.context import Service
from doubleloop.services.queue import ledger
from doubleloop.services.queue.assignment import prepare
from doubleloop.services.queue.fair_share import FairShare
from doubleloop.services.queue.ledger import Claim, Finished
from doubleloop.services.queue.workers import Identity
from doubleloop.stages.spare_outputs import SpareOutputs
from doubleloop.tasks.problem import Features, Problem, features_of
from doubleloop_worker.supervisor import Interrupted, Supervisor

log = logging.getLogger(__name__)

_RETRY_SECONDS = 0.5


class Slot:
    """A thread's share of a worker: one trainer, and the unit that it is working on."""

    def __init__(
        self, service: Service, worker: Identity, share: FairShare, spares: SpareOutputs, stopping: threading.Event
    ) -> None:
        self._service = service
        self._worker = worker
        self._share = share
        self._spares = spares
        self._stopping = stopping
        self.supervisor = Supervisor(service.settings)
        # The pool's keeper renews `held`, and sets `lost` to it if it finds the token gone.
        self.held: Claim | None = None
        self.lost: Claim | None = None

    def drain(self) -> None:
        """Work until nothing is ready."""
        # A worker whose trainer does not start must not take work from those whose trainers do.
        while not self._stopping.is_set() and self.supervisor.is_ready():
            if not (claimed := ledger.claim(self._service, self._worker, self._share)):
                return
            # There may be more than this slot can take.
            self._service.work_may_be_ready.set()
            self.held = claimed
            experiment_id.set(claimed.job_id)
            try:
                with self._share.serving(claimed.job):
                    started = time.monotonic()
                    finished = self._compute(claimed)
                    finished.elapsed = time.monotonic() - started
                    self._commit(claimed, finished)
            finally:
                self.held = None
                experiment_id.set(None)

    def _compute(self, claimed: Claim) -> Finished:
        def check() -> None:
            if self._stopping.is_set() or self.lost is claimed:
                raise Interrupted

        def load() -> tuple[Problem, Features]:
            entry = assignment.entry
            return entry.problem, features_of(entry.table, entry.problem)

        try:
            assignment = prepare(self._service, claimed, self._worker.versions, self._spares)
            with suppress(Interrupted):
                self.supervisor.run(
                    assignment.batch, assignment.entry.problem_key, load, assignment.work.outcomes, check
                )
        except NotFound:
            return Finished()
        except OperationalError as error:
            log.warning("A unit is handed back, because the database failed: %s", error.orig)
            return Finished()
        self._spares.keep(claimed.track, assignment.batch, assignment.work.outcomes)
        return assignment.finished(self.supervisor.seconds)

    def _commit(self, claimed: Claim, finished: Finished) -> None:
        """Store the finished cells, waiting out an outage of the database.

        Trying again is safe, as the token is good only once.
        """
        Retrying(
            retry=retry_if_exception(_is_outage),
            wait=wait_fixed(_RETRY_SECONDS),
            after=_warn_of_outage,
            stop=stop_when_event_set(self._stopping),
            # A stopping worker gives the cells up, and the lease hands the unit to another.
            retry_error_callback=lambda _: None,
        )(ledger.finish, self._service, claimed, finished)


def _is_outage(error: BaseException) -> bool:
    return isinstance(error, OperationalError) or (isinstance(error, DBAPIError) and error.connection_invalidated)


def _warn_of_outage(state: RetryCallState) -> None:
    error = state.outcome.exception() if state.outcome else None
    if state.attempt_number == 1 and isinstance(error, DBAPIError):
        log.warning("Finished cells wait for the database: %s", error.orig)
