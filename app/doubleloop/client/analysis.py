"""A permutation test, a learning curve or an importance."""

import warnings
from typing import Any, Self
from urllib.parse import quote

import pandas as pd

from doubleloop.client.notices import DoubleloopWarning, tell
from doubleloop.client.plot import Plot
from doubleloop.client.transport import Transport
from doubleloop.client.waiting import wait_for


class Analysis:
    """An analysis on the service. `Experiment.analyse` starts one."""

    def __init__(self, transport: Transport, id: str) -> None:
        self._transport = transport
        self.id = id
        self._path = f"/v1/analyses/{quote(id, safe='')}"

    def __repr__(self) -> str:
        return f"Analysis({self.id!r})"

    def info(self) -> dict[str, Any]:
        """Its current status and warnings, and once it has succeeded its `verdict`."""
        return self._transport.json("GET", self._path)

    def wait(self, timeout: float | None = None, *, progress: bool | None = None) -> Self:
        """Block until it succeeds. Raises ExperimentFailed if it does not, and TimeoutError after `timeout` seconds."""
        tell(wait_for(self._transport, self._path, timeout, progress)["warnings"])
        return self

    def results(self) -> pd.DataFrame:
        """Its table. `attrs["complete"]` says whether the analysis was finished."""
        return self._table("results")

    def null(self) -> pd.DataFrame:
        """The score of each permutation of a permutation test."""
        return self._table("null")

    def _table(self, name: str) -> pd.DataFrame:
        pages = list(self._transport.pages(f"{self._path}/{name}", {"limit": 10_000}))
        frame = pd.DataFrame([item for page in pages for item in page["items"]])
        frame.attrs["complete"] = pages[-1]["complete"]
        if not pages[-1]["complete"]:
            message = f"{self.id} is not finished, so this is only a part of its results."
            warnings.warn(message, DoubleloopWarning, stacklevel=3)
        return frame

    def file(self, route: str, **options: Any) -> bytes:
        """Any result as the service sends it, such as `file("results", format="xlsx")`."""
        return self._transport.request("GET", f"{self._path}/{route}", params=options).content

    def plot(self, format: str = "png", **options: Any) -> Plot:
        """Fetch its plot as "png", "svg" or "pdf". `options` are the API's, such as `title`."""

        def fetch(format: str) -> bytes:
            return self.file(f"plot.{format}", **options)

        return Plot(fetch(format), format, fetch)

    def cancel(self) -> dict[str, Any]:
        """Stop the running fits, keep the finished cells, and return the new status."""
        return self._transport.json("POST", f"{self._path}/cancel")

    def resume(self) -> Self:
        """Go on after a cancellation, from the finished cells."""
        self._transport.request("POST", f"{self._path}/resume")
        return self

    def delete(self) -> None:
        """Delete it from the service, and stop it if it is still running."""
        self._transport.request("DELETE", self._path)
