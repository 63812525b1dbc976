"""How good the predicted risks are: calibration, net benefit, and the errors at a threshold."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from doubleloop.errors import Invalid
from doubleloop.inference.calibration import THRESHOLDS, Risks, calibration_fields, net_benefit, why_no_risks
from doubleloop.inference.independence import has_large_origins
from doubleloop.inference.pooling import Pool, Tested
from doubleloop.inference.row_estimates import RowEstimate, resamples_origins, row_estimate
from doubleloop.reports.rows import CalibrationRow, DecisionRow, OperatingPointRow
from doubleloop.resampling.spec import load
from doubleloop.services.results.curves import shown_classes
from doubleloop.services.results.grouping import groupings, pools_by_group
from doubleloop.services.results.table import Key, ResultTable
from doubleloop.services.results.view import TrackView, View
from doubleloop.tasks import CLASSIFICATION
from doubleloop.tasks.outputs import Output

# Each as a metric, and whether that is taken of the other class.
_RATES = {"sensitivity": ("recall", 1), "specificity": ("recall", 0), "ppv": ("precision", 1), "npv": ("precision", 0)}


def calibration_table(view: View, label: str | None, by: str | None) -> ResultTable:
    """Each method's calibration on all rows, and then in each origin or group."""
    classes = _classes(view, "calibration", label)
    grouped = groupings(view, by) if by or any(entry.problem.origins for entry in view.entries) else {}

    def items(after: Key) -> Iterator[tuple[Key, Any]]:
        for track, pool, code in _pools(view, classes, after):
            withheld = load(track.entry.outer).why_no_interval
            grouping = grouped.get(track.entry.index)
            whole = calibration_fields(pool, code, why_no_interval=withheld)
            yield (*track.key, 0), {**track.names, "column": None, "group": None, **whole}
            if not grouping or not Risks.of(pool, code) or (not by and not has_large_origins(pool.problem)):
                continue
            first = after[2] - 1 if len(after) > 2 and after[:2] == track.key else 0
            for index, group in pools_by_group(pool, grouping.groups, first):
                about = {"column": grouping.column, "group": grouping.name_of(index)}
                fields = calibration_fields(group, code, why_no_interval=withheld)
                yield (*track.key, index + 1), {**track.names, **about, **fields}

    return ResultTable(CalibrationRow, items)


def decision_curve(view: View, label: str | None) -> ResultTable:
    """Each method's net benefit at every threshold from 0.01 to 0.99, beside that of treating all."""
    classes = _classes(view, "decision-curve", label)

    def items(after: Key) -> Iterator[tuple[Key, DecisionRow]]:
        for track, pool, code in _pools(view, classes, after):
            risks = Risks.of(pool, code)
            benefits = np.transpose(net_benefit(risks)).tolist() if risks else [[None, None]] * len(THRESHOLDS)
            for index, (own, of_all) in enumerate(benefits):
                row: DecisionRow = {
                    **track.names,
                    "threshold": float(THRESHOLDS[index]),
                    "net_benefit": own,
                    "treat_all": of_all,
                    "positive": pool.problem.classes[code],
                    "reason": None if risks else why_no_risks(pool),
                }
                yield (*track.key, index), row

    return ResultTable(DecisionRow, items)


def operating_point(view: View, threshold: float, label: str | None) -> ResultTable:
    """Sensitivity, specificity, PPV and NPV where a risk of `threshold` or more counts as positive."""
    classes = _classes(view, "decision-curve", label)

    def items(after: Key) -> Iterator[tuple[Key, Any]]:
        for track, pool, code in _pools(view, classes, after):
            withheld = load(track.entry.outer).why_no_interval
            row = dict[str, Any](track.names, threshold=threshold)
            rates = {name: _rate(pool, code, threshold, *how) for name, how in _RATES.items()}
            for name, found in rates.items():
                ends = (None, None) if withheld else (found.low, found.high)
                row[name], row[f"{name}_low"], row[f"{name}_high"] = found.value, *ends
            reasons = dict.fromkeys(filter(None, [*(found.reason for found in rates.values()), withheld]))
            yield track.key, row | {"positive": pool.problem.classes[code], "reason": " ".join(reasons) or None}

    return ResultTable(OperatingPointRow, items)


def _rate(pool: Pool, code: int, threshold: float, metric: str, side: int) -> RowEstimate:
    if (risks := Risks.of(pool, code)) is None:
        return RowEstimate(None, reason=why_no_risks(pool))
    said = (risks.risk >= threshold).astype(int)
    y = np.zeros(len(pool.problem.y), int)
    y[pool.positions] = risks.outcome
    if not (counted := (said if metric == "precision" else risks.outcome) == side).any():
        verb = "is predicted" if metric == "precision" else "is"
        return RowEstimate(None, reason=f"No row {verb} {'positive' if side else 'negative'}.")
    problem = replace(pool.problem, task=CLASSIFICATION, y=y, classes=["other", "positive"], positive=side)
    decided = Pool(problem, [Tested(0, pool.positions, Output(said), np.zeros(2))])
    value = risks.mean((said == risks.outcome) & counted) / risks.mean(counted)
    return row_estimate(decided, metric, value, by_origin=resamples_origins(pool))


def _classes(view: View, kind: str, label: str | None) -> dict[int, int]:
    """The code of the class whose risks are judged, by the index of each dataset that has one."""
    if not any(entry.task.has_classes for entry in view.entries):
        raise Invalid.at("dataset", "This is for the risks of classes, and there are none. See /predictions.")
    shown, _ = shown_classes(view, kind, label)
    return {entry.index: entry.problem.classes.index(name) for entry, name in shown.items()}


def _pools(view: View, classes: dict[int, int], after: Key) -> Iterator[tuple[TrackView, Pool, int]]:
    for track in view.tracks(after):
        if track.entry.index in classes:
            yield track, view.pool(track), classes[track.entry.index]
