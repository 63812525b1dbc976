"""A final model's scores on another dataset."""

from collections.abc import Sequence
from typing import Any, Self

import pandas as pd

from doubleloop.client.job import Job
from doubleloop.client.notices import tell
from doubleloop.client.plot import Plot
from doubleloop.client.transport import Transport
from doubleloop.client.waiting import wait_for


def subgroup_options(by: str | None, cuts: Sequence[float]) -> dict[str, Any]:
    """The query for the subgroups of a column, or without one for the experiment's own."""
    options = {"by": by, "cuts": ",".join(map(str, cuts))}
    return {name: value for name, value in options.items() if value}


class Evaluation(Job):
    """An external validation on the service. `Model.evaluate` makes one.

    `table` gives any table that needs only predictions, as in `table("group-scores", by="sex")`.
    """

    def __init__(self, transport: Transport, info: dict[str, Any]) -> None:
        super().__init__(transport, info["id"], f"/v1/models/{info['model']}/evaluations/{info['id']}")
        self._info = info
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

    def rates(self) -> pd.DataFrame:
        """Sensitivity, specificity, PPV and NPV at the model's threshold, with 95% intervals. Empty if it has none."""
        return pd.DataFrame(self.wait().info()["rates"])

    def subgroups(self, by: str | None = None, cuts: Sequence[float] = (), **options: Any) -> pd.DataFrame:
        """Each figure in the groups of a column, or between `cuts` of a number, with the gaps between the groups."""
        return self.wait().table("subgroups", **subgroup_options(by, cuts), **options)

    def plot(self, kind: str = "roc", format: str = "png", **options: Any) -> Plot:
        """Fetch a plot as "png", "svg" or "pdf". `options` are the API's, such as `label` and `title`."""

        def fetch(format: str) -> bytes:
            return self.file(f"plots/{kind}.{format}", **options)

        self.wait()
        return Plot(fetch(format), format, fetch)
