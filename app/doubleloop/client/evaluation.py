"""A final model's scores on another dataset."""

from typing import Any, Self

import pandas as pd

from doubleloop.client.notices import tell
from doubleloop.client.plot import Plot
from doubleloop.client.transport import Transport
from doubleloop.client.waiting import wait_for


class Evaluation:
    """An external validation on the service. `Model.evaluate` makes one."""

    def __init__(self, transport: Transport, info: dict[str, Any]) -> None:
        self.id: str = info["id"]
        self._transport = transport
        self._info = info
        self._path = f"/v1/models/{info['model']}/evaluations/{self.id}"
        # `Model.evaluate` has issued the warnings of one that is finished already.
        self._has_warned = info["status"] == "succeeded"

    def __repr__(self) -> str:
        return f"Evaluation({self.id!r}, dataset={self._info['dataset']!r})"

    def info(self) -> dict[str, Any]:
        """All that the service says of it: its `status`, and once that is "succeeded" its `rows` and `warnings`."""
        if self._info["status"] != "succeeded":
            self._info = self._transport.json("GET", self._path)
        return self._info

    def wait(self, timeout: float | None = None, *, progress: bool | None = None) -> Self:
        """Block until it is scored. Raises ExperimentFailed if that fails, and TimeoutError after `timeout` seconds."""
        if not self._has_warned:
            self._info = wait_for(self._transport, self._path, timeout, progress)
            tell(self._info["warnings"])
            self._has_warned = True
        return self

    def scores(self) -> pd.DataFrame:
        """Each metric of the experiment, with its 95% interval."""
        return pd.DataFrame(self.wait().info()["scores"])

    def calibration(self) -> pd.DataFrame:
        """The calibration intercept, slope and observed/expected ratio: of the positive class, or of each class."""
        info = self.wait().info()
        return pd.DataFrame([info["calibration"]] if info["calibration"] else info["calibration_by_class"])

    def plot(self, kind: str = "roc", format: str = "png", **options: Any) -> Plot:
        """Fetch a plot as "png", "svg" or "pdf". `options` are the API's, such as `label` and `title`."""

        def fetch(format: str) -> bytes:
            return self._transport.request("GET", f"{self._path}/plots/{kind}.{format}", params=options).content

        self.wait()
        return Plot(fetch(format), format, fetch)

    def delete(self) -> None:
        """Delete it from the service. The model and the dataset stay."""
        self._transport.request("DELETE", self._path)
