"""Read the values of new rows as a dataset's own cells were read."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from doubleloop.arrays import Floats
from doubleloop.data.lines import Lines
from doubleloop.data.readers.python_values import cells_of
from doubleloop.data.sheet import is_text, mask, texts
from doubleloop.data.values.missing import MissingCodes
from doubleloop.data.values.notation import MISSING_CODES, as_it_looks
from doubleloop.data.values.numerals import NumberStyle, censored_notice, read_numerals
from doubleloop.errors import Invalid, listed, quoted
from doubleloop.spec.base import Notice
from doubleloop.spec.labels import label_of, spelling_of

Value = str | float | bool | None
# Some cells of one column. An array holds numbers that are read already.
Cells = Sequence[Value] | Floats

_MOST_UNSEEN = 1000


class RowReader:
    """Follows the `read_as` of a dataset, and gathers what should be warned of. A column may come in several parts."""

    def __init__(self, read_as: Mapping[str, Any]) -> None:
        self._missing = MissingCodes.of_reading(read_as)
        self._style = NumberStyle(frozenset([read_as["decimal"]]), censored=read_as.get("censored", "limit"))
        self._of_numerals: dict[Notice, None] = {}
        self._censored_examples: dict[str, str] = {}
        self._censored_count = 0
        self._unseen: dict[str, set[str]] = defaultdict(set)
        self._known: dict[str, Sequence[str]] = {}

    @property
    def notices(self) -> list[Notice]:
        """The warnings about all that was read so far."""
        notices = list(self._of_numerals)
        if self._censored_count:
            notices.append(censored_notice(self._censored_examples, self._censored_count, self._style.censored))
        for name, unseen in self._unseen.items():
            message = (
                f"{quoted(name)} holds {listed(sorted(unseen))}, which the model never saw and takes as no category"
            )
            notices.append(
                Notice(code="unseen_categories", message=f"{message}. It knows {listed(self._known[name])}.")
            )
        return notices

    def numbers(self, name: str, values: Cells, first_row: int = 0) -> Floats:
        """A column's values as numbers, with NaN for missing.

        A word is refused, where an upload would warn: one row has no others to judge it by.
        """
        if isinstance(values, np.ndarray):
            return self._missing.blank_numbers(name, values)
        cells = cells_of(values)
        if not is_text(cells):
            return self._missing.blank_numbers(name, cells.to_numpy())
        cells = self._missing.blank_text(name, cells)
        numerals = read_numerals(name, cells, self._style, Lines())
        for row in np.flatnonzero(numerals.stray & ~mask(pc.is_in(cells, pa.array(MISSING_CODES)))).tolist():
            detail = f"{quoted(values[row])} is not a number. Give one, or null."
            raise Invalid.at(("rows", first_row + row, name), detail)
        rows = np.flatnonzero(numerals.censored)
        if len(rows):
            self._censored_examples.setdefault(name, f"{quoted(values[rows[0]])} in row {first_row + rows[0]}")
            self._censored_count += len(rows)
        self._of_numerals |= dict.fromkeys(numerals.notices)
        return self._missing.blank_numbers(name, numerals.values)

    def categories(self, name: str, values: Cells, levels: Sequence[str]) -> list[str | None]:
        """A column's values, spelled as the levels are.

        JSON's true and 1 stand for the file's spelling, such as TRUE and 1.0.
        """
        spelled = {label_of(level).lower(): level for level in levels} | {level: level for level in levels}
        written = [v if v is None or isinstance(v, str) else spelled.get(label_of(v), label_of(v)) for v in values]
        cells = self._missing.blank_spellings(name, self._missing.blank_text(name, texts(written), set(levels)))
        known = set(levels)
        by_plain_spelling = {spelling_of(level): level for level in levels}

        def level_of(cell: str) -> str:
            text = as_it_looks(cell)
            return text if text in known else by_plain_spelling.get(spelling_of(text), text)

        level_by_cell = {cell: level_of(cell) for cell in pc.unique(cells).drop_null().to_pylist()}
        unseen = set(filter(None, level_by_cell.values())) - known
        if unseen and len(self._unseen[name]) < _MOST_UNSEEN:
            self._unseen[name] |= unseen
            self._known[name] = levels
        return [level_by_cell.get(cell) for cell in cells.to_pylist()]
