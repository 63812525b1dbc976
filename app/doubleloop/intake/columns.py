"""Give each column of a sheet its type."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from doubleloop.errors import Invalid, TooLarge, listed, quoted, unknown
from doubleloop.intake.notation import DATE, MISSING_CODES
from doubleloop.intake.numerals import Numerals, marks_in_file, mask, plain_numbers, read_numerals
from doubleloop.intake.options import Decimal
from doubleloop.intake.sheet import EXACT_INTEGERS, Cells, Sheet, Source, is_text, joined
from doubleloop.protocol.arrays import Floats
from doubleloop.protocol.problem import MOST_INFERRED_CLASSES
from doubleloop.protocol.table import Coded, ColumnType
from doubleloop.spec.labels import is_number, label_of

MOST_CATEGORIES = 1000
_BATCH_CELLS = 200_000
_MOST_WARNINGS = 20
_MOST_SPELLINGS = 20_000
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
# Such names also suit measurements, such as a copy number.
_MAYBE_MEASURED = re.compile(r"(?i:.*(index|num|number))")
_IDENTIFIER = re.compile(
    r"(?i:(.*[ _.-])?(id|idx|index|no\.?|nr\.?|num|number|#)|(row|case|obs|sample|subject|patient|record)(id|s)?)"
    r"|.*[a-z](Id|ID)"
)


@dataclass(frozen=True)
class Typed:
    name: str
    type: ColumnType
    values: Floats | Coded
    feature: bool


class Typist:
    def __init__(self, sheet: Sheet, source: Source) -> None:
        self._sheet, self._source = sheet, source
        options = source.options
        self._types, self._missing = options.types or {}, options.missing or {}
        for option, names in (("types", self._types), ("missing", self._missing)):
            for name in names:
                if name not in sheet.names and (option, name) != ("missing", "*"):
                    raise Invalid.at((option, name), unknown("column", name, sheet.names))
        self._codes = [code for code in MISSING_CODES if code not in (options.not_missing or ())]
        decimal = options.decimal or sheet.decimal
        self._marks: set[Decimal] = {decimal} if decimal else marks_in_file(sheet.columns, sheet.rows, source)
        # In a file with semicolons, 1.234 may be a thousand and more.
        self._points_are_decimal = self._marks == {"."} or not (self._marks or source.read_as.get("delimiter") == ";")
        self._left_out: dict[str, list[str]] = defaultdict(list)
        self._warnings = 0
        source.read_as |= {"decimal": "," if self._marks == {","} else ".", "missing_codes": self._codes}
        source.read_as |= options.model_dump(include={"types", "missing"}, exclude_none=True)

    def columns(self) -> Iterator[Typed]:
        for name, cells in zip(self._sheet.names, self._sheet.columns, strict=True):
            if name in self._source.labelled and is_text(cells):
                self._check_spellings(name, cells)
        step = max(_BATCH_CELLS // self._sheet.rows, 1)
        for start in range(0, len(self._sheet.names), step):
            yield from self._batch(range(start, min(start + step, len(self._sheet.names))))
        for kind, names in self._left_out.items():
            self._source.warn(
                "columns_left_out",
                f"These columns hold {kind}, and are left out of the features: {listed(names)}. "
                "To use one, give its type in types.",
            )

    def _check_spellings(self, name: str, cells: Cells) -> None:
        """1 and 1.0 are plainly one label. 1.1 and 1.10, or 1 and 01, may be two."""
        spellings = defaultdict(set)
        for text in _distinct(pc.utf8_trim_whitespace(cells), _MOST_SPELLINGS):
            spellings[label_of(text)].add(re.sub(r"^\+|^-(?=0\.?0*$)|\.0*$", "", text))
        if merged := [" / ".join(sorted(group)) for group in spellings.values() if len(group) > 1]:
            message = f"In {quoted(name)}, equal numbers are one value, however they are spelled: {listed(merged, 4)}."
            self._source.warn("merged_spellings", f"{message} If they are different, put a letter before each.")

    def _batch(self, positions: range) -> Iterator[Typed]:
        """Halve the batch until all of it is plain numbers, or it is one column."""
        values = self._plain(positions)
        if values is not None:
            for position, column in zip(positions, values, strict=True):
                yield self._numeric(position, column)
        elif len(positions) > 1:
            yield from self._batch(positions[: len(positions) // 2])
            yield from self._batch(positions[len(positions) // 2 :])
        else:
            yield self._single(positions[0])

    def _stated(self, position: int) -> ColumnType | None:
        return self._types.get(self._sheet.names[position]) or self._sheet.declared.get(position)

    def _plain(self, positions: range) -> Floats | None:
        columns = self._sheet.columns[positions.start : positions.stop]
        kinds = {is_text(cells) for cells in columns}
        if len(kinds) > 1 or any(self._stated(position) not in (None, "numeric") for position in positions):
            return None
        cells = joined(columns)
        if not is_text(cells):
            return np.asarray(cells.to_numpy()).reshape(len(columns), -1)
        values = plain_numbers(cells) if self._points_are_decimal else None
        if values is None and self._points_are_decimal:
            values = plain_numbers(self._cleaned(cells, self._missing.get("*", [])))
        if values is None or np.fmax.reduce(np.abs(values)) >= EXACT_INTEGERS:
            return None
        return values.reshape(len(columns), -1)

    def _cleaned(self, cells: Cells, codes: list[str]) -> Cells:
        trimmed = pc.utf8_trim_whitespace(cells)
        return pc.if_else(pc.is_in(trimmed, pa.array([*self._codes, *codes], pa.string())), None, trimmed)

    def _own_codes(self, name: str) -> list[str]:
        return [*self._missing.get("*", ()), *self._missing.get(name, ())]

    def _single(self, position: int) -> Typed:
        name, stated = self._sheet.names[position], self._stated(position)
        cells = pc.cast(self._sheet.columns[position], pa.string())
        lengths = pc.utf8_length(cells)
        if (longest := pc.max(lengths).as_py() or 0) > (limit := self._source.limits.cell_length):
            raise TooLarge(
                f"The cell in row {pc.index(lengths, longest).as_py()} of {quoted(name)} has {longest:,} characters, "
                f"and the limit is {limit:,}. Shorten it, or look for a quote that is never closed."
            )
        cells = self._cleaned(cells, own := self._own_codes(name))
        if any(map(is_number, own)):
            # The codes are labels, so -9 stands for -9.0 too.
            cells = self._cleaned(cells, [text for text in _distinct(cells) if label_of(text) in own])
        only_words = _has_only_words(cells)
        # Long identifiers would merge in float64.
        if stated == "numeric" or not (stated or only_words or _any_match(cells, "^[0-9]{16,}$")):
            numerals = read_numerals(name, cells, self._marks, self._source)
            if self._is_numeric(name, cells, numerals, insist=stated == "numeric"):
                return self._numeric(position, numerals.values)
        encoded = pc.dictionary_encode(cells.combine_chunks())
        coded = Coded(encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()).relabel(as_it_looks)
        kind = stated or _kind_of_text(coded, dates=0 if only_words else _count_dates(cells))
        if kind == "categorical" and len(coded.levels) > MOST_CATEGORIES:
            kind = "text"
        if kind != "categorical" and name not in self._source.labelled:
            self._left_out["dates" if kind == "date" else "free text or identifiers"].append(name)
        return Typed(name, kind, coded, kind == "categorical")

    def _is_numeric(self, name: str, cells: Cells, numerals: Numerals, *, insist: bool) -> bool:
        rows = np.flatnonzero(numerals.stray)
        if len(rows) == 0:
            return True
        values = numerals.values[~np.isnan(numerals.values)]
        # Mostly words; unless the rest is plainly measured, as where most readings are "ND".
        few_numbers = name in self._source.labelled or len(np.unique(values)) <= max(10, len(rows) // 50)
        if not insist and len(values) < len(rows) and few_numbers:
            return False
        words = pc.unique(cells.take(rows)).to_pylist()
        measured = len(np.unique(values)) > MOST_INFERRED_CLASSES or bool(np.any(values != np.round(values)))
        insist = insist or all(_SPREADSHEET_ERROR.fullmatch(word) for word in words)
        if not insist and name in self._source.labelled and (not measured or name != self._source.labelled[0]):
            return False  # Among classes or origins, a word is one more of them.
        numeric = insist or len(rows) <= max(1, len(values) // 9) or (measured and len(words) <= 3)
        where = f"{listed(words, 3)} in {'row' if len(rows) == 1 else 'rows'} {listed(rows.tolist(), 5)}"
        if (count := self._warnings + 1) <= _MOST_WARNINGS:
            code, outcome = (
                ("stray_text", "That is read as missing. Correct it, list it in missing, or give the type in types.")
                if numeric
                else ("mixed_column", "It is not read as numbers. If it should be, give the type in types.")
            )
            more = " Later columns like this are not listed." * (count == _MOST_WARNINGS)
            self._source.warn(code, f"The column {quoted(name)} holds numbers, but {where}. {outcome}{more}")
        self._warnings = count
        return numeric

    def _numeric(self, position: int, values: Floats) -> Typed:
        name = self._sheet.names[position]
        if codes := [float(label_of(code)) for code in self._own_codes(name) if is_number(code)]:
            values = np.where(np.isin(values, codes), np.nan, values)
        kind = None
        if np.isnan(values[0]) and np.isnan(values).all():
            kind = "no values"
        elif name not in self._types and _IDENTIFIER.fullmatch(name) and _identifies(name, values):
            kind = "row identifiers"
        if kind and name not in self._source.labelled:
            self._left_out[kind].append(name)
        return Typed(name, "numeric", values, kind is None)


def _any_match(cells: Cells, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def _has_only_words(cells: Cells) -> bool:
    """Judged on the distinct values, which spares a long column of classes every other pattern."""
    numeral = "[0-9]|(?i:inf)"
    return cells.null_count < len(cells) and not (
        _any_match(cells[:100], numeral) or _any_match(pc.unique(cells), numeral)
    )


def _count_dates(cells: Cells) -> int:
    return int(mask(pc.match_substring_regex(cells, DATE)).sum())


def _distinct(cells: Cells, most: int | None = None) -> list[str]:
    return list(pc.unique(cells).drop_null()[:most].to_pylist())


def as_it_looks(text: str) -> str:
    """Spellings that no reader can tell apart are one value."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def _identifies(name: str, values: Floats) -> bool:
    if _MAYBE_MEASURED.fullmatch(name) and np.ptp(values) > 3 * len(values):
        return False
    return len(values) >= 10 and bool(np.all(values == np.round(values))) and len(np.unique(values)) == len(values)


def _kind_of_text(coded: Coded, dates: int) -> ColumnType:
    present, distinct = int((coded.codes >= 0).sum()), len(coded.levels)
    if present and dates >= 0.9 * present:
        return "date"
    wordy = sum(map(len, coded.levels)) > 60 * distinct
    if (distinct > 20 and (distinct > present / 2 or wordy)) or distinct == present >= 10:
        return "text"
    return "categorical"
