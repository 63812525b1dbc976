"""An analysis, such as a permutation test or a learning curve."""

from collections.abc import Collection
from typing import Any, Self
from urllib.parse import quote

import pandas as pd

from doubleloop.client.job import Job
from doubleloop.client.notices import tell
from doubleloop.client.plot import Plot
from doubleloop.client.transport import Transport
from doubleloop.client.waiting import wait_for


class Analysis(Job):
    """An analysis on the service. `Experiment.analyse` starts one."""

    def __init__(self, transport: Transport, id: str, issued: Collection[str] = ()) -> None:
        super().__init__(transport, id, f"/v1/analyses/{quote(id, safe='')}")
        self._issued = issued

    def wait(self, timeout: float | None = None, *, progress: bool | None = None) -> Self:
        """Block until it succeeds. Raises ExperimentFailed if it does not, and TimeoutError after `timeout` seconds."""
        tell(wait_for(self._transport, self._path, timeout, progress)["warnings"], self._issued)
        return self

    def results(self) -> pd.DataFrame:
        """Its table. `attrs["complete"]` says whether the analysis was finished."""
        return self.table("results", limit=10_000)

    def null(self) -> pd.DataFrame:
        """The score of each permutation of a permutation test."""
        return self.table("null", limit=10_000)

    def plot(self, format: str = "png", **options: Any) -> Plot:
        """Fetch its plot as "png", "svg" or "pdf". `options` are the API's, such as `title`."""

        def fetch(format: str) -> bytes:
            return self.file(f"plot.{format}", **options)

        return Plot(fetch(format), format, fetch)
