"""Gather the panels of the ROC, precision-recall and calibration plots."""

from collections.abc import Iterator

import numpy as np

from doubleloop.errors import Invalid, listed, quoted
from doubleloop.inference.curves import Curves, curves
from doubleloop.inference.pooling import Pool
from doubleloop.reports.plots.curves import CurvePanel
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.results.grouping import groupings, pools_by_group
from doubleloop.services.results.view import View
from doubleloop.spec.labels import label_of
from doubleloop.tasks.scoring import score

# Each kind, with the metric that its legend gives.
CURVE_METRICS = {"roc": "roc_auc", "precision-recall": "average_precision", "calibration": "brier_score"}


def shown_classes(view: View, kind: str, label: str | None) -> tuple[dict[Entry, str], list[str]]:
    """The class to show for each dataset that has one, and why each other dataset is left out."""
    shown, left_out = {}, []
    for entry in view.entries:
        if not entry.task.has_classes:
            left_out.append(f"{quoted(entry.name)} is left out: a regression has no classes.")
        elif (found := _shown_class(entry, kind, label)) is None:
            classes = f"a curve shows one class against the rest, and it has {listed(entry.problem.classes)}"
            left_out.append(f"{quoted(entry.name)} is left out: {classes}. Name one in label.")
        else:
            shown[entry] = found
    if not shown:
        has_classes = any(entry.task.has_classes for entry in view.entries)
        raise Invalid.at("label" if has_classes else "kind", " ".join(left_out[:3]))
    return shown, left_out


def _shown_class(entry: Entry, kind: str, given: str | None) -> str | None:
    problem = entry.problem
    if given is not None:
        return next((label for label in (given, label_of(given)) if label in problem.classes), None)
    symmetric = kind != "precision-recall" and problem.is_binary
    return problem.positive_label or (problem.classes[1] if symmetric else None)


def curve_panels(view: View, kind: str, shown: dict[Entry, str], by: str | None) -> Iterator[CurvePanel]:
    """One for each dataset; or, with `by`, for each value of that column among the rows that were tested."""
    grouped = groupings(view, by) if by else {}
    for entry, label in shown.items():
        code, tracks = entry.problem.classes.index(label), [track for track in view.tracks() if track.entry is entry]
        pools = {track.names["method"]: Pool(entry.problem, list(view.tested(track))) for track in tracks}
        if not by:
            methods = {name: _curves(kind, pool, code) for name, pool in pools.items()}
            yield CurvePanel(f"{entry.name} (class {label})", methods, view.planned_splits(entry))
        elif entry.index in grouped:
            groups = grouped[entry.index].groups
            within = {name: dict(pools_by_group(pool, groups)) for name, pool in pools.items()}
            for group in sorted({group for found in within.values() for group in found}):
                own = {name: found.get(group, Pool(entry.problem, [])) for name, found in within.items()}
                value = groups.levels[group] if group < len(groups.levels) else "(missing)"
                methods = {name: _curves(kind, pool, code) for name, pool in own.items()}
                splits = max(len(pool.parts) for pool in own.values())
                yield CurvePanel(f"{entry.name} (class {label}), {by} = {value}", methods, splits)


def _curves(kind: str, pool: Pool, code: int) -> Curves | str:
    """Or why there are none."""
    tests = []
    for part in pool.parts:
        found = part.output.probability if kind == "calibration" else part.output.ranking
        if found is None:
            return "no probabilities"
        y = pool.problem.y[part.positions]
        # A class that the model never saw ranks last.
        scores = np.nan_to_num(found[:, code], nan=np.nanmin(found) - 1)
        tests.append((y[:, code] == 1 if y.ndim == 2 else y == code, scores))
    if not tests:
        return "no results"
    if (drawn := curves(kind, tests)) is None:
        return "one class tested"
    if not drawn.splits and pool.score("roc_auc").value is None:
        is_defined = score("roc_auc", pool.problem, pool.problem.y[pool.positions], pool.output).value is not None
        return "below chance from pooling" if is_defined else drawn
    return drawn
