"""A final model: a method tuned and fitted on all rows."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlencode

import pandas as pd

from doubleloop.client.evaluation import Evaluation
from doubleloop.client.frames import as_table
from doubleloop.client.labels import with_typed_labels
from doubleloop.client.manuscripts import WrittenUp
from doubleloop.client.notices import tell
from doubleloop.client.transport import Transport
from doubleloop.client.waiting import wait_for

_VALUES_A_REQUEST = 50_000


def _uploaded(dataset: object, method: str) -> str:
    """The id or the name of a dataset that is given by one of those, or by its description."""
    reference = dataset["id"] if isinstance(dataset, Mapping) else dataset
    if not isinstance(reference, str):
        raise TypeError(f"This takes an uploaded dataset. Give {method}(client.upload(data, name)).")
    return reference


class Model(WrittenUp):
    """A final model on the service. `Experiment.fit` starts one."""

    def __init__(self, transport: Transport, id: str) -> None:
        super().__init__(transport, id, f"/v1/models/{quote(id, safe='')}")

    def wait(self, timeout: float | None = None, *, progress: bool | None = None) -> Self:
        """Block until it is fitted. Raises ExperimentFailed if that fails, and TimeoutError after `timeout` seconds."""
        tell(wait_for(self._transport, self._path, timeout, progress)["warnings"])
        return self

    def predict(
        self,
        rows: pd.DataFrame | str | Path,
        *,
        as_text: bool = False,
        explain: bool = False,
        horizon: float | None = None,
        curve: bool = False,
    ) -> pd.DataFrame:
        """Predict the rows of a file or a DataFrame: `predicted`, `scores` and `score_kind`, with the frame's index.

        Columns that are no feature are ignored. Labels have the target's type, unless `as_text`. For a file,
        `attrs["lines"]` holds each row's line. `explain` adds `baseline` and `contributions`, which add up to `score`.
        A survival model adds `risk`, by the `horizon` or its dataset's own, and with `curve` the risk at many times.
        """
        info = self.info()
        options = {"explain": explain, "horizon": horizon, "curve": curve}
        given = {name: value for name, value in options.items() if value is not None and value is not False}
        query = f"?{urlencode(given)}" if given else ""
        if isinstance(rows, str | Path):
            frame = self._predict_file(Path(rows), query)
        else:
            frame = self._predict_frame(rows, info["features"], query)
        if as_text:
            return frame
        entries = self._transport.json("GET", f"/v1/experiments/{info['experiment']}")["spec"]["datasets"]
        entry = next(candidate for candidate in entries if candidate["name"] == info["dataset"])
        return with_typed_labels(frame, self._transport, info["experiment"], entry)

    def _predict_file(self, file: Path, query: str) -> pd.DataFrame:
        answer = self._transport.json(
            "POST", f"{self._path}/file-predictions{query}", files={"file": (file.name, file.read_bytes())}
        )
        tell(answer["warnings"])
        frame = pd.DataFrame(answer["items"])
        frame.attrs["lines"] = answer["lines"]
        return frame

    def _predict_frame(self, rows: pd.DataFrame, features: Mapping[str, str], query: str) -> pd.DataFrame:
        named = as_table(rows)
        used = named[[name for name in features if name in named]].astype(object)
        # Not to_json, which rounds.
        records = used.where(used.notna(), None).to_dict("records") or [{}] * len(rows)
        items = []
        notices = []
        step = max(_VALUES_A_REQUEST // len(features), 1)
        for start in range(0, len(records), step):
            answer = self._transport.post(f"{self._path}/predictions{query}", {"rows": records[start : start + step]})
            items += answer["items"]
            # A warning counts the rows of its own request.
            part = f"In the part that starts at row {start:,}: " if start else ""
            notices += [warning | {"message": part + warning["message"]} for warning in answer["warnings"]]
        tell(notices)
        return pd.DataFrame(items, rows.index, list(items[0]) if items else ["predicted", "scores", "score_kind"])

    def evaluate(self, dataset: str | Mapping[str, Any], *, wait: bool = True) -> Evaluation:
        """Score it on another dataset: a name, an id, or what `Client.upload` returned.

        With `wait=False` it returns as soon as the evaluation is queued.
        """
        reference = _uploaded(dataset, "evaluate")
        headers = {} if wait else {"Prefer": "respond-async"}
        info = self._transport.json("POST", f"{self._path}/evaluations", json={"dataset": reference}, headers=headers)
        tell(info["warnings"])
        return Evaluation(self._transport, info)

    def update(self, dataset: str | Mapping[str, Any], kind: str = "intercept") -> "Model":
        """A new final model, with the "intercept" or also the "slope" refitted on an uploaded dataset.

        The first of its `evaluations` is its cross-validated performance on those rows.
        """
        body = {"dataset": _uploaded(dataset, "update"), "kind": kind}
        info = self._transport.post(f"{self._path}/updates", body, idempotency_key=secrets.token_hex(16))
        return Model(self._transport, info["id"])

    def evaluation(self, id: str) -> Evaluation:
        """Its evaluation with this id."""
        return Evaluation(
            self._transport, self._transport.json("GET", f"{self._path}/evaluations/{quote(id, safe='')}")
        )

    def evaluations(self) -> list[Evaluation]:
        """Its evaluations on other datasets, oldest first."""
        return [Evaluation(self._transport, info) for info in self._transport.items(f"{self._path}/evaluations", {})]

    def save(self, path: str | Path) -> None:
        """Download the fitted scikit-learn model to a skops file."""
        Path(path).write_bytes(self._transport.request("GET", f"{self._path}/model.skops").content)
