"""Read the values of new rows as a dataset's own cells were read."""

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


class RowReader:
    """Follows the `read_as` of a dataset, and gathers what should be warned of."""

    def __init__(self, read_as: Mapping[str, Any]) -> None:
        self._missing = MissingCodes.of_reading(read_as)
        self._style = NumberStyle(frozenset([read_as["decimal"]]), censored=read_as.get("censored", "limit"))
        self.notices: list[Notice] = []

    def numbers(self, name: str, values: Sequence[Value]) -> Floats:
        """With NaN for missing. A word is refused, where an upload would warn: one row has no others to judge it by."""
        if not is_text(cells := cells_of(values)):
            return self._missing.blank_numbers(name, cells.to_numpy())
        cells = self._missing.blank_text(name, cells)
        numerals = read_numerals(name, cells, self._style, Lines())
        for row in np.flatnonzero(numerals.stray & ~mask(pc.is_in(cells, pa.array(MISSING_CODES)))).tolist():
            raise Invalid.at(("rows", row, name), f"{quoted(values[row])} is not a number. Give one, or null.")
        if len(rows := np.flatnonzero(numerals.censored)):
            example = {name: f"{quoted(values[rows[0]])} in row {rows[0]}"}
            self.notices.append(censored_notice(example, len(rows), self._style.censored))
        self.notices += numerals.notices
        return self._missing.blank_numbers(name, numerals.values)

    def categories(self, name: str, values: Sequence[Value], levels: Sequence[str]) -> list[str | None]:
        """Spelled as the levels are. JSON's true and 1 stand for the file's spelling, such as TRUE and 1.0."""
        spelled = {label_of(level).lower(): level for level in levels} | {level: level for level in levels}
        written = [v if v is None or isinstance(v, str) else spelled.get(label_of(v), label_of(v)) for v in values]
        cells = self._missing.blank_spellings(name, self._missing.blank_text(name, texts(written), set(levels)))
        known, plainly = set(levels), {spelling_of(level): level for level in levels}
        named = [None if text is None else as_it_looks(text) for text in cells.to_pylist()]
        named = [text and plainly.get(spelling_of(text), text) if text not in known else text for text in named]
        if unseen := sorted(set(filter(None, named)) - known):
            message = f"{quoted(name)} holds {listed(unseen)}, which the model never saw and takes as no category"
            self.notices.append(Notice(code="unseen_categories", message=f"{message}. It knows {listed(levels)}."))
        return named
