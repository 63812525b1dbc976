"""The queue's sharing, played out on a clock of its own."""

import heapq
from collections import Counter
from dataclasses import dataclass
from itertools import count

from doubleloop.services.queue.fair_share import FairShare, Waiting


@dataclass
class Job:
    unit_seconds: float
    units: int = 10**9
    owner: str | None = None
    arrives: float = 0
    spent: float = 0
    ended: float | None = None


def play(jobs, seconds, slots=2):
    """Runs the jobs, which are in the order of their arrival, and returns them."""
    now, order = 0.0, count()
    share, free = FairShare(lambda: now), [(0.0, next(order), None, None) for _ in range(slots)]
    while free and free[0][0] < seconds:
        now, _, job, serving = heapq.heappop(free)
        if job:
            serving.__exit__(None, None, None)
            job.spent, job.ended = job.spent + job.unit_seconds, now
        ready = [Waiting(n, job.owner, job.spent) for n, job in enumerate(jobs, 1) if job.units and job.arrives <= now]
        chosen = share.choose(ready)
        (serving := share.serving(chosen)).__enter__()
        (job := jobs[chosen.serial - 1]).units -= 1
        heapq.heappush(free, (now + job.unit_seconds, next(order), job, serving))
    return jobs


def test_a_small_job_waits_for_one_fit_of_the_long_ones():
    *_, small = play([Job(11), Job(11), Job(0.05, units=10, arrives=30)], 200)
    assert small.units == 0
    assert small.ended - small.arrives < 11 + 0.5


def test_a_small_job_does_not_wait_for_200_others():
    *_, small = play([*(Job(1) for _ in range(200)), Job(0.05, units=10, arrives=20)], 100)
    assert small.units == 0
    assert small.ended - small.arrives < 10


def test_seconds_are_shared_and_not_turns():
    slow, quick = play([Job(10), Job(0.1)], 1000)
    assert abs(slow.spent - quick.spent) <= 20


def test_one_keys_many_jobs_do_not_crowd_out_anothers():
    spent = Counter()
    for job in play([*(Job(1, owner="many") for _ in range(50)), Job(1, owner="one", arrives=100)], 300):
        spent[job.owner] += job.spent
    assert 190 < spent["one"] < 210


def test_a_stream_of_new_jobs_starves_no_old_one():
    jobs = play([Job(1), *(Job(1, units=3, arrives=10 + index / 2) for index in range(600))], 300)
    assert jobs[0].ended > 100
    assert jobs[1].units == 0
