"""A token bucket for each caller, in this process."""

import time

from doubleloop.errors import TooMany

_BURST_SECONDS = 2
_MOST_BUCKETS = 10_000


class RateLimit:
    def __init__(self, per_second: float) -> None:
        self._rate = per_second
        self._buckets: dict[object, tuple[float, float]] = {}

    def count(self, who: object) -> None:
        rate, now = self._rate, time.monotonic()
        tokens, then = self._buckets.pop(who, (rate * _BURST_SECONDS, now))
        tokens = min(tokens + (now - then) * rate, rate * _BURST_SECONDS)
        self._buckets[who] = (tokens - (tokens >= 1), now)
        if len(self._buckets) > _MOST_BUCKETS:
            del self._buckets[next(iter(self._buckets))]
        if tokens < 1:
            raise TooMany(f"Over {rate:g} requests a second. Slow down; ?wait= replaces polling.")
