"""Upload, submit, and ask for folds."""

import json
import os
import secrets
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doubleloop.client.experiment import Experiment
from doubleloop.client.frames import as_parquet
from doubleloop.client.model import Model
from doubleloop.client.notices import tell
from doubleloop.client.transport import Transport

# Pairs of training and test rows, as scikit-learn takes for `cv=`.
Folds = list[tuple[NDArray[np.intp], NDArray[np.intp]]]


class Client:
    def __init__(
        self, url: str = "http://127.0.0.1:8000", api_key: str | None = None, *, retry_seconds: float = 30
    ) -> None:
        self._transport = Transport(url, api_key, retry_seconds)
        self._told_by_dataset: dict[str, list[str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.http.close()

    def upload(self, data: pd.DataFrame | str | Path, name: str | None = None, **fields: Any) -> dict[str, Any]:
        """`fields` are those of `POST /v1/datasets`, such as `target` and `origin`. A frame needs a name."""
        given = {key: json.dumps(v) if isinstance(v, dict) else v for key, v in (fields | {"name": name}).items()}
        with ExitStack() as stack:
            file: tuple[str, Any]
            if isinstance(data, str | os.PathLike):
                file = Path(data).name, stack.enter_context(Path(data).open("rb"))
            elif name is None:
                raise ValueError("A DataFrame has no name of its own. Give name=.")
            else:
                file = "frame.parquet", as_parquet(data)
            form = {key: value for key, value in given.items() if value is not None}
            dataset = self._transport.json("POST", "/v1/datasets", files={"file": file}, data=form)
        self._told_by_dataset[dataset["id"]] = [warning["message"] for warning in dataset["warnings"]]
        tell(warning | {"message": _about(dataset["name"], warning["message"])} for warning in dataset["warnings"])
        return dataset

    def validate(self, spec: Mapping[str, Any]) -> dict[str, Any]:
        return self._transport.post("/v1/experiments/validate", spec)

    def submit(self, spec: Mapping[str, Any], *, idempotency_key: str | None = None) -> Experiment:
        key = idempotency_key or secrets.token_hex(16)
        info = self._transport.post("/v1/experiments", spec, idempotency_key=key)
        # An experiment repeats the warnings of its datasets, under the names that it gives them.
        told = {
            _about(entry["name"], message)
            for entry in info["spec"]["datasets"]
            for message in self._told_by_dataset.get(entry["dataset"], ())
        }
        # Once cells are in, some warnings count them, and would be out of date by the end.
        early = [] if info["progress"]["done"] else tell(info["warnings"], told)
        return Experiment(self._transport, info["id"], {*early, *told})

    def experiment(self, id: str) -> Experiment:
        return Experiment(self._transport, id)

    def experiments(self, **filters: Any) -> list[dict[str, Any]]:
        return self._transport.items("/v1/experiments", filters)

    def datasets(self) -> list[dict[str, Any]]:
        return self._transport.items("/v1/datasets", {})

    def delete_dataset(self, name_or_id: str) -> None:
        self._transport.request("DELETE", f"/v1/datasets/{quote(name_or_id, safe='')}")

    def model(self, id: str) -> Model:
        return Model(self._transport, id)

    def folds(self, labels: Iterable[Any], origins: Iterable[Any] | None = None, **options: Any) -> Folds:
        """`options` are `folds`, `repeats`, `only` and `seed`. A matrix of 0 and 1 is taken as multi-label."""
        if isinstance(labels, pd.DataFrame | np.ndarray) and labels.ndim == 2:
            matrix = np.asarray(labels)
            labels = matrix[:, 0] if matrix.shape[1] == 1 else [np.flatnonzero(row) for row in matrix]
        body = {"labels": list(labels), "origins": None if origins is None else list(origins), **options}
        answer = self._transport.post("/v1/folds", body)
        tell(answer["warnings"])
        return [(np.array(item["train"]), np.array(item["test"])) for item in answer["items"]]


def _about(dataset: str, message: str) -> str:
    return f"Dataset {dataset!r}: {message}"
