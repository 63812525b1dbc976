"""Which cells stand for a missing value."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from doubleloop.arrays import Floats
from doubleloop.data.sheet import Cells, distinct
from doubleloop.spec.labels import is_number, label_of


@dataclass(frozen=True)
class MissingCodes:
    """The codes of one table: the default ones that it keeps, and the user's own by column, with "*" for all."""

    defaults: Sequence[str]
    by_column: Mapping[str, Sequence[str]]

    @classmethod
    def of_reading(cls, read_as: Mapping[str, Any]) -> Self:
        """The codes with which a dataset was read."""
        return cls(read_as["missing_codes"], read_as.get("missing", {}))

    def of(self, name: str) -> list[str]:
        """The user's own codes for this column."""
        return [*self.by_column.get("*", ()), *self.by_column.get(name, ())]

    def blank_text(self, name: str, cells: Cells, real: Collection[str] = ()) -> Cells:
        """The cells trimmed, with null for each code. `real` holds default codes that are values in this column."""
        cells = pc.utf8_trim_whitespace(cells)
        listed_codes = self.of(name)
        codes = [*(code for code in self.defaults if code not in real), *listed_codes]
        return pc.if_else(pc.is_in(cells, pa.array(codes, pa.string())), None, cells)

    def blank_spellings(self, name: str, cells: Cells) -> Cells:
        """The cells with null for other spellings of a numeric code too, as -9.0 is of -9."""
        listed_codes = self.of(name)
        if not any(map(is_number, listed_codes)):
            return cells
        spellings = [text for text in distinct(cells) if label_of(text) in listed_codes]
        return pc.if_else(pc.is_in(cells, pa.array(spellings, pa.string())), None, cells)

    def blank_numbers(self, name: str, values: Floats) -> Floats:
        """The values with NaN for each code, also where a file held it in single precision."""
        if not (codes := [float(code) for code in self.of(name) if is_number(code) or code in ("inf", "-inf")]):
            return values
        with np.errstate(over="ignore"):
            single = np.array(codes, np.float32)
        return np.where(np.isin(values, [*codes, *single[np.isfinite(single)].tolist()]), np.nan, values)
