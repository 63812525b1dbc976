"""How a table's values may be spelled once pandas has read them."""

import io
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from doubleloop.data.table import Coded
from doubleloop.spec.labels import is_number, label_of


def spellings_of(text: str) -> set[str]:
    """What `str` gives for this cell, whether pandas kept it as text or made a number or a boolean of it."""
    spellings = {text, unicodedata.normalize("NFD", text)}
    if text.lower() in ("true", "false"):
        spellings.add(text.capitalize())
    elif is_number(text):
        spellings |= {label_of(text), str(float(text))}
        if abs(float(text)) < 1e38:
            spellings.add(str(float(np.float32(text))))
    return spellings


def merge_unless_text(levels: Sequence[str]) -> bool:
    """Whether some levels, such as 007 and 7, can be told apart only as text."""
    numbers = [float(level) for level in levels if is_number(level)]
    booleans = [level.lower() for level in levels if level.lower() in ("true", "false")]
    return len(set(numbers)) < len(numbers) or len(set(booleans)) < len(booleans)


def lost_levels(levels: Sequence[str]) -> list[str]:
    """The levels, such as None and NA, that `pandas.read_csv` takes for missing values."""
    short = [level for level in levels if 0 < len(level) < 10 and level.isprintable() and not {*level} & {*'",'}]
    if not short:
        return []
    read = pd.read_csv(io.StringIO("\n".join(short)), header=None, dtype=str, skip_blank_lines=False)[0]
    return [level for level, lost in zip(short, read.isna(), strict=True) if lost]


def level_for_missing(column: Coded) -> str | None:
    """The level that a gap must have been: the only one that pandas loses, in a column that has no real gaps."""
    lost = lost_levels(column.levels)
    return lost[0] if len(lost) == 1 and (column.codes >= 0).all() else None
