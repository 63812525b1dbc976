"""Remove from a sheet what is not data, and give every column one clean name."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from doubleloop.arrays import Array
from doubleloop.data.layout.other_rows import without_other_rows
from doubleloop.data.sheet import Cells, Sheet, Source, is_text, joined, mask, text_of, texts, unreadable
from doubleloop.data.values.notation import looks_numeric
from doubleloop.errors import Invalid, listed

_INDEX_NAMES = ("", "Unnamed: 0")
_LONGEST_NAME = 1000
_TYPED_BY_HAND = ("delimited", "xlsx", "xls", "ods")


def tidy(sheet: Sheet, source: Source) -> Sheet:
    """The sheet transposed if asked, without empty or non-data rows, and with its row names dealt with."""
    sheet = _without_empty(sheet, source)
    if not sheet.rows:
        raise unreadable("The file has no data rows. Upload a table with a row for each sample, or give header.")
    source.read_as["transpose"] = bool(source.options.transpose)
    if source.options.transpose:
        source.limits.check_shape(len(sheet.columns) - 1, sheet.rows)
        sheet = _without_empty(_transposed(sheet), source)
    if source.read_as["format"] in _TYPED_BY_HAND:
        sheet = without_other_rows(sheet, source)
    row_names = sheet.row_names if source.options.row_names is None else source.options.row_names
    if row_names is None:
        unnamed = sheet.names[0].strip() in _INDEX_NAMES and any(sheet.names[1:]) and "col1" not in source.labelled
        top = [text_of(value) for value in sheet.columns[0][:20].to_pylist()]
        measured = any(looks_numeric(text) and re.search(r"[.,]\d*[1-9]", text) for text in top)
        row_names = unnamed and not measured and pc.count_distinct(sheet.columns[0]).as_py() == sheet.rows
        if source.lacks_a_name and not source.options.transpose and "col1" not in source.labelled:
            _check_unnamed_first_column(sheet, source, is_distinct=row_names)
    source.read_as["row_names"] = row_names
    if row_names:
        sheet = sheet.keep(range(1, len(sheet.columns)))
    if not sheet.rows:
        raise unreadable("No column of data is left. Check row_names and transpose.")
    sheet.names = _clean_names(sheet.names, source)
    return sheet


def _check_unnamed_first_column(sheet: Sheet, source: Source, *, is_distinct: bool) -> None:
    """Refuse or warn where a header that is one name short may not lack the first.

    If it is another name that is missing, every name stands over the wrong column.
    """
    cause = "The header has one name fewer than the rows have cells"
    if not is_distinct:
        raise Invalid.at(
            "row_names",
            f"{cause}, and the first column does not name the rows. Add the missing name; or, if it is the first, set "
            "row_names to false to keep that column, or to true to drop it.",
        )
    top = [text_of(value).removesuffix(".0") for value in sheet.columns[0][:20].to_pylist()]
    if all(map(str.isdecimal, top)) and top != sorted(top, key=int):
        message = f"{cause}, so the first column is dropped as row names. If it is data, add the missing name."
        source.warn("header_guessed", message, row_names=True)


def _blank(cells: Cells) -> Array:
    return ~mask(pc.not_equal(pc.utf8_trim_whitespace(cells), "") if is_text(cells) else cells.is_valid())


def _without_empty(sheet: Sheet, source: Source) -> Sheet:
    def is_empty(cells: Cells) -> bool:
        return bool(_blank(cells[:1]).all() and _blank(cells).all())

    sheet = sheet.keep([i for i, name in enumerate(sheet.names) if name.strip() or not is_empty(sheet.columns[i])])
    empty = np.ones(sheet.rows, bool)
    for cells in sheet.columns:
        empty &= _blank(cells)
        if not empty.any():
            return sheet
    if source.keeps_empty_rows and not empty.all():
        if source.read_as["format"] not in _TYPED_BY_HAND:
            return sheet
        # Spreadsheets leave empty lines below the table, and nothing comes after those.
        last_filled = np.flatnonzero(~empty)[-1]
        empty[:last_filled] = False
    return sheet.without_rows(np.flatnonzero(empty))


def _transposed(sheet: Sheet) -> Sheet:
    """The sheet turned round: its first column names the new columns, and its header becomes the first of them."""
    if len(sheet.columns) < 2:
        raise unreadable("Transposing needs a column of names and a column for each sample. Leave transpose out.")
    names, *samples = (pc.cast(cells, pa.string()) for cells in sheet.columns)
    by_row = joined(samples).take(np.arange(len(samples) * sheet.rows).reshape(len(samples), -1).T.ravel())
    columns = [by_row.slice(row * len(samples), len(samples)) for row in range(sheet.rows)]
    header = [sheet.names[0], *(name or "" for name in names.to_pylist())]
    places = np.arange(len(samples)) + 2
    return Sheet(header, [texts(sheet.names[1:]), *columns], lines=places, line_word="column")


def _clean_names(raw: list[str], source: Source) -> list[str]:
    names = [
        re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\xa0]+", " ", name).strip()[: _LONGEST_NAME - 10] or f"col{index + 1}"
        for index, name in enumerate(raw)
    ]
    taken = set(names)
    copies = {}
    renamed = []
    for index, name in enumerate(names):
        if name not in copies:
            copies[name] = 0
            continue
        while names[index] in taken:
            copies[name] += 1
            names[index] = f"{name}.{copies[name]}"
        taken.add(names[index])
        renamed.append(names[index])
    if renamed:
        source.warn("repeated_names", f"Some column names repeat. The later ones are now {listed(renamed)}.")
    return names
