"""Decide which job gets a free slot, so that the queue shares seconds and not turns.

Keys share the seconds equally, and so do the jobs of one key. A new job also gets a head start, so that a small one
waits for about one fit. Each worker process keeps its own accounts: if each shares fairly, then all together do.
"""

import threading
import time
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

# A job goes first until it has had this long. It should see a small experiment through on a busy machine.
HEAD_START_SECONDS = 5.0
# So many new jobs may go first in a row. Each ordinary turn then allows one more, so no job starves.
_MOST_PASSES = 4


@dataclass(frozen=True)
class Waiting:
    """A job that has work ready, with the seconds that all workers have spent on it."""

    serial: int
    owner: str | None
    seconds: float


@dataclass
class _Accounts:
    """The seconds that some rivals have had. A newcomer starts level with them, and one that leaves is forgotten."""

    spent: dict[Hashable, float] = field(default_factory=dict)

    def keep(self, present: Collection[Hashable], level: Callable[..., float]) -> None:
        self.spent = {key: seconds for key, seconds in self.spent.items() if key in present}
        start = level(self.spent.values(), default=0.0)
        self.spent = {key: self.spent.get(key, start) for key in present}

    def charge(self, key: Hashable, seconds: float) -> None:
        if key in self.spent:
            self.spent[key] += seconds


@dataclass
class _OwnJobs:
    """The accounts of one key's jobs."""

    accounts: _Accounts = field(default_factory=_Accounts)
    passes: int = _MOST_PASSES
    newest_passed: int = 0

    def choose(self, waiting: Sequence[Waiting], running: dict[int, float]) -> Waiting:
        # A new job starts at the back, since its head start is what gets it to the front.
        self.accounts.keep({*running, *(job.serial for job in waiting)}, max)
        fair = min(waiting, key=lambda job: (self.accounts.spent[job.serial] + running.get(job.serial, 0), job.serial))
        for job in sorted(waiting, key=lambda job: -job.serial):
            if job.seconds + running.get(job.serial, 0) >= HEAD_START_SECONDS:
                continue
            if job.seconds or job.serial in running:
                return job
            if job is fair:
                break
            # The rest of a batch must not use up the passes that the next arrival will need.
            if self.passes >= (1 if job.serial > self.newest_passed else _MOST_PASSES):
                self.passes -= 1
                self.newest_passed = max(job.serial, self.newest_passed)
                return job
            if job.serial > self.newest_passed:
                # An ordinary turn earns it a pass, which the head starts of older jobs would not.
                break
        self.passes = min(self.passes + 1, _MOST_PASSES)
        return fair


class FairShare:
    """The accounts of one worker process, which its slots share."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._owners = _Accounts()
        self._jobs: dict[str | None, _OwnJobs] = {}
        self._running: dict[object, tuple[Waiting, float]] = {}

    def choose(self, waiting: Sequence[Waiting]) -> Waiting:
        """The job that deserves the next slot. Units that are still running count for as long as they have run."""
        with self._lock:
            running: dict[str | None, dict[int, float]] = {job.owner: {} for job in waiting}
            for job, since in self._running.values():
                seconds_by_job = running.setdefault(job.owner, {})
                seconds_by_job[job.serial] = seconds_by_job.get(job.serial, 0) + self._clock() - since
            self._owners.keep(running, min)
            self._jobs = {owner: self._jobs.get(owner) or _OwnJobs() for owner in running}
            spent = {
                owner: self._owners.spent[owner] + sum(seconds_by_job.values())
                for owner, seconds_by_job in running.items()
            }
            owner = min(waiting, key=lambda job: (spent[job.owner], -job.serial)).owner
            return self._jobs[owner].choose([job for job in waiting if job.owner == owner], running[owner])

    @contextmanager
    def serving(self, job: Waiting) -> Iterator[None]:
        """Charges the job and its key for as long as the block takes."""
        ticket = object()
        with self._lock:
            self._running[ticket] = job, self._clock()
        try:
            yield
        finally:
            with self._lock:
                seconds = self._clock() - self._running.pop(ticket)[1]
                self._owners.charge(job.owner, seconds)
                if job.owner in self._jobs:
                    self._jobs[job.owner].accounts.charge(job.serial, seconds)
