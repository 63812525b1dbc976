"""A token bucket for each caller, in this process.

The `limits` package does not fit: it has only windows, which can refuse a caller for longer than Retry-After says, and
its in-memory storage starts a thread for most requests.
"""

import time

from cachetools import LRUCache

from doubleloop.errors import TooMany

_BURST_SECONDS = 2
_MOST_BUCKETS = 10_000


class RateLimit:
    """Allows each caller so many requests a second, and bursts of twice that."""

    def __init__(self, per_second: float) -> None:
        self._rate = per_second
        self._buckets: LRUCache[object, tuple[float, float]] = LRUCache(_MOST_BUCKETS)

    def count(self, who: object) -> None:
        """Count one request of this caller. Raises TooMany if it is over the limit."""
        rate = self._rate
        now = time.monotonic()
        tokens, then = self._buckets.get(who, (rate * _BURST_SECONDS, now))
        tokens = min(tokens + (now - then) * rate, rate * _BURST_SECONDS)
        self._buckets[who] = (tokens - (tokens >= 1), now)
        if tokens < 1:
            raise TooMany(f"Over {rate:g} requests a second. Slow down; ?wait= replaces polling.")
