"""Describe an experiment's tables and outer fits as JSON, from which `reproduce.py` fits them again."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from doubleloop.arrays import Ints
from doubleloop.experiment.entry import Entry
from doubleloop.learners.pipelines import build_pipeline, with_seen_classes
from doubleloop.learners.recipes import Recipe
from doubleloop.resampling.wrapper_folds import wrapper_folds
from doubleloop.results.view import TrackView, View
from doubleloop.tasks import METRICS
from doubleloop.tasks.problem import Features, features_of


def table_of_method(track: TrackView) -> str | None:
    """The path in the bundle of the track's own table, which it has if its method has columns of its own."""
    has_own_columns = track.entry.seen_by(track.method) is not track.entry
    return f"tables/{track.entry.index}-{track.method}.npz" if has_own_columns else None


def described_table(entry: Entry, path: str) -> dict[str, Any]:
    """What the script needs to know of the table at this path."""
    problem = entry.problem
    return {
        "content_hash": entry.content_hash,
        "table": path,
        "columns": [column.name for column in problem.columns],
        "levels": dict(zip((column.name for column in problem.categorical), entry.levels, strict=True)),
        "classes": problem.classes,
        "positive": problem.positive_label,
        "aggregate": problem.aggregate,
        "task": problem.task.name,
        "has_times": problem.times is not None,
        "horizon": problem.horizon,
    }


def described_cells(view: View, track: TrackView) -> Iterator[dict[str, Any]]:
    """For each of the track's outer fits: its rows, its pipeline, and the scores that it must give."""
    entry = track.entry
    features = features_of(entry.table, entry.seen_by(track.method).problem)
    for cell in view.outer_cells(track):
        if cell.scores is None:
            continue
        train, test = entry.splits[cell.split]
        scores = zip(entry.metrics, cell.scores, strict=True)
        described = {
            **track.names,
            "split": cell.split,
            "train": train.tolist(),
            "test": test.tolist(),
            **_described_fit(track.track.recipe(view.chosen(track, cell) or {}), entry, features, train),
            "scores": {_full_name(metric): value for metric, (value, _) in scores if value is not None},
        }
        if path := table_of_method(track):
            described["table"] = path
        yield described


def _described_fit(recipe: Recipe, entry: Entry, features: Features, train: Ints) -> dict[str, Any]:
    problem = entry.problem
    fit = {"pipeline": _described(build_pipeline(recipe, problem, features, problem.y[train], entry.seed))}
    # A threshold fits the model on each of its folds too, and a calibration then has folds within each of those.
    calibrated_on = [train]
    if recipe.threshold:
        folds = _folds(entry, train, recipe.threshold.folds)
        fit["threshold"] = {"metric": _full_name(recipe.threshold.metric), "folds": [folds]}
        calibrated_on += [train[fitted] for fitted, _ in folds["folds"]]
    if calibration := recipe.calibration:
        seen = with_seen_classes(problem.subset(train))
        if calibration.probabilities_only:
            calibrated_on = [train]
        fit["calibration"] = {
            "method": calibration.method,
            "probabilities_only": calibration.probabilities_only,
            "pipeline": _described(build_pipeline(recipe, seen, features, seen.y, entry.seed)),
            "folds": [_folds(entry, rows, calibration.folds) for rows in calibrated_on],
        }
    return fit


def _full_name(metric: str) -> str:
    return METRICS[metric].short_for or metric


def _folds(entry: Entry, rows: Ints, count: int | None) -> dict[str, Any]:
    part = entry.problem.subset(rows)
    folds = wrapper_folds(part.y, part.groups, count, entry.seed)
    return {"rows": rows.tolist(), "folds": [[fit.tolist(), held.tolist()] for fit, held in folds]}


def _described(value: Any) -> Any:
    """An unfitted pipeline, or any part of one, as JSON."""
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
    """The path of a class or function. The bundle has its own copy of `portable`."""
    return {"path": f"{thing.__module__.replace('doubleloop.portable', 'portable')}:{thing.__qualname__}"}
