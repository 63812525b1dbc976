"""Gather the panels of the ROC, precision-recall, calibration and decision curves."""

from collections.abc import Iterator

import numpy as np

from doubleloop.errors import Invalid, listed, quoted
from doubleloop.inference.calibration import Risks
from doubleloop.inference.curves import Curves, curves
from doubleloop.inference.pooling import Pool
from doubleloop.reports.plots.curves import CurvePanel
from doubleloop.reports.plots.risks import RiskPanel
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.results.grouping import groupings, pools_by_group
from doubleloop.services.results.view import View
from doubleloop.spec.labels import label_of
from doubleloop.tasks.scoring import score

# Each kind, with the metric that it goes with.
CURVE_METRICS = {
    "roc": "roc_auc",
    "precision-recall": "average_precision",
    "calibration": "brier_score",
    "decision-curve": None,
}


def shown_classes(view: View, kind: str, label: str | None) -> tuple[dict[Entry, str], list[str]]:
    """The class to show for each dataset that has one, and why each other dataset is left out."""
    shown = {}
    left_out = []
    for entry in view.entries:
        if not entry.task.has_classes:
            left_out.append(f"{quoted(entry.name)} is left out: {entry.task.name} has no classes.")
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
    symmetric = kind in ("roc", "calibration") and problem.is_binary
    return problem.positive_label or (problem.classes[1] if symmetric else None)


def curve_panels(view: View, kind: str, shown: dict[Entry, str], by: str | None) -> Iterator[CurvePanel]:
    """The ROC or precision-recall curves of each panel."""
    for title, pools, code, splits in _panels(view, shown, by):
        yield CurvePanel(title, {name: _curves(kind, pool, code) for name, pool in pools.items()}, splits)


def risk_panels(view: View, shown: dict[Entry, str], by: str | None) -> Iterator[RiskPanel]:
    """The predicted risks of each panel."""
    for title, pools, code, _ in _panels(view, shown, by):
        lacking = {name: "no probabilities" if pool.parts else "no results" for name, pool in pools.items()}
        methods = {name: Risks.of(pool, code) or lacking[name] for name, pool in pools.items()}
        notes = {name: _brier(risks, pools[name]) for name, risks in methods.items() if isinstance(risks, Risks)}
        yield RiskPanel(title, methods, notes)


def _brier(risks: Risks, pool: Pool) -> str:
    """The mean over the splits, as in the summary."""
    split = np.repeat(np.arange(len(pool.parts)), [len(part.positions) for part in pool.parts])
    by_split = np.bincount(split, risks.weights * (risks.risk - risks.outcome) ** 2) / np.bincount(split, risks.weights)
    return f"{'mean ' * (len(by_split) > 1)}Brier {by_split.mean():.3f}"


def _panels(view: View, shown: dict[Entry, str], by: str | None) -> Iterator[tuple[str, dict[str, Pool], int, int]]:
    """The title, pools, class code and splits of each dataset; or, with `by`, of each tested value of that column."""
    grouped = groupings(view, by) if by else {}
    for entry, label in shown.items():
        code = entry.problem.classes.index(label)
        title = f"{entry.name} (class {label})"
        pools = {track.names["method"]: view.pool(track) for track in view.tracks() if track.entry is entry}
        if not by:
            yield title, pools, code, view.planned_splits(entry)
        elif grouping := grouped.get(entry.index):
            within = {name: dict(pools_by_group(pool, grouping.groups)) for name, pool in pools.items()}
            for group in sorted({group for found in within.values() for group in found}):
                own = {name: found.get(group, Pool(entry.problem, [])) for name, found in within.items()}
                splits = max(len(pool.parts) for pool in own.values())
                yield f"{title}, {by} = {grouping.name_of(group) or '(missing)'}", own, code, splits


def _curves(kind: str, pool: Pool, code: int) -> Curves | str:
    """Or why there are none."""
    tests = []
    for part in pool.parts:
        if (found := part.output.ranking) is None:
            return "no probabilities"
        y = pool.problem.y[part.positions]
        # A class that the model never saw ranks last.
        scores = np.nan_to_num(found[:, code], nan=np.nanmin(found) - 1)
        tests.append((y[:, code] == 1 if y.ndim == 2 else y == code, scores, pool.problem.weights_at(part.positions)))
    if not tests:
        return "no results"
    if (drawn := curves(kind, tests)) is None:
        return "one class tested"
    if not drawn.splits and pool.score("roc_auc").value is None:
        is_defined = score("roc_auc", pool.problem, pool.problem.y[pool.positions], pool.output).value is not None
        return "below chance from pooling" if is_defined else drawn
    return drawn
