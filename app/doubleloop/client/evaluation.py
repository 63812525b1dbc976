"""A final model's scores on another dataset."""

from typing import Any

import pandas as pd

from doubleloop.client.plot import Plot
from doubleloop.client.transport import Transport


class Evaluation:
    """An external validation on the service. `Model.evaluate` makes one."""

    def __init__(self, transport: Transport, info: dict[str, Any]) -> None:
        self.id: str = info["id"]
        self._transport, self._info, self._path = transport, info, f"/v1/models/{info['model']}/evaluations/{self.id}"

    def __repr__(self) -> str:
        return f"Evaluation({self.id!r}, dataset={self._info['dataset']!r})"

    def info(self) -> dict[str, Any]:
        """All that the service says of it, with its `rows` and `warnings`."""
        return self._info

    def scores(self) -> pd.DataFrame:
        """Each metric of the experiment, with its 95% interval."""
        return pd.DataFrame(self._info["scores"])

    def calibration(self) -> pd.DataFrame:
        """The calibration intercept, slope and observed/expected ratio: of the positive class, or of each class."""
        one = self._info["calibration"]
        return pd.DataFrame([one] if one else self._info["calibration_by_class"])

    def plot(self, kind: str = "roc", format: str = "png", **options: Any) -> Plot:
        """Fetch a plot as "png", "svg" or "pdf". `options` are the API's, such as `label` and `title`."""

        def fetch(format: str) -> bytes:
            return self._transport.request("GET", f"{self._path}/plots/{kind}.{format}", params=options).content

        return Plot(fetch(format), format, fetch)

    def delete(self) -> None:
        """Delete it from the service. The model and the dataset stay."""
        self._transport.request("DELETE", self._path)
