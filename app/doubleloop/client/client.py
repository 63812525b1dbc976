"""Upload, submit, and ask for folds."""

import json
import secrets
import warnings
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doubleloop.client.experiment import Experiment
from doubleloop.client.transport import Transport

# Pairs of training and test rows, as scikit-learn takes for `cv=`.
Folds = list[tuple[NDArray[np.intp], NDArray[np.intp]]]


class Client:
    def __init__(
        self, url: str = "http://127.0.0.1:8000", api_key: str | None = None, *, retry_seconds: float = 30
    ) -> None:
        self._transport = Transport(url, api_key, retry_seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._transport.http.close()

    def upload(self, data: pd.DataFrame | str | Path, name: str | None = None, **fields: Any) -> dict[str, Any]:
        """`fields` are those of `POST /v1/datasets`, such as `target` and `origin`. A frame needs a name."""
        given = {key: json.dumps(v) if isinstance(v, dict) else v for key, v in (fields | {"name": name}).items()}
        with ExitStack() as stack:
            file: tuple[str, Any]
            if not isinstance(data, pd.DataFrame):
                file = Path(data).name, stack.enter_context(Path(data).open("rb"))
            elif name is None:
                raise ValueError("A DataFrame has no name of its own. Give name=.")
            else:
                file = "frame.parquet", _as_parquet(data)
            form = {key: value for key, value in given.items() if value is not None}
            return self._transport.json("POST", "/v1/datasets", files={"file": file}, data=form)

    def validate(self, spec: Mapping[str, Any]) -> dict[str, Any]:
        return self._post("/v1/experiments/validate", spec)

    def submit(self, spec: Mapping[str, Any], *, idempotency_key: str | None = None) -> Experiment:
        key = {"Idempotency-Key": idempotency_key or secrets.token_hex(16)}
        return self.experiment(self._post("/v1/experiments", spec, key)["id"])

    def experiment(self, id: str) -> Experiment:
        return Experiment(self._transport, id)

    def experiments(self, **filters: Any) -> list[dict[str, Any]]:
        return [item for page in self._transport.pages("/v1/experiments", filters) for item in page["items"]]

    def datasets(self) -> list[dict[str, Any]]:
        return [item for page in self._transport.pages("/v1/datasets", {}) for item in page["items"]]

    def folds(self, labels: Iterable[Any], origins: Iterable[Any] | None = None, **options: Any) -> Folds:
        """`options` are `folds`, `repeats`, `only` and `seed`. A matrix of 0 and 1 is taken as multi-label."""
        if isinstance(labels, pd.DataFrame | np.ndarray) and labels.ndim == 2:
            matrix = np.asarray(labels)
            labels = matrix[:, 0] if matrix.shape[1] == 1 else [np.flatnonzero(row) for row in matrix]
        body = {"labels": list(labels), "origins": None if origins is None else list(origins), **options}
        answer = self._post("/v1/folds", body)
        for warning in answer["warnings"]:
            warnings.warn(warning["message"], stacklevel=2)
        return [(np.array(item["train"]), np.array(item["test"])) for item in answer["items"]]

    def _post(self, path: str, body: Mapping[str, Any], headers: Mapping[str, str] | None = None) -> dict[str, Any]:
        content = json.dumps(dict(body), default=_plain)
        return self._transport.json(
            "POST", path, content=content, headers={"Content-Type": "application/json", **(headers or {})}
        )


def _plain(value: Any) -> Any:
    """So that a grid may be np.logspace(...) or a range."""
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{value!r} cannot be sent as JSON. Use numbers, text, lists and dicts.")


def _as_parquet(frame: pd.DataFrame) -> bytes:
    """Parquet keeps the types, so nothing is guessed again. A named index becomes a column."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(named) if named else frame).rename(columns=str)
    mixed = [name for name, dtype in frame.dtypes.items() if pd.api.types.is_object_dtype(dtype)]
    return frame.astype(dict.fromkeys(mixed, "string")).to_parquet(index=False)
