"""How fast a machine is beside the one on which the rates were measured."""

import time

import numpy as np

from doubleloop.costs.rates import rates

_TRIES = 15


def probe_seconds() -> float:
    """The processor time of about a millisecond's work, in Python and in compiled code, at its best."""
    values = np.random.RandomState(0).random_sample(4000)
    times = []
    for _ in range(_TRIES):
        start = time.thread_time()
        sum(len(str(number)) for number in range(5000))
        np.argsort(values, kind="stable").cumsum()
        times.append(time.thread_time() - start)
    return min(times)


def measured_speed() -> float | None:
    """This machine's speed, where 2 is twice the reference machine's. None if its clock is too coarse to tell."""
    seconds = probe_seconds()
    return round(rates()["probe"]["seconds"] / seconds, 2) if seconds else None
