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
        """`values` has a row for each column, over the rows that have a target, with NaN for missing."""
        if len(self._sizes) < 2 or self._sizes.max() < _FEWEST_ROWS:
            return
        values = values[:, self._order]
        known = np.add.reduceat(~np.isnan(values), self._starts, axis=1, dtype=int)
        lowest, highest = (ends.reduceat(values, self._starts, axis=1) for ends in (np.fmin, np.fmax))
        lacking = (known <= (1 - _NEARLY_ALL) * self._sizes + 1e-9) & (self._sizes >= _FEWEST_ROWS)
        flat = (lowest == highest) & (known >= _FEWEST_ROWS) & ~lacking
        varying = lowest < highest
        enough = varying.sum(axis=1) >= (1 if len(self._sizes) <= _FEW_ORIGINS else 0.8 * len(self._sizes))
        for index in np.flatnonzero(lacking.any(axis=1)).tolist():
            self._see_missing(columns[index], known[index], lacking[index])
        for index in np.flatnonzero(flat.any(axis=1) & enough).tolist():
            elsewhere = values[index, np.repeat(varying[index], self._sizes)]
            self._see_constant(
                columns[index], elsewhere[~np.isnan(elsewhere)], lowest[index], known[index] * flat[index]
            )

    def _see_missing(self, column: Column, known: Array, lacking: Array) -> None:
        gaps = (self._sizes - known)[~lacking].sum()
        rows = self._sizes[~lacking].sum()
        by_chance = (self._sizes - known) * np.log((gaps + 1) / (rows + 2))
        if gaps < 0.6 * rows and len(found := np.flatnonzero(lacking & (by_chance < self._surprise))):
            shown = [f"{quoted(self._names[i])} ({self._sizes[i] - known[i]} of {self._sizes[i]})" for i in found[:3]]
            self._missing[column.name] = ", ".join(shown) + f" and {len(found) - 3} more" * (len(found) > 3)

    def _see_constant(self, column: Column, elsewhere: Floats, own: Floats, rows: Array) -> None:
        for origin in np.argsort(-rows, kind="stable")[: min(np.count_nonzero(rows), _FEW_ORIGINS)].tolist():
            value = float(own[origin])
            others = elsewhere[elsewhere != own[origin]]
            if rows[origin] * np.log(1 - len(others) / (len(elsewhere) + 1)) < self._surprise:
                shown = f"{value:g}" if column.type == "numeric" else "the same"
                self._constant[column.name] = f"{shown} in all {rows[origin]} rows of {quoted(self._names[origin])}"
                # A measurement's placeholder lies outside all that was really measured.
                if column.type == "numeric" and len(np.unique(others)) > 10 and not others.min() < value < others.max():
                    self._codes[column.name] = [int(value) if value.is_integer() else value]
                return

    def notices(self) -> Iterator[Notice]:
        """One for the constant columns with a likely missing code, one for the others, and one for the missing."""
        harm = "A model can tell the origin by that, and what it learns there may not hold elsewhere."
        coded = {name: self._constant[name] for name in self._codes}
        plain = {name: where for name, where in self._constant.items() if name not in coded}
        for code, found, verb, advice, remedy in (
            (
                "constant_in_origins",
                coded,
                "is",
                "If it stands for a missing value, list it in missing.",
                {"missing": self._codes},
            ),
            ("constant_in_origins", plain, "is", "If it was not measured there, exclude it.", {"exclude": list(plain)}),
            (
                "missing_in_origins",
                self._missing,
                "is missing in",
                "Consider excluding it.",
                {"exclude": list(self._missing)},
            ),
        ):
            if found:
                places = "; ".join(
                    f"{quoted(name)} {verb} {where}" for name, where in list(found.items())[:_MOST_NAMED]
                )
                more = f"; and so for {len(found) - _MOST_NAMED} more columns" * (len(found) > _MOST_NAMED)
                yield Notice(
                    code=code, message=f"{places}{more}, unlike in other origins. {harm} {advice}", remedy=remedy
                )
