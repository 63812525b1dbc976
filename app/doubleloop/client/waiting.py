"""Wait for an experiment or a final model, with a progress bar."""

import sys
import time
from typing import Any

from tqdm.auto import tqdm

from doubleloop.client.transport import ClientError, Transport

_OUTAGE_SECONDS = 600


class ExperimentFailed(ClientError):
    """The experiment or final model that was waited for failed, or was cancelled."""


def wait_for(transport: Transport, path: str, timeout: float | None, progress: bool | None) -> dict[str, Any]:
    """Poll the status at `path` until it succeeds, and return it. Raises ExperimentFailed or TimeoutError."""
    started = time.monotonic()
    if progress is None:
        progress = sys.stderr.isatty() or "ipykernel" in sys.modules
    with tqdm(unit=" cells", disable=not progress) as bar:
        while True:
            seconds_left = _OUTAGE_SECONDS if timeout is None else max(timeout - (time.monotonic() - started), 0)
            info = transport.json(
                "GET", path, params={"wait": min(seconds_left, 1)}, patience=min(seconds_left, _OUTAGE_SECONDS)
            )
            bar.total = info["progress"]["total"]
            stuck = any(warning["code"] == "no_workers" for warning in info["warnings"])
            bar.set_description("No worker can run it" if stuck else "")
            bar.update(info["progress"]["done"] - bar.n)
            if info["status"] not in ("queued", "running"):
                break
            if seconds_left == 0:
                raise TimeoutError(f"{info['id']} is still {info['status']}. It goes on; wait again, or cancel it.")
    if info["status"] != "succeeded":
        raise ExperimentFailed(info["error"] or f"{info['id']} was cancelled. Resume it to go on.")
    return info
