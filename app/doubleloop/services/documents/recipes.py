"""Describe an experiment's tables and outer fits as JSON, from which `reproduce.py` fits them again."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from doubleloop.arrays import Ints
from doubleloop.experiment.entry import Entry
from doubleloop.learners.catalogue import is_ensemble
from doubleloop.learners.pipelines import build_pipeline, with_seen_classes
from doubleloop.learners.recipes import Recipe
from doubleloop.resampling.wrapper_folds import wrapper_folds
from doubleloop.results.inner_scores import members_of
from doubleloop.results.source import OuterResult
from doubleloop.results.view import TrackView, View
from doubleloop.tasks import METRICS
from doubleloop.tasks.problem import Features, features_of
from doubleloop.tuning.combining import shares_in


def table_of_method(track: TrackView) -> str | None:
    """The path in the bundle of the track's own table, which it has if its method has columns of its own."""
    has_own_columns = track.entry.seen_by(track.method) is not track.entry
    return f"tables/{track.entry.index}-{track.method}.npz" if has_own_columns and not track.spec.members else None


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
    members = {name: _Fits(view, member) for name, member in members_of(track).items()}
    fits = _Fits(view, track)
    for cell in fits.cells.values():
        if cell.scores is None:
            continue
        if cell.params is None:
            model = fits.described(cell.split)
        elif is_ensemble(track.spec):
            shares = shares_in(cell.params).items()
            model = {"members": [{"weight": weight, **members[name].described(cell.split)} for name, weight in shares]}
            model["least_risk"] = cell.params.get("threshold")
        else:
            model = members[cell.params["method"]].described(cell.split)
        train, test = entry.splits[cell.split]
        scores = zip(entry.metrics, cell.scores, strict=True)
        yield {
            **track.names,
            "split": cell.split,
            "train": train.tolist(),
            "test": test.tolist(),
            **model,
            "scores": {_full_name(metric): value for metric, (value, _) in scores if value is not None},
        }


class _Fits:
    """The outer fits of one track."""

    def __init__(self, view: View, track: TrackView) -> None:
        self._view = view
        self._track = track

    @cached_property
    def cells(self) -> dict[int, OuterResult]:
        """Its finished outer cells, by split."""
        return {cell.split: cell for cell in self._view.outer_cells(self._track)}

    @cached_property
    def _features(self) -> Features:
        entry = self._track.entry
        return features_of(entry.table, entry.seen_by(self._track.method).problem)

    def described(self, split: int) -> dict[str, Any]:
        """The pipeline that won a split, with its wrappers, and its table if it has one of its own."""
        track = self._track
        recipe = track.track.recipe(self._view.chosen(track, self.cells[split]) or {})
        train, _ = track.entry.splits[split]
        fit = _described_fit(recipe, track.entry.seen_by(track.method), self._features, train)
        if path := table_of_method(track):
            fit["table"] = path
        return fit


def _described_fit(recipe: Recipe, entry: Entry, features: Features, train: Ints) -> dict[str, Any]:
    problem = entry.problem
    fit = {"pipeline": _described(build_pipeline(recipe, problem, features, problem.y[train], entry.seed))}
    # A threshold fits the model on each of its folds too, and a calibration then has folds within each of those.
    calibrated_on = [train]
    threshold = recipe.threshold
    if threshold:
        rule = {"metric": _full_name(threshold.metric)} if threshold.metric else {"purpose": threshold.purpose}
        fit["threshold"] = {**rule, "folds": []}
    if threshold and threshold.is_learned:
        folds = _folds(entry, train, threshold.folds)
        fit["threshold"]["folds"] = [folds]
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
