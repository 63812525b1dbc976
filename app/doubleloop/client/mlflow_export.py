"""Write an experiment to MLflow: a parent run, and a child for each dataset and method."""

import hashlib
import json
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param

from doubleloop.client.experiment import Experiment
from doubleloop.client.notices import tell
from doubleloop.client.transport import ApiError, ClientError

# Tags that say what a run is of, and a hash of what it holds, which is set once all of that is written.
_KEY = "doubleloop.key"
_CONTENT = "doubleloop.content"
_PARENT_PLOTS = ("boxplot", "differences", "critical-difference", "forest", "splits")
_CHILD_PLOTS = ("roc", "precision-recall", "calibration", "confusion", "kaplan-meier", "tuning", "features")
_TABLES = ("summary", "scores", "comparison", "best-params")
# MLflow's limit on a parameter.
_LONGEST = 6000
_CUT = " ... [cut to fit MLflow: the parent run's spec.json and supplement.html have the whole]"
_ENDINGS = {"succeeded": "FINISHED", "failed": "FAILED", "cancelled": "KILLED"}


def export_to_mlflow(experiment: Experiment, tracking_uri: str, name: str) -> tuple[str, list[str]]:
    """The ids of the parent run and its children. A child whose results have changed is replaced."""
    info = experiment.info()
    store = MlflowClient(tracking_uri)
    if info["status"] in ("queued", "running"):
        raise ClientError(f"{experiment.id} is still {info['status']}. Wait for it, or cancel it.")
    existing = store.get_experiment_by_name(name)
    folder = existing.experiment_id if existing else store.create_experiment(name)
    spec = info["spec"]
    tags = {"doubleloop.experiment": experiment.id}
    parent = _find(store, folder, experiment.id) or _create(store, folder, experiment.id, info["name"], tags)
    shared = {field: spec[field] for field in ("outer", "inner", "metrics", "seed")}
    store.log_batch(parent, params=_params(shared))
    for key in ("tags", "metadata", "status", "versions"):
        store.set_tag(parent, f"doubleloop.{key}", _text(info[key]))
    store.set_tag(parent, "mlflow.note.content", _text(" ".join(experiment.answer()["headline"])))
    files = {f"{table}.csv": experiment.file(table, format="csv") for table in _TABLES}
    files |= {name: experiment.file(name) for name in ("report.html", "supplement.html")}
    files["spec.json"] = json.dumps(spec, indent=1).encode()
    _attach(store, parent, files | dict(_plots(experiment, _PARENT_PLOTS)))
    children = [
        _child(store, folder, experiment, entry, method, tags | {"mlflow.parentRunId": parent})
        for entry in spec["datasets"]
        for method in spec["methods"]
    ]
    store.set_terminated(parent, _ENDINGS[info["status"]])
    return parent, children


def _child(
    store: MlflowClient, folder: str, experiment: Experiment, entry: Any, method: Any, tags: Mapping[str, str]
) -> str:
    names = {"dataset": entry["name"], "method": method["name"]}
    scores, complete = experiment.items("scores", **names)
    summary, _ = experiment.items("summary", **names)
    figures = _figures(scores, summary)
    key = _hash([experiment.id, names])
    content = _hash([figures, complete, tags])
    if run := _find(store, folder, key):
        if store.get_run(run).data.tags.get(_CONTENT) == content:
            return run
        store.delete_run(run)
    marks = {"external": method["estimator"] == "external", "complete": complete}
    tags = {**tags, **{f"doubleloop.{name}": _text(value) for name, value in (names | marks).items()}}
    run = _create(store, folder, key, f"{entry['name']}: {method['name']}", tags)
    given = {name: value for name, value in method.items() if name not in ("name", "params") and value}
    given |= {f"params.{name}": value for name, value in method["params"].items()}
    now = int(1000 * time.time())
    store.log_batch(run, [Metric(name, value, now, step) for name, value, step in figures], _params(names | given))
    chosen = {"best-params.csv": experiment.file("best-params", format="csv", **names)}
    _attach(store, run, chosen | dict(_plots(experiment, _CHILD_PLOTS, **names)))
    store.set_tag(run, _CONTENT, content)
    if not complete:
        store.set_terminated(run, "KILLED")
    else:
        store.set_terminated(run, "FINISHED" if figures else "FAILED")
    return run


def _figures(scores: Sequence[Any], summary: Sequence[Any]) -> list[tuple[str, float, int]]:
    """The name, value and step of each MLflow metric.

    MLflow sorts by a metric's last step, so the plain name holds the mean.
    """
    figures = [(f"{row['metric']}_by_split", row["value"], row["split"]) for row in scores]
    for row in summary:
        figures.append((row["metric"], row["mean"], 0))
        for field in ("mean", "sd", "ci_low", "ci_high", "pooled"):
            figures.append((f"{row['metric']}_{field}", row[field], 0))
    return [(name, value, step) for name, value, step in figures if value is not None]


def _find(store: MlflowClient, folder: str, key: str) -> str | None:
    return next((run.info.run_id for run in store.search_runs([folder], f"tags.`{_KEY}` = '{key}'")), None)


def _create(store: MlflowClient, folder: str, key: str, name: str, tags: Mapping[str, str]) -> str:
    return str(store.create_run(folder, tags={**tags, _KEY: key}, run_name=name[:250]).info.run_id)


def _plots(experiment: Experiment, kinds: Sequence[str], **filters: str) -> Iterator[tuple[str, bytes]]:
    for kind in kinds:
        try:
            yield f"{kind}.png", experiment.file(f"plots/{kind}.png", **filters)
        except ApiError as error:
            if error.status != 422:  # That one is for a plot that does not apply.
                raise


def _attach(store: MlflowClient, run: str, files: Mapping[str, bytes]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        store.log_artifacts(run, folder)


def _params(values: Mapping[str, Any]) -> list[Param]:
    return [Param(name, _text(value)) for name, value in values.items() if value is not None]


def _text(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if len(text) <= _LONGEST:
        return text
    tell([{"message": f"MLflow keeps {_LONGEST:,} characters of a value, so a longer one is cut. See spec.json."}])
    return text[: _LONGEST - len(_CUT)] + _CUT


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
