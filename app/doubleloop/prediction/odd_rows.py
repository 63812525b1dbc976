"""Find single rows that a model can say nothing sound about: those without values, and those far out of its range."""

from collections import defaultdict
from collections.abc import Container

import numpy as np
import pandas as pd

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.data.lines import Lines
from doubleloop.errors import quoted
from doubleloop.spec.base import Notice

_MOST_NAMED = 5


class OddRows:
    """Looks at new rows a frame at a time. A frame's index holds its rows' numbers."""

    def __init__(self, trained: pd.DataFrame) -> None:
        numbers = trained.select_dtypes("number")
        self._ranges = pd.DataFrame({"least": numbers.min(), "most": numbers.max()})
        self._empty: list[Ints] = []
        self._far: dict[str, list[Ints]] = defaultdict(list)
        self._first_far_value: dict[str, float] = {}

    def look_at(self, frame: pd.DataFrame) -> None:
        """Take note of this frame's odd rows."""
        rows = frame.index.to_numpy()
        self._empty.append(rows[is_empty(frame)])
        values = frame[self._ranges.index].to_numpy(float)
        is_far = _is_far(values, self._ranges["least"].to_numpy(float), self._ranges["most"].to_numpy(float))
        for column in np.flatnonzero(is_far.any(axis=0)).tolist():
            name = self._ranges.index[column]
            self._far[name].append(rows[is_far[:, column]])
            self._first_far_value.setdefault(name, float(values[is_far[:, column].argmax(), column]))

    def notices(self, lines: Lines, shifted_columns: Container[str]) -> list[Notice]:
        """The warnings, less those about `shifted_columns`, whose whole range has a warning of its own."""
        notices = []
        empty = np.concatenate(self._empty)
        if len(empty):
            message = (
                f"No feature has a value in {lines.place(empty)}. The model fills them all in from its training rows, "
                "so its answer there says nothing about such a row. Check the columns, or leave the row out."
            )
            notices.append(Notice(code="rows_without_values", message=message))
        if names := [name for name in self._far if name not in shifted_columns]:
            places = "; ".join(self._place(name, lines) for name in names[:_MOST_NAMED])
            if len(names) > _MOST_NAMED:
                places += f"; and {len(names) - _MOST_NAMED:,} more columns"
            advice = "Check the units, and whether these are codes for a missing value."
            message = f"Values lie far outside all that the model has seen: {places}. {advice}"
            notices.append(Notice(code="outside_training_range", message=message))
        return notices

    def _place(self, name: str, lines: Lines) -> str:
        least, most = self._ranges.loc[name]
        example = f"such as {self._first_far_value[name]:.4g}, against {least:.4g} to {most:.4g} in training"
        return f"{quoted(name)} in {lines.place(np.concatenate(self._far[name]), 3)}, {example}"


def is_empty(frame: pd.DataFrame) -> Array:
    """Which rows have no value at all."""
    return np.asarray(frame.isna().to_numpy().all(axis=1))


def _is_far(values: Floats, least: Floats, most: Floats) -> Array:
    """Whether each value is further from its column's range than that range is wide."""
    width = most - least
    is_far = (values < least - width) | (values > most + width)
    # A smaller unit leaves a positive quantity close to 0, which is far only as a ratio.
    with np.errstate(divide="ignore", invalid="ignore"):
        is_far_smaller = (least > 0) & (values > 0) & (values / least < least / most)
    return np.asarray(is_far | is_far_smaller)
