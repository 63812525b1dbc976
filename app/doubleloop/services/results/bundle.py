"""A zip with all that it takes to check an experiment without this service."""

import json
import zipfile
from collections.abc import Iterator
from functools import partial
from importlib.resources import files
from itertools import chain
from typing import IO, Any

import numpy as np

from doubleloop.arrays import Ints
from doubleloop.learners.pipelines import build_pipeline, with_seen_classes
from doubleloop.resampling.wrapper_folds import wrapper_folds
from doubleloop.services.analyses import jobs
from doubleloop.services.experiments import lifecycle
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.models import evaluations
from doubleloop.services.report.study import methods_paragraphs
from doubleloop.services.results.downloads import tables_of
from doubleloop.services.results.view import TrackView, View
from doubleloop.stages.versions import OWN
from doubleloop.tasks import METRICS
from doubleloop.tasks.problem import Problem, features_of


def write_bundle(file: IO[bytes], view: View, *, tables: bool) -> None:
    """Write the zip for reproducing the experiment. With `tables`, it holds the data too."""
    info = lifecycle.get(view.service, view.id)
    versions = info.versions or {}
    datasets = {}
    cells: list[Iterator[dict[str, Any]]] = []
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for entry in view.entries:
            datasets[entry.name] = _about(entry, f"tables/{entry.index}.npz", archive if tables else None)
        for track in view.tracks():
            seen = track.entry.seen_by(track.method)
            own = {}
            if seen is not track.entry:
                # A method with columns of its own has a table of its own.
                own["table"] = path = f"tables/{seen.index}-{track.method}.npz"
                described = _about(seen, path, archive if tables else None)
                datasets[seen.name].setdefault("methods", {})[track.names["method"]] = described
            cells += [] if track.is_external else [_cells(view, track, own)]
        analyses = jobs.listing(view.service, view.id)
        files_wanted = {f"results/{name}": table for name, table in tables_of(view).items()}
        for each in analyses:
            files_wanted |= {
                f"analyses/{each.id}/{n}": t for n, t in jobs.results(view.service, each.id).tables().items()
            }
        for name, table in files_wanted.items():
            with archive.open(f"{name}.csv", "w", force_zip64=True) as member:
                member.writelines(table.csv())
        status = info.model_dump(mode="json", exclude={"spec"}) | {"complete": view.complete}
        evaluated = [each.model_dump(mode="json") for each in evaluations.of_experiment(view.service, view.id)]
        for name, value in {
            "spec": info.spec,
            "status": status,
            "datasets": datasets,
            "evaluations": evaluated,
        }.items():
            archive.writestr(f"{name}.json", json.dumps(value, indent=1))
        archive.writestr("analyses.json", json.dumps([each.model_dump(mode="json") for each in analyses], indent=1))
        # One at a time, as each lists its rows.
        with archive.open("cells.json", "w", force_zip64=True) as member:
            texts = (b"," * (index > 0) + json.dumps(cell).encode() for index, cell in enumerate(chain(*cells)))
            member.writelines(chain([b"["], texts, [b"]"]))
        archive.writestr("methods.txt", "\n\n".join(methods_paragraphs(view, info)) + "\n")
        needed = (f"{name}=={version}\n" for name, version in versions.items() if name not in OWN)
        archive.writestr("requirements.txt", "".join(needed))
        archive.writestr("reproduce.py", files("doubleloop.reports.assets").joinpath("reproduce.py").read_bytes())
        for module in sorted(files("doubleloop.portable").iterdir(), key=str):
            if module.name.endswith(".py"):
                archive.writestr(f"portable/{module.name}", module.read_bytes())


def _about(entry: Entry, path: str, archive: zipfile.ZipFile | None) -> dict[str, Any]:
    """What reproduce.py needs to know of a table. With an archive, the table itself is written there."""
    problem = entry.problem
    if archive:
        with archive.open(path, "w", force_zip64=True) as member:
            arrays = {"y": problem.y, "rows": problem.rows, "sample_weight": problem.weights, "groups": problem.groups}
            given: dict[str, Any] = {name: array for name, array in arrays.items() if array is not None}
            np.savez(member, x=features_of(entry.table, problem).matrix, **given)
    return {
        "content_hash": entry.dataset.content_hash,
        "table": path,
        "columns": [column.name for column in problem.columns],
        "levels": dict(zip((column.name for column in problem.categorical), entry.levels, strict=True)),
        "classes": problem.classes,
        "positive": problem.positive_label,
        "aggregate": problem.aggregate,
        "task": problem.task.name,
        "has_times": problem.task.has_times,
        "horizon": problem.horizon,
    }


def _cells(view: View, track: TrackView, own_table: dict[str, str]) -> Iterator[dict[str, Any]]:
    entry = track.entry
    seed = view.experiment.seed
    problem = track.entry.problem
    features = features_of(entry.table, entry.seen_by(track.method).problem)
    for cell in view.outer_cells(track):
        if cell.scores is None:
            continue
        recipe = track.track.recipe(view.chosen(track, cell) or {})
        train, test = entry.splits[cell.split]
        found = {
            **track.names,
            "split": cell.split,
            "train": train.tolist(),
            "test": test.tolist(),
            "pipeline": _described(build_pipeline(recipe, problem, features, problem.y[train], seed)),
            "scores": {
                (METRICS[m].short_for or m): v
                for m, (v, _) in zip(entry.metrics, cell.scores, strict=True)
                if v is not None
            },
        }
        fitted_on = [train]
        if recipe.threshold:
            folds = _folds(problem, train, recipe.threshold.folds, seed)
            found["threshold"] = {
                "metric": (METRICS[recipe.threshold.metric].short_for or recipe.threshold.metric),
                "folds": [folds],
            }
            fitted_on += [train[fit] for fit, _ in folds["folds"]]
        if recipe.calibration:
            seen = with_seen_classes(problem.subset(train))
            apart = recipe.calibration.probabilities_only
            found["calibration"] = {
                "method": recipe.calibration.method,
                "probabilities_only": apart,
                "pipeline": _described(build_pipeline(recipe, seen, features, seen.y, seed)),
                "folds": [
                    _folds(problem, r, recipe.calibration.folds, seed) for r in ([train] if apart else fitted_on)
                ],
            }
        yield found | own_table


def _folds(problem: Problem, rows: Ints, count: int | None, seed: int) -> dict[str, Any]:
    part = problem.subset(rows)
    folds = wrapper_folds(part.y, part.groups, count, seed)
    return {"rows": rows.tolist(), "folds": [[fit.tolist(), held.tolist()] for fit, held in folds]}


def _described(value: Any) -> Any:
    """An unfitted pipeline as JSON, from which reproduce.py builds it again."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list):
        return list(map(_described, value))
    if isinstance(value, tuple | dict):
        items = [list(pair) for pair in value.items()] if isinstance(value, dict) else list(value)
        return {"type": type(value).__name__, "items": _described(items)}
    if isinstance(value, partial):
        params = {name: _described(item) for name, item in value.keywords.items()}
        return {"path": "functools:partial", "args": _described([value.func, *value.args]), "params": params}
    if hasattr(value, "get_params") and not isinstance(value, type):
        params = {name: _described(item) for name, item in value.get_params(deep=False).items()}
        return {**_described_by_name(type(value)), "args": [], "params": params}
    return _described_by_name(value) if callable(value) else value


def _described_by_name(thing: Any) -> dict[str, str]:
    """The bundle has its own copy of `portable`."""
    return {"path": f"{thing.__module__.replace('doubleloop.portable', 'portable')}:{thing.__qualname__}"}
