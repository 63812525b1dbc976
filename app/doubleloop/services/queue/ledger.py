"""Claim, renew and finish units. Embedded and Celery workers share this code.

A unit's cells are committed in the transaction that removes it, and only under the token of its latest claim. So a
repeated message, a lost message and a worker that wakes up late are all harmless.
"""

import logging
import secrets
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import and_, bindparam, exists, func, insert, or_, select, update
from sqlalchemy.orm import Session, aliased

from doubleloop.services.context import Service
from doubleloop.services.experiments import definition, webhooks
from doubleloop.services.queue.sizing import unit_stop
from doubleloop.stages.versions import relevant
from doubleloop.store.database import Now
from doubleloop.store.models import ACTIVE, Experiment, InnerCell, OuterCell, Track, Unit, Worker

log = logging.getLogger(__name__)

WAITING = {"token": None, "worker": None, "lease_until": None}
LIVE_SLOTS = select(func.coalesce(func.sum(Worker.slots), 0)).where(Worker.alive_until > Now()).scalar_subquery()
_MOST_NOTES = 20

_ITS_TRACK = and_(Track.experiment == Unit.experiment, Track.entry == Unit.entry, Track.method == Unit.method)
_READY = and_(Unit.token.is_(None), or_(~Unit.is_outer, Unit.start < Track.tuned_splits))
_held = aliased(Unit)
_RUNNING = select(func.count()).where(_held.experiment == Experiment.serial, _held.token.is_not(None)).scalar_subquery()
# Fewest running first, so that a small experiment overtakes a large one; then in turns.
_DESERVING = (
    select(Experiment.serial, Experiment.versions, Experiment.plugins)
    .where(Experiment.status.in_(ACTIVE), exists().where(Unit.experiment == Experiment.serial, _ITS_TRACK, _READY))
    .order_by(_RUNNING, Experiment.served_at, Experiment.serial)
)
_LOCKED = select(Experiment).where(Experiment.serial == bindparam("serial")).with_for_update()
# Untimed tracks first, for an early estimate of the time left; then outer fits, for early scores.
_NEXT_UNIT = (
    select(Unit, Now(), LIVE_SLOTS)
    .join(Track, _ITS_TRACK)
    .where(Unit.experiment == bindparam("serial"), _READY)
    .order_by(Track.inner_done + Track.outer_done > 0, ~Unit.is_outer, Unit.entry, Unit.method, Unit.start)
    .limit(1)
)
_OPEN_TRACKS = select(Track).where(Track.experiment == bindparam("serial"), Track.outer_done < Track.outer_total)
_HELD = select(Unit, Track).join(Track, _ITS_TRACK).where(Unit.token == bindparam("token"))
_FIRST_UNFINISHED = select(func.min(Unit.start)).where(
    Unit.experiment == bindparam("serial"),
    Unit.entry == bindparam("entry"),
    Unit.method == bindparam("method"),
    ~Unit.is_outer,
)


@dataclass(frozen=True)
class Identity:
    """Who claims."""

    id: str
    versions: dict[str, str]

    def can_run(self, versions: dict[str, str] | None, plugins: list[str]) -> bool:
        """`versions` are those that the experiment began with, if it has begun."""
        return all(name in self.versions for name in plugins) and versions in (None, relevant(self.versions, plugins))


@dataclass(frozen=True)
class Claim:
    token: str
    experiment_id: str
    experiment: int
    entry: int
    method: int
    is_outer: bool
    start: int
    stop: int
    losses: int


