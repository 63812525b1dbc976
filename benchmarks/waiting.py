"""How long a small experiment takes on two slots that others keep busy. It should wait for about one of their fits.

python benchmarks/waiting.py
"""

import time
from typing import Any

from services import data, embedded, timed

# How many other experiments there are, and the seconds of each of their fits. They sleep, and use no processor.
CROWDS = ((2, 11.0), (200, 2.0))
ARRIVALS = 3
PATIENCE_SECONDS = 45


def behind(api: Any, small: dict[str, Any], count: int, fit_seconds: float) -> None:
    """Submit so many slow experiments, and then time the small one a few times over."""
    slow = {"datasets": small["datasets"], "outer": {"repeats": 30}, "reuse": False}
    methods = [{"estimator": "troublemaker", "params": {"seconds": fit_seconds}}]
    others = [api.submit(**slow, methods=methods) for _ in range(count)]
    for _ in range(ARRIVALS):
        # Lets the slots go back to the slow fits, so that most of one is still to come.
        time.sleep(1)
        start, experiment = time.perf_counter(), api.submit(**small, reuse=False)
        info = api.get(experiment.url, params={"wait": PATIENCE_SECONDS}).json()
        seconds, progress = time.perf_counter() - start, info["progress"]
        print(
            f"Behind {count} with fits of {fit_seconds:g} s: {progress['done']} of {progress['total']} cells "
            f"after {seconds:.1f} s, or {seconds / fit_seconds:.1f} fits"
        )
        if info["status"] != "succeeded":
            break
    print(f"The others did {sum(other.done for other in others)} cells meanwhile")


def main() -> None:
    """Time the small experiment alone, and then behind each crowd."""
    for count, fit_seconds in CROWDS:
        with embedded(2) as server:
            small = {
                "datasets": [server.api.upload(data.blobs(rows=300, columns=8), target="y")["id"]],
                "methods": [{"estimator": "random_forest", "grid": {"min_samples_leaf": [1, 2, 4, 8]}}],
                "outer": {"repeats": 3},
                "inner": {"folds": 3},
            }
            print(f"Alone: {timed(server.api, small)[0]:.2f} s")
            behind(server.api, small, count, fit_seconds)


if __name__ == "__main__":
    main()
