"""Give each column of a sheet its type."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.data.lines import Lines
from doubleloop.data.options import used_up_by
from doubleloop.data.sheet import EXACT_INTEGERS, Cells, Sheet, Source, distinct, is_text, joined, mask
from doubleloop.data.table import Coded, ColumnType
from doubleloop.data.values.durations import durations_in_days
from doubleloop.data.values.identifiers import identifies_rows, in_full_digits
from doubleloop.data.values.missing import MissingCodes
from doubleloop.data.values.notation import DATE, MISSING_CODES, as_it_looks
from doubleloop.data.values.numerals import (
    NumberStyle,
    Numerals,
    censored_notice,
    marks_in_file,
    plain_numbers,
    read_numerals,
)
from doubleloop.data.values.several_answers import several_answers
from doubleloop.errors import Invalid, TooLarge, listed, quoted, unknown
from doubleloop.spec.labels import MOST_INFERRED_CLASSES, spelled_apart, spelling_of, without_exponent

MOST_CATEGORIES = 1000
_BATCH_CELLS = 200_000
_MOST_WARNINGS = 20
_MOST_SPELLINGS = 20_000
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_NOT_DETECTED = re.compile(r"(?i:[<>].*|n\.?d\.?|bdl|b?l?lo[dq]|blq|not detected|undetect\w+)")
_PLACE_CODE = re.compile(r"(?!(?:YES|TRUE|FALSE|POS|NEG|MALE|LOW|HIGH|LEFT)$)[A-Z]{2,5}")
_LEADING_ZERO = "^0[0-9]+$"


@dataclass(frozen=True)
class Typed:
    """A column with its type and values."""

    name: str
    type: ColumnType
    values: Floats | Coded
    feature: bool

    @property
    def is_known(self) -> Array:
        """For each row, whether it has a value."""
        return self.values.codes >= 0 if isinstance(self.values, Coded) else ~np.isnan(self.values)

    def as_numbers(self) -> Floats:
        """The values, or else the codes, with NaN for missing."""
        return self.values.as_numbers() if isinstance(self.values, Coded) else self.values

    def take(self, rows: Ints) -> "Typed":
        """The column of only these rows."""
        return replace(self, values=self.values.take(rows) if isinstance(self.values, Coded) else self.values[rows])


class ColumnTyper:
    """Types the columns of one sheet, and warns its source of each guess that could be wrong."""

    def __init__(self, sheet: Sheet, source: Source, lines: Lines) -> None:
        self._sheet = sheet
        self._source = source
        self._lines = lines
        options = source.options
        self._types = options.types or {}
        for option, names in (("types", self._types), ("missing", options.missing or {})):
            for name in names:
                if name not in sheet.names and (option, name) != ("missing", "*"):
                    raise Invalid.at((option, name), unknown("column", name, sheet.names))
        default_codes = [code for code in MISSING_CODES if code not in (options.not_missing or ())]
        self._missing = MissingCodes(default_codes, options.missing or {})
        self._style = self._number_style()
        self._left_out: dict[str, list[str]] = defaultdict(list)
        self._censored: dict[str, str] = {}
        self._censored_count = 0
        self._warnings = 0
        source.read_as |= {"decimal": "," if self._style.marks == {","} else ".", "missing_codes": default_codes}
        source.read_as |= options.model_dump(include={"types", "missing", "censored"}, exclude_none=True)

    def _number_style(self) -> NumberStyle:
        sheet = self._sheet
        source = self._source
        options = self._source.options
        delimiter = source.read_as.get("delimiter", ",")
        if decimal := options.decimal or sheet.decimal:
            marks = frozenset([decimal])
        else:
            marks, doubtful = marks_in_file(sheet.columns, sheet.rows, self._missing, expects_points=delimiter == ",")
            if doubtful and not marks and delimiter != ",":
                message = "Numbers like 1.234 are read as decimals. If they are thousands, give decimal."
                source.warn("decimal_guessed", message, decimal=".")
        return NumberStyle(marks, options.decimal, delimiter == ";", options.censored or "limit")

    def columns(self) -> Iterator[Typed]:
        """Each column in turn."""
        step = max(_BATCH_CELLS // self._sheet.rows, 1)
        for start in range(0, len(self._sheet.names), step):
            yield from self._batch(range(start, min(start + step, len(self._sheet.names))))
        if self._censored:
            self._source.notices.append(censored_notice(self._censored, self._censored_count, self._style.censored))
        for kind, names in self._left_out.items():
            message = f"These columns hold {kind}, and are left out of the features: {listed(names, 30)}."
            if kind != "no values":
                message += " To use one, give its type in types."
            self._source.warn("columns_left_out", message, exclude=names)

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
        """The type that the upload or the file itself gives this column, if either does."""
        name = self._sheet.names[position]
        if name in self._types:
            return self._types[name]
        return "text" if name == self._source.sample_id else self._sheet.declared.get(position)

    def _plain(self, positions: range) -> Floats | None:
        """The values of these columns if all are plain numbers, and otherwise None."""
        columns = self._sheet.columns[positions.start : positions.stop]
        kinds = {is_text(cells) for cells in columns}
        if len(kinds) > 1 or any(self._stated(position) not in (None, "numeric") for position in positions):
            return None
        cells = joined(columns)
        if not is_text(cells):
            return np.asarray(cells.to_numpy()).reshape(len(columns), -1)
        if not self._style.points_are_decimal:
            return None
        if (values := plain_numbers(cells)) is None:
            values = plain_numbers(self._missing.blank_text("*", cells))
        if values is None or np.fmax.reduce(np.abs(values)) >= EXACT_INTEGERS:
            return None
        return values.reshape(len(columns), -1)

    def _single(self, position: int) -> Typed:
        """Type one column that is not plain numbers: as numbers in some notation, or else by its text."""
        name = self._sheet.names[position]
        stated = self._stated(position)
        written = pc.cast(self._sheet.columns[position], pa.string())
        self._check_lengths(name, written)
        real = self._sheet.real_values.get(name, ())
        cells = self._missing.blank_spellings(name, self._missing.blank_text(name, written, real))
        only_words = _has_only_words(cells)
        has_durations = not only_words and durations_in_days(cells) is not None
        if has_durations and self._is_measured(name, cells, stated):
            numerals = read_numerals(name, cells, self._style, self._lines)
            self._source.notices += numerals.notices
            return self._numeric(position, numerals.values)
        # Long identifiers would merge in float64.
        may_be_numbers = not (stated or only_words or has_durations or _any_match(cells, "^[0-9]{16,}$"))
        if stated == "numeric" or (may_be_numbers and not self._holds_several_answers(name, cells)):
            numerals = read_numerals(name, cells, self._style, self._lines)
            if self._is_numeric(name, cells, numerals, insist=stated == "numeric"):
                self._note_numerals(name, cells, numerals)
                return self._numeric(position, numerals.values)
        elif may_be_numbers:
            stated = "categorical"
        encoded = pc.dictionary_encode(cells.combine_chunks())
        coded = Coded(encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()).relabel(as_it_looks)
        coded = in_full_digits(coded)
        kind = stated or _kind_of_text(coded, dates=0 if only_words else _count_dates(cells))
        if kind == "categorical" and len(coded.levels) > MOST_CATEGORIES:
            if self._types.get(name) != "categorical":
                kind = "text"
            elif len(coded.levels) * self._sheet.rows > self._source.limits.cells:
                self._warn_of_too_many_categories(name, len(coded.levels))
                return Typed(name, "text", coded, feature=False)
        if not coded.levels:
            return self._left_out_column(name, kind, coded, "no values")
        if kind != "categorical":
            return self._left_out_column(name, kind, coded, "dates" if kind == "date" else "free text or identifiers")
        self._check_for_namibia(name, written, coded)
        # Files that were joined often write one code as 1 and as 1.0. Labels are merged when they are used.
        if name not in self._source.labelled and len(set(map(spelling_of, coded.levels))) < len(coded.levels):
            coded = coded.relabel(spelling_of)
        return Typed(name, kind, coded, feature=True)

    def _is_measured(self, name: str, cells: Cells, stated: ColumnType | None) -> bool:
        """Whether a column of durations is one of numbers."""
        if stated is not None:
            return stated == "numeric"
        if name not in self._source.labelled:
            return True
        # As classes or origins, "7 days" and "14 days" are names.
        return name == self._source.labelled[0] and len(distinct(cells)) > MOST_INFERRED_CLASSES

    def _warn_of_too_many_categories(self, name: str, count: int) -> None:
        if name in self._source.labelled or name in self._source.excluded:
            return
        message = (
            f"{quoted(name)} is left out of the features, though its type is given: a column for each of its {count:,} "
            f"categories would pass the limit of {self._source.limits.cells:,} cells. Group them into fewer."
        )
        self._source.warn("too_many_categories", message, exclude=[name])

    def _left_out_column(self, name: str, kind: ColumnType, values: Floats | Coded, holding: str) -> Typed:
        """The column as no feature. It is noted for a warning, unless the upload has another use for it."""
        options = self._source.options
        is_amended = name in used_up_by(vars(options)) or name in (options.elapsed_since or {})
        if name not in self._source.labelled and name not in self._source.excluded and not is_amended:
            self._left_out[holding].append(name)
        return Typed(name, kind, values, feature=False)

    def _check_lengths(self, name: str, cells: Cells) -> None:
        lengths = pc.utf8_length(cells)
        longest = pc.max(lengths).as_py() or 0
        limit = self._source.limits.cell_length
        if longest > limit:
            where = self._lines.place([pc.index(lengths, longest).as_py()])
            raise TooLarge(
                f"The cell in {where} of {quoted(name)} has {longest:,} characters, and the limit is {limit:,}. "
                "Shorten it, or look for a quote that is never closed."
            )

    def _holds_several_answers(self, name: str, cells: Cells) -> bool:
        if self._style.stated == "," or not _any_match(cells, "[,;| ]"):
            return False
        marks = self._style.marks
        delimiter = self._source.read_as.get("delimiter", ",")
        if example := several_answers(cells, expects_points=marks == {"."} or (not marks and delimiter == ",")):
            message = (
                f"{quoted(name)} seems to hold several answers in one cell, such as {quoted(example)}, so each "
                'combination is a category. If those are decimals, give its type as "numeric" in types.'
            )
            self._source.warn("several_answers", message, types={name: "categorical"})
        return example is not None

    def _check_for_namibia(self, name: str, written: Cells, coded: Coded) -> None:
        """Warn where NA stands among codes in capitals, and so may be North America, Namibia or a site."""
        is_blanked = "NA" in self._missing.defaults and "NA" not in coded.levels
        if is_blanked and all(_PLACE_CODE.fullmatch(level) for level in coded.levels) and _any_match(written, "^NA$"):
            message = f"In {quoted(name)}, NA is read as missing, beside {listed(coded.levels, 3)}."
            self._source.warn(
                "maybe_not_missing", f"{message} If it is a value, list it in not_missing.", not_missing=["NA"]
            )

    def _is_numeric(self, name: str, cells: Cells, numerals: Numerals, *, insist: bool) -> bool:
        """Whether a column of numbers and some other cells is numeric. Warns of the cells that are no numbers."""
        # A code that not_missing keeps for another column is still a gap among numbers.
        kept_codes = mask(pc.is_in(cells, pa.array(self._source.options.not_missing or [], pa.string())))
        rows = np.flatnonzero(numerals.stray & ~kept_codes)
        marked = numerals.censored | numerals.signed_behind
        if not (numerals.stray.any() or marked.any()):
            return True
        is_labelled = name in self._source.labelled
        values = numerals.values[~np.isnan(numerals.values) & ~numerals.censored]
        kinds = len(np.unique(values))
        measured = kinds > MOST_INFERRED_CLASSES or bool(np.any(values != np.round(values)))
        words = pc.unique(cells.take(rows)).to_pylist()
        if not insist:
            # Among classes or origins, a word, or >2, is one more of them.
            is_error = bool(words) and all(_SPREADSHEET_ERROR.fullmatch(word) for word in words)
            if is_labelled and not is_error and (not measured or name != self._source.labelled[0]):
                return not (words or marked.any()) and kinds > 0
            # Bands such as <5 and >5, and codes such as (1) and (2).
            if not kinds or (not measured and kinds <= 10 and numerals.signed_behind.sum() == len(values)):
                return False
            # A short scale with an open end, such as 0, 1 and >1.
            if not measured and kinds <= 5 and np.isin(numerals.values[numerals.censored], values).any():
                return False
            # Mostly words; unless the rest is plainly measured, as where most readings are "ND".
            if len(values) < len(rows) and (is_labelled or kinds <= max(10, len(rows) // 50)):
                return False
            insist = is_error
        numeric = insist or len(rows) <= max(1, len(values) // 9) or (measured and len(words) <= 3)
        if words and (numeric or len(words) <= _MOST_WARNINGS):
            self._warn_of_words(name, words, self._lines.place(rows), numeric=numeric)
        return numeric

    def _warn_of_words(self, name: str, words: list[str], where: str, *, numeric: bool) -> None:
        self._warnings += 1
        if self._warnings > _MOST_WARNINGS or name in self._source.excluded:
            return
        cause = f"The column {quoted(name)} holds numbers, but {listed(words, 3)} in {where}."
        more = " Later columns like this are not listed." if self._warnings == _MOST_WARNINGS else ""
        if not numeric:
            message = f'{cause} It is not read as numbers. If it should be, give its type as "numeric" in types.{more}'
            self._source.warn("mixed_column", message, types={name: "categorical"})
            return
        advice = "Correct it, list it in missing, or give the type in types."
        if any(map(_NOT_DETECTED.fullmatch, words)):
            advice = "It would get the median. If it lies beyond a detection limit, write the limit, as in <0.5."
        self._source.warn("stray_text", f"{cause} That is read as missing. {advice}{more}", missing={name: words[:100]})

    def _note_numerals(self, name: str, cells: Cells, numerals: Numerals) -> None:
        self._source.notices += numerals.notices
        rows = np.flatnonzero(numerals.censored)
        if len(rows):
            self._censored[name] = f"{quoted(cells[rows[0]].as_py())} in {self._lines.place(rows[:1])}"
            self._censored_count += len(rows)
        rows = np.flatnonzero(numerals.signed_behind)
        if len(rows) and _any_match(cells, "^-[0-9.,]"):
            message = f"In {quoted(name)}, {quoted(cells[rows[0]].as_py())} in {self._lines.place(rows[:1])} is read as"
            self._source.warn("sign_guessed", f"{message} negative, though other cells start with a minus. Check it.")

    def _numeric(self, position: int, values: Floats) -> Typed:
        name = self._sheet.names[position]
        source = self._source
        values = self._missing.blank_numbers(name, values)
        if name not in self._types:
            self._check_spellings(name, self._sheet.columns[position], values)
        if np.isnan(values[0]) and np.isnan(values).all():
            return self._left_out_column(name, "numeric", values, "no values")
        is_only_feature = len(self._sheet.names) <= max(len(source.labelled), 1) + 1
        if name not in self._types and identifies_rows(name, values, is_only_feature=is_only_feature):
            return self._left_out_column(name, "numeric", values, "row counters or identifiers")
        return Typed(name, "numeric", values, feature=True)

    def _check_spellings(self, name: str, cells: Cells, values: Floats) -> None:
        """Warn where spellings that may mean different things are read as one number.

        1 and 1.0 are plainly one value. As labels, 1.1 and 1.10 may be two; and 7 and 007 may be anywhere.
        """
        if not is_text(cells):
            return
        if name in self._source.labelled:
            if name == self._source.labelled[0] and len(np.unique(values)) > MOST_INFERRED_CLASSES:
                return  # A measured target.
        elif name in self._source.excluded or not _any_match(cells[:_MOST_SPELLINGS], _LEADING_ZERO):
            return
        if merged := spelled_apart(map(without_exponent, distinct(pc.utf8_trim_whitespace(cells), _MOST_SPELLINGS))):
            groups = listed(map(" / ".join, merged), 4)
            message = f"In {quoted(name)}, equal numbers are one value, however they are spelled: {groups}."
            advice = 'If they are different, give its type as "categorical" in types.'
            self._source.warn("merged_spellings", f"{message} {advice}", types={name: "categorical"})


def _any_match(cells: Cells, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def _has_only_words(cells: Cells) -> bool:
    """Whether no cell holds a digit. This spares a long column of classes every other pattern."""
    numeral = r"\p{Nd}|(?i:inf)"
    return cells.null_count < len(cells) and not (
        _any_match(cells[:100], numeral) or _any_match(pc.unique(cells), numeral)
    )


def _count_dates(cells: Cells) -> int:
    return int(mask(pc.match_substring_regex(cells, DATE)).sum())


def _kind_of_text(coded: Coded, dates: int) -> ColumnType:
    present = int((coded.codes >= 0).sum())
    levels = len(coded.levels)
    if present and dates >= 0.9 * present:
        return "date"
    wordy = sum(map(len, coded.levels)) > 60 * levels
    if (levels > 20 and (levels > present / 2 or wordy)) or levels == present >= 10:
        return "text"
    return "categorical"
