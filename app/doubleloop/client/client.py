"""Upload, submit, and ask for folds."""

import io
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

from doubleloop.client.analysis import Analysis
from doubleloop.client.experiment import Experiment
from doubleloop.client.frames import as_parquet
from doubleloop.client.model import Model
from doubleloop.client.notices import tell
from doubleloop.client.transport import Transport

# Pairs of training and test rows, as scikit-learn takes for `cv=`.
Folds = list[tuple[NDArray[np.intp], NDArray[np.intp]]]
# A dataset's name, its id, or its description.
DatasetReference = str | Mapping[str, Any]


class Client:
    """A connection to a doubleloop service.

    Requests are repeated through an outage for `retry_seconds`. A refusal raises ApiError, and the service's warnings
    are issued as DoubleloopWarning. With `project`, it sees and uploads to only that one of its key's projects.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        api_key: str | None = None,
        *,
        retry_seconds: float = 30,
        project: str | None = None,
    ) -> None:
        self._transport = Transport(url, api_key, retry_seconds, project)
        self._warnings_by_dataset: dict[str, list[str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the HTTP connections. Leaving a `with` block does this too."""
        self._transport.http.close()

    def upload(self, data: pd.DataFrame | str | Path, name: str | None = None, **fields: Any) -> dict[str, Any]:
        """Store a file or a DataFrame as a dataset, and return its description. A DataFrame needs a name.

        `fields` are those of `POST /v1/datasets`, such as `target` and `origin`.
        """
        form = {}
        for field, value in (fields | {"name": name}).items():
            if value is not None:
                form[field] = json.dumps(value) if isinstance(value, dict) else value
        with ExitStack() as stack:
            file: tuple[str, Any]
            if isinstance(data, str | os.PathLike):
                file = Path(data).name, stack.enter_context(Path(data).open("rb"))
            elif name is None:
                raise ValueError("A DataFrame has no name of its own. Give name=.")
            else:
                file = "frame.parquet", as_parquet(data)
            dataset = self._transport.json("POST", "/v1/datasets", files={"file": file}, data=form)
        return self._with_warnings_told(dataset)

    def derive(self, dataset: DatasetReference, name: str, **fields: Any) -> dict[str, Any]:
        """Make a new dataset from a stored one, and return its description.

        `fields` are `join`, `where`, and any roles to change, as in `POST /v1/datasets/{id}/derive`.
        """
        join = fields.get("join")
        if join and isinstance(join.get("dataset"), Mapping):
            fields["join"] = {**join, "dataset": join["dataset"]["id"]}
        return self._with_warnings_told(self._transport.post(f"{_path_of(dataset)}/derive", {"name": name, **fields}))

    def hold_back(self, dataset: DatasetReference, name: str, **fields: Any) -> dict[str, Any]:
        """Lock the rows that meet `where`, or a `fraction`. Return the `development` and the `locked` dataset."""
        parts = self._transport.post(f"{_path_of(dataset)}/hold-back", {"name": name, **fields})
        self._with_warnings_told(parts["locked"])
        # These are its parent's.
        self._remember_warnings(parts["development"])
        return parts

    def table(self, dataset: DatasetReference) -> pd.DataFrame:
        """A dataset's table as the service read it. Its index is the `row` of the splits and the predictions."""
        return pd.read_parquet(io.BytesIO(self.table_file(dataset, "parquet")))

    def table_file(self, dataset: DatasetReference, format: str = "csv") -> bytes:
        """The same as a file: csv, xlsx or parquet."""
        return self._transport.request("GET", f"{_path_of(dataset)}/table", params={"format": format}).content

    def tries(self, dataset: DatasetReference) -> list[dict[str, Any]]:
        """Each experiment and evaluation that has tested on a dataset's rows, oldest first, with its leading score."""
        return self._transport.items(f"{_path_of(dataset)}/tries", {})

    def _remember_warnings(self, dataset: dict[str, Any]) -> None:
        self._warnings_by_dataset[dataset["id"]] = [warning["message"] for warning in dataset["warnings"]]

    def _with_warnings_told(self, dataset: dict[str, Any]) -> dict[str, Any]:
        self._remember_warnings(dataset)
        tell(
            warning | {"message": _with_dataset_name(dataset["name"], warning["message"])}
            for warning in dataset["warnings"]
        )
        return dataset

    def validate(self, spec: Mapping[str, Any]) -> dict[str, Any]:
        """Check a spec without running it, and return it with its defaults, its estimated time and its warnings."""
        return self._transport.post("/v1/experiments/validate", spec)

    def submit(self, spec: Mapping[str, Any], *, idempotency_key: str | None = None) -> Experiment:
        """Queue an experiment, and return at once. The same `idempotency_key` and spec again start nothing new."""
        key = idempotency_key or secrets.token_hex(16)
        info = self._transport.post("/v1/experiments", spec, idempotency_key=key)
        # An experiment repeats the warnings of its datasets, under the names that it gives them.
        issued = {
            _with_dataset_name(entry["name"], message)
            for entry in info["spec"]["datasets"]
            for message in self._warnings_by_dataset.get(entry["dataset"], ())
        }
        # Once cells are in, some warnings count them, and would be out of date by the end.
        if not info["progress"]["done"]:
            issued.update(tell(info["warnings"], issued))
        return Experiment(self._transport, info["id"], issued)

    def experiment(self, id: str) -> Experiment:
        """The experiment with this id. Nothing is fetched until it is used."""
        return Experiment(self._transport, id)

    def experiments(self, **filters: Any) -> list[dict[str, Any]]:
        """The status of each experiment, newest first. The filters are the API's, such as `tag` and `search`."""
        return self._transport.items("/v1/experiments", filters)

    def dataset(self, name_or_id: str) -> dict[str, Any]:
        """The description of one stored dataset."""
        return self._transport.json("GET", _path_of(name_or_id))

    def datasets(self) -> list[dict[str, Any]]:
        """The description of each dataset, oldest first."""
        return self._transport.items("/v1/datasets", {})

    def delete_dataset(self, name_or_id: str) -> None:
        """Delete a dataset. The service refuses while an experiment uses it."""
        self._transport.request("DELETE", _path_of(name_or_id))

    def projects(self) -> list[dict[str, Any]]:
        """The `name` of each project that the key sees, and whether it is the `working` one, where uploads go."""
        return self._transport.items("/v1/projects", {})

    def audit(self, **filters: Any) -> list[dict[str, Any]]:
        """The changes and downloads, newest first, for an admin. The filters are `key`, `action` and `subject`."""
        return self._transport.items("/v1/audit", filters)

    def model(self, id: str) -> Model:
        """The final model with this id. Nothing is fetched until it is used."""
        return Model(self._transport, id)

    def analysis(self, id: str) -> Analysis:
        """The analysis with this id. Nothing is fetched until it is used."""
        return Analysis(self._transport, id)

    def sample_size(self, parameters: int, task: str = "classification", **expected: Any) -> dict[str, Any]:
        """The rows that it takes to develop a regression model: `needed`, and what each of the `criteria` asks for.

        `expected` are the other fields of `POST /v1/sample-size`, such as `prevalence` and `auc`.
        """
        return self._transport.post("/v1/sample-size", {"task": task, "parameters": parameters, **expected})

    def folds(self, labels: Iterable[Any], origins: Iterable[Any] | None = None, **options: Any) -> Folds:
        """Stratified folds that keep each origin whole, for scikit-learn's `cv=`.

        `options` are `folds`, `repeats`, `only` and `seed`. A matrix of 0 and 1 is taken as multi-label.
        """
        if isinstance(labels, pd.DataFrame | np.ndarray) and labels.ndim == 2:
            matrix = np.asarray(labels)
            labels = matrix[:, 0] if matrix.shape[1] == 1 else [np.flatnonzero(row) for row in matrix]
        body = {"labels": list(labels), "origins": None if origins is None else list(origins), **options}
        answer = self._transport.post("/v1/folds", body)
        tell(answer["warnings"])
        return [(np.array(item["train"]), np.array(item["test"])) for item in answer["items"]]


def _path_of(dataset: DatasetReference) -> str:
    return f"/v1/datasets/{quote(dataset if isinstance(dataset, str) else dataset['id'], safe='')}"


def _with_dataset_name(dataset: str, message: str) -> str:
    return f"Dataset {dataset!r}: {message}"