@dataclass
class Finished:
    """The cells at the front of a unit, in order. The rest of the unit is handed back."""

    rows: list[dict[str, Any]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    notes: Counter[str] = field(default_factory=Counter)
    reused: int = 0
    timed: int = 0
    seconds: float = 0.0


def live_workers(session: Session) -> list[Identity]:
    live = select(Worker.id, Worker.versions).where(Worker.alive_until > Now(), Worker.slots > 0)
    return [Identity(*row) for row in session.execute(live)]


def has_ready_work(service: Service) -> bool:
    with service.database.read() as session:
        return session.execute(_DESERVING.order_by(None).limit(1)).first() is not None


def claim(service: Service, worker: Identity) -> Claim | None:
    with service.database.read() as session:
        deserving = session.execute(_DESERVING).all()
    for serial, versions, plugins in deserving:
        if worker.can_run(versions, plugins):
            with service.database.write() as session:
                if claimed := _claim_from(service, session, serial, worker):
                    return claimed
    return None


def lock_experiment(session: Session, serial: int) -> Experiment | None:
    return session.scalar(_LOCKED, {"serial": serial})


def _claim_from(service: Service, session: Session, serial: int, worker: Identity) -> Claim | None:
    experiment = lock_experiment(session, serial)
    if experiment is None or experiment.status not in ACTIVE:
        return None
    if not worker.can_run(experiment.versions, experiment.plugins):
        return None
    if (found := session.execute(_NEXT_UNIT, {"serial": serial}).first()) is None:
        return None
    unit, now, slots = found
    tracks = session.scalars(_OPEN_TRACKS, {"serial": serial}).all()
    track = next(track for track in tracks if (track.entry, track.method) == (unit.entry, unit.method))
    order = definition.load(service, serial).entries[unit.entry].orders[unit.method]
    stop = unit_stop(unit, track, tracks, order, slots)
    place = {"experiment": serial, "entry": unit.entry, "method": unit.method, "is_outer": unit.is_outer}
    if stop < unit.stop:
        session.add(Unit(**place, start=stop, stop=unit.stop))
    unit.stop, unit.token, unit.worker = stop, secrets.token_hex(12), worker.id
    unit.lease_until = now + service.settings.lease_seconds
    experiment.status, experiment.served_at = "running", now
    experiment.versions = relevant(worker.versions, experiment.plugins)
    experiment.started_at = experiment.started_at or now
    return Claim(
        unit.token, experiment.id, serial, unit.entry, unit.method, unit.is_outer, unit.start, stop, unit.losses
    )


def still_held(service: Service, claimed: Claim, *, renew: bool) -> bool:
    mine = Unit.token == claimed.token
    if not renew:
        with service.database.read() as session:
            return session.scalar(select(Unit.serial).where(mine)) is not None
    with service.database.write() as session:
        extend = update(Unit).where(mine).values(lease_until=Now() + service.settings.lease_seconds)
        return session.scalar(extend.returning(Unit.serial)) is not None


def finish(service: Service, claimed: Claim, finished: Finished) -> bool:
    """False if the unit was cancelled or given to another worker, in which case nothing is written."""
    with service.database.write() as session:
        experiment = lock_experiment(session, claimed.experiment)
        held = session.execute(_HELD, {"token": claimed.token}).first()
        if experiment is None or held is None:
            return False
        unit, track = held
        if finished.rows:
            # On the connection, because the session's bulk insert parts rows by which of their values are null.
            session.connection().execute(insert(OuterCell if unit.is_outer else InnerCell), finished.rows)
        if unit.start + len(finished.rows) == unit.stop:
            session.delete(unit)
        else:
            rest = {**WAITING, "start": unit.start + len(finished.rows)}
            session.execute(update(Unit).where(Unit.serial == unit.serial).values(rest))
        if not claimed.is_outer:
            place = {"serial": claimed.experiment, "entry": claimed.entry, "method": claimed.method}
            frontier = session.scalar(_FIRST_UNFINISHED, place)
            order = definition.load(service, claimed.experiment).entries[claimed.entry].orders[claimed.method]
            track.tuned_splits = order.splits_before(track.inner_total if frontier is None else frontier)
        _count(experiment, track, finished, outer=claimed.is_outer)
        if experiment.done == experiment.total:
            _conclude(session, experiment)
    return True


def _count(experiment: Experiment, track: Track, finished: Finished, *, outer: bool) -> None:
    done, failed = len(finished.rows), len(finished.errors)
    experiment.done += done
    experiment.failed += failed
    experiment.reused += finished.reused
    for name, amount in (("done", done), ("failed", failed), ("timed", finished.timed), ("seconds", finished.seconds)):
        column = f"{'outer' if outer else 'inner'}_{name}"
        setattr(track, column, getattr(track, column) + amount)
    track.first_error = track.first_error or next(iter(finished.errors), None)
    if finished.notes:
        track.notes = dict((Counter(track.notes) + finished.notes).most_common(_MOST_NOTES))


def _conclude(session: Session, experiment: Experiment) -> None:
    tracks = session.scalars(select(Track).where(Track.experiment == experiment.serial)).all()
    if any(track.outer_failed < track.outer_total for track in tracks):
        end(session, experiment, "succeeded")
    else:
        end(session, experiment, "failed", f"No method has any result. {tracks[0].first_error}")


def end(session: Session, experiment: Experiment, status: str, error: str | None = None) -> None:
    """The caller holds the experiment's lock. A worker that finds its token gone stops its fit."""
    experiment.status, experiment.error, experiment.finished_at = status, error, Now()
    session.execute(update(Unit).where(Unit.experiment == experiment.serial).values(WAITING))
    webhooks.enqueue(session, experiment)
    log.info("The experiment ended as %s.", status, extra={"experiment": experiment.id})
