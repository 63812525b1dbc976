"""Tell how long a job will take on this service's workers, before it starts."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from pydantic import BaseModel, Field
from sqlalchemy import func, select

from doubleloop.costs import advice
from doubleloop.costs.advice import CostedTrack
from doubleloop.costs.cost import Cost
from doubleloop.costs.fits import Trainer
from doubleloop.costs.jobs import Capacity, track_cost
from doubleloop.costs.rates import Unmeasured
from doubleloop.costs.shape import Shape, shape_of
from doubleloop.costs.tracks import TrackCosts
from doubleloop.data.table import Table
from doubleloop.errors import quoted
from doubleloop.methods.columns import as_seen_by
from doubleloop.methods.spec import Method
from doubleloop.services.context import Service
from doubleloop.services.queue.workers import able_workers, kernels_in
from doubleloop.spec.base import Notice
from doubleloop.stages.base import Stage
from doubleloop.store.models import ACTIVE, Job
from doubleloop.tasks.problem import Problem


class Estimate(BaseModel):
    """How long a job would take, and its warnings."""

    estimated_seconds: float | None = Field(
        description="From submission to the end, on the live workers. Null if a method's cost is unknown."
    )
    estimate_basis: str = Field(description="What the estimate assumes, or why there is none.")
    warnings: list[Notice]


@dataclass(frozen=True)
class TrackWork:
    """The stages of one track of a new job, with what it takes to cost them."""

    dataset: str
    stages: Sequence[Stage]
    costs: TrackCosts
    # What the track's fits were seen to take, over what they were estimated to.
    correction: float = 1

    def costed(self) -> CostedTrack:
        """The track with its cost. Raises Unmeasured."""
        try:
            cost = track_cost(self.stages, self.costs)
        except OverflowError:
            cost = Cost(math.inf)
        # A valid parameter can be as large as a number can, and its experiment must not be refused for that.
        if not math.isfinite(cost.seconds + cost.memory):
            raise Unmeasured(self.costs.track.method.name)
        cost = replace(cost, seconds=cost.seconds * self.correction, span=cost.span * self.correction)
        return CostedTrack(self.dataset, self.costs.track, cost)


@dataclass(frozen=True)
class Workforce:
    """The workers that would do a job, and a sentence on what is assumed of them."""

    capacity: Capacity
    trainer: Trainer
    basis: str

    @classmethod
    def of(cls, service: Service, distributions: Collection[str], *, shortcuts: bool) -> "Workforce":
        """The live workers that have these distributions; or if there are none, one slot."""
        with service.database.read() as session:
            workers = able_workers(session, distributions)
            others = session.scalar(select(func.count(Job.serial)).where(Job.status.in_(ACTIVE))) or 0
        kernels_off = {name for worker in workers for name, is_on in kernels_in(worker.versions).items() if not is_on}
        trainer = Trainer(shortcuts, service.settings.fit_memory_mb << 20, frozenset(kernels_off))
        if not workers:
            return cls(Capacity(1, 1), trainer, "No live worker can run it, so this assumes one slot of usual speed.")
        slots = sum(worker.slots for worker in workers)
        speed = sum(worker.slots * (worker.speed or 1) for worker in workers) / slots
        basis = f"This assumes {slots} {'slot' if slots == 1 else 'slots'} with no other work, and no reused cell."
        if others:
            basis += f" It will share them with {others} other {'job' if others == 1 else 'jobs'}, and so take longer."
        return cls(Capacity(slots, speed), trainer, basis)

    def estimate(self, work: Sequence[TrackWork], fewer: str) -> Estimate:
        """The estimate of a job's tracks. `fewer` says how to ask for less of this kind of job."""
        tracks = []
        unmeasured = None
        for each in work:
            try:
                tracks.append(each.costed())
            except Unmeasured as error:
                unmeasured = str(error)
        seconds = self.capacity.seconds_for(track.cost for track in tracks)
        warnings = list(advice.long_run(tracks, seconds, fewer, are_all=unmeasured is None))
        warnings += advice.memory_limit(tracks, self.trainer.memory_bytes)
        if unmeasured:
            reason = f"The cost of {quoted(unmeasured)} is unknown, so the time is told only once its fits are timed."
            return Estimate(estimated_seconds=None, estimate_basis=reason, warnings=warnings)
        return Estimate(estimated_seconds=round(seconds, 1), estimate_basis=self.basis, warnings=warnings)


def shapes_of(problem: Problem, table: Table) -> Callable[[Method], Shape]:
    """What gives a table's shape as a method sees it. Most see all columns, which are looked at only once."""
    whole = cache(partial(shape_of, problem, table))

    def shape_for(method: Method) -> Shape:
        seen = as_seen_by(method, problem, table)
        return whole() if seen is problem else shape_of(seen, table)

    return shape_for
