"""Find measurements that some origins give in other units."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from doubleloop.arrays import Floats, Ints
from doubleloop.data.table import Table
from doubleloop.data.warnings.blocks import blocks_of
from doubleloop.errors import quoted
from doubleloop.spec.base import Notice
from doubleloop.spec.roles import Roles, outcome_names
from doubleloop.tasks.problem import Problem

_FEWEST_ROWS = 10
_FEWEST_VALUES = 5
# The closest units that are often mixed are pounds and kilograms.
_LEAST_FACTOR = 1.9
# In interquartile ranges of the logarithms.
_LEAST_SHIFT = 1.8
_MOST_ORIGINS = 200
_MOST_NAMED = 5


def mixed_units(table: Table, roles: Roles, problem: Problem) -> Iterator[Notice]:
    """A warning if some origins' values are a multiple of the others', with the same relative spread."""
    if problem.origins is None:
        return
    sizes = np.bincount(problem.origins.codes)
    large = np.flatnonzero(sizes >= _FEWEST_ROWS)
    if not 2 <= len(large) <= _MOST_ORIGINS:
        return
    rows = {problem.origins.levels[code]: problem.rows[problem.origins.codes == code] for code in large}
    names = {*outcome_names(roles), *(column.name for column in problem.features)}
    measured = [column for column in table.columns if column.type == "numeric" and column.name in names]
    factors: dict[str, dict[str, float]] = {}
    for block, values in blocks_of(table, measured):
        medians = np.array([_medians_of_positive(values[:, origin_rows]) for origin_rows in rows.values()])
        differs = np.fmax.reduce(medians) >= _LEAST_FACTOR * np.fmin.reduce(medians)
        for index in np.flatnonzero(differs & (np.mean(values < 0, axis=1) < 0.2)).tolist():
            if by_origin := _factors(values[index], rows):
                factors[block[index].name] = by_origin
    if factors:
        yield _notice(factors, roles)


def _medians_of_positive(values: Floats) -> Floats:
    """The median of each row's positive values, or NaN if it has none."""
    ordered = np.sort(np.where(values > 0, values, np.nan), axis=1)
    return np.asarray(ordered[np.arange(len(values)), np.sum(values > 0, axis=1) // 2])


def _factors(values: Floats, rows: dict[str, Ints]) -> dict[str, float]:
    """By origin, how many times larger its values are than those of the origins that agree."""
    logs = {}
    for origin, origin_rows in rows.items():
        of_origin = values[origin_rows]
        positive = of_origin[(of_origin > 0) & np.isfinite(of_origin)]
        if len(positive) >= _FEWEST_ROWS and len(np.unique(positive)) >= _FEWEST_VALUES:
            logs[origin] = np.log(positive)
    if len(logs) < 2:
        return {}
    centres = {origin: float(np.median(logs[origin])) for origin in logs}

    def near(origin: str) -> list[str]:
        return [other for other in logs if abs(centres[other] - centres[origin]) < np.log(_LEAST_FACTOR)]

    usual = max(map(near, logs), key=lambda origins: sum(len(logs[origin]) for origin in origins))
    pooled = np.concatenate([logs[origin] for origin in usual])
    centre = float(np.median(pooled))
    spread = _spread(pooled)
    # Subjects differ by degrees, and units by a leap.
    scatter = max(abs(centres[origin] - centre) for origin in usual)
    least = max(np.log(_LEAST_FACTOR), _LEAST_SHIFT * spread, 3 * scatter)
    shifts = {origin: centres[origin] - centre for origin in logs if origin not in usual}
    if any(abs(shift) < least for shift in shifts.values()):
        return {}
    return {
        origin: float(f"{np.exp(shift):.3g}")
        for origin, shift in shifts.items()
        if spread / 2.5 <= _spread(logs[origin]) <= 2.5 * spread
    }


def _spread(logs: Floats) -> float:
    return float(np.ptp(np.quantile(logs, [0.25, 0.75])))


def _notice(factors: dict[str, dict[str, float]], roles: Roles) -> Notice:
    places = [
        f"{quoted(name)} is about {factor:g} times as large in {quoted(origin)}"
        for name, by_origin in factors.items()
        for origin, factor in by_origin.items()
    ]
    shown = "; ".join(places[:_MOST_NAMED])
    if len(places) > _MOST_NAMED:
        shown += f"; and so in {len(places) - _MOST_NAMED} more cases"
    message = f"Some origins seem to use other units than the rest: {shown}. If so, no model carries over to them. "
    remedy: dict[str, Any] | None = None
    if roles.origin_separator:
        message += "Convert those values in the file."
    else:
        message += "Convert them with divide, by the units' true factor: the one here is only a ratio of medians."
        remedy = {"divide": {name: {roles.origin: by_origin} for name, by_origin in factors.items()}}
    return Notice(code="mixed_units", message=message, remedy=remedy)
