"""Find columns that are missing, or constant, in some origins only. A model can tell those origins by that."""

from collections.abc import Iterator, Sequence

import numpy as np

from doubleloop.arrays import Array, Floats
from doubleloop.data.table import Coded, Column
from doubleloop.errors import quoted
from doubleloop.spec.base import Notice

_FEWEST_ROWS = 5
_NEARLY_ALL = 0.9
_CHANCE = 0.001
# With more, the origins are subjects, in some of whom any column may stay the same.
_FEW_ORIGINS = 20
_MOST_NAMED = 8


def _describe(where_by_column: dict[str, str], verb: str) -> str:
    """The columns and the origins that they give away, and the harm of that."""
    named = list(where_by_column.items())[:_MOST_NAMED]
    places = "; ".join(f"{quoted(name)} {verb} {where}" for name, where in named)
    if len(where_by_column) > _MOST_NAMED:
        places += f"; and so for {len(where_by_column) - _MOST_NAMED} more columns"
    harm = "A model can tell the origin by that, and what it learns there may not hold elsewhere."
    return f"{places}, unlike in other origins. {harm}"


class OriginGaps:
    """Sees blocks of features, and then warns of those that some origins lack."""

    def __init__(self, origins: Coded, features: int) -> None:
        self._names = origins.levels
        self._order = np.argsort(origins.codes, kind="stable")
        self._sizes = np.bincount(origins.codes)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._surprise = np.log(_CHANCE / max(features * len(self._sizes), 1))
        self._missing: dict[str, str] = {}
        self._constant: dict[str, str] = {}
        self._codes: dict[str, list[float]] = {}

    def see(self, columns: Sequence[Column], values: Floats) -> None:
        """Take note of some columns. `values` has a row for each, over the rows with a target, with NaN for missing."""
        if len(self._sizes) < 2 or self._sizes.max() < _FEWEST_ROWS:
            return
        values = values[:, self._order]
        known = np.add.reduceat(~np.isnan(values), self._starts, axis=1, dtype=int)
        lowest = np.fmin.reduceat(values, self._starts, axis=1)
        highest = np.fmax.reduceat(values, self._starts, axis=1)
        lacking = (known <= (1 - _NEARLY_ALL) * self._sizes + 1e-9) & (self._sizes >= _FEWEST_ROWS)
        flat = (lowest == highest) & (known >= _FEWEST_ROWS) & ~lacking
        varying = lowest < highest
        enough = varying.sum(axis=1) >= (1 if len(self._sizes) <= _FEW_ORIGINS else 0.8 * len(self._sizes))
        for index in np.flatnonzero(lacking.any(axis=1)).tolist():
            self._see_missing(columns[index], known[index], lacking[index])
        for index in np.flatnonzero(flat.any(axis=1) & enough).tolist():
            elsewhere = values[index, np.repeat(varying[index], self._sizes)]
            constant_rows = np.where(flat[index], known[index], 0)
            self._see_constant(columns[index], elsewhere[~np.isnan(elsewhere)], lowest[index], constant_rows)

    def _see_missing(self, column: Column, known: Array, lacking: Array) -> None:
        gaps = (self._sizes - known)[~lacking].sum()
        rows = self._sizes[~lacking].sum()
        by_chance = (self._sizes - known) * np.log((gaps + 1) / (rows + 2))
        origins = np.flatnonzero(lacking & (by_chance < self._surprise))
        if gaps < 0.6 * rows and len(origins):
            shown = [f"{quoted(self._names[i])} ({self._sizes[i] - known[i]} of {self._sizes[i]})" for i in origins[:3]]
            self._missing[column.name] = ", ".join(shown)
            if len(origins) > 3:
                self._missing[column.name] += f" and {len(origins) - 3} more"

    def _see_constant(self, column: Column, elsewhere: Floats, by_origin: Floats, rows: Array) -> None:
        for origin in np.argsort(-rows, kind="stable")[: min(np.count_nonzero(rows), _FEW_ORIGINS)].tolist():
            value = float(by_origin[origin])
            others = elsewhere[elsewhere != by_origin[origin]]
            if rows[origin] * np.log(1 - len(others) / (len(elsewhere) + 1)) < self._surprise:
                shown = f"{value:g}" if column.type == "numeric" else "the same"
                self._constant[column.name] = f"{shown} in all {rows[origin]} rows of {quoted(self._names[origin])}"
                # A measurement's placeholder lies outside all that was really measured.
                if column.type == "numeric" and len(np.unique(others)) > 10 and not others.min() < value < others.max():
                    self._codes[column.name] = [int(value) if value.is_integer() else value]
                return

    def notices(self) -> Iterator[Notice]:
        """Up to three warnings: of constant columns with a likely missing code, of other constant ones, and of gaps."""
        coded = {name: self._constant[name] for name in self._codes}
        if coded:
            message = f"{_describe(coded, 'is')} If it stands for a missing value, list it in missing."
            yield Notice(code="constant_in_origins", message=message, remedy={"missing": self._codes})
        plain = {name: where for name, where in self._constant.items() if name not in coded}
        if plain:
            message = f"{_describe(plain, 'is')} If it was not measured there, exclude it."
            yield Notice(code="constant_in_origins", message=message, remedy={"exclude": list(plain)})
        if self._missing:
            message = f"{_describe(self._missing, 'is missing in')} Consider excluding it."
            yield Notice(code="missing_in_origins", message=message, remedy={"exclude": list(self._missing)})
