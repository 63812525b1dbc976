"""SPSS and Stata, with their value labels."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import pyreadstat

from doubleloop.data.readers.python_values import as_text, cells_of
from doubleloop.data.sheet import Sheet, Source, is_text, stated_for_strings, texts
from doubleloop.data.values.missing import MissingCodes
from doubleloop.errors import listed, quoted
from doubleloop.spec.labels import label_of

_UNKNOWN = re.compile(r"(?i:miss|refus|unknown|know|not app|no answer|not (asked|done|stated|recorded)|\bn/?a\b)")


def read_spss(source: Source) -> Sheet:
    """The sheet of an SPSS .sav file."""
    return _read(pyreadstat.read_sav, source)


def read_stata(source: Source) -> Sheet:
    """The sheet of a Stata .dta file."""
    return _read(pyreadstat.read_dta, source)


def _read(read: Callable[..., Any], source: Source) -> Sheet:
    options = {"output_format": "dict", "encoding": source.options.encoding}
    _, meta = read(source.path, metadataonly=True, **options)
    source.limits.check_shape(meta.number_rows or 0, meta.number_columns)
    # Values that the file declares missing arrive as None.
    columns, meta = read(source.path, row_limit=source.limits.rows + 1, **options)
    sheet = Sheet(list(columns), [])
    missing_codes = MissingCodes((), source.options.missing or {})
    for position, (name, values) in enumerate(columns.items()):
        labels = meta.variable_value_labels.get(name, {})
        seen = {value for value in values if value is not None and value == value and value != ""}
        if seen and seen <= labels.keys():
            shared = Counter(labels[code] for code in seen)
            words = {code: labels[code] for code in seen}
            for code in seen:
                if shared[labels[code]] > 1:
                    words[code] += f" ({as_text(code)})"
            sheet.columns.append(texts([words.get(value) for value in values]))
            sheet.declared[position] = "categorical"
            continue
        codes = [code for code in labels if code in seen and label_of(code) not in missing_codes.of(name)]
        if labelled := [f"{as_text(code)} = {labels[code]}" for code in codes]:
            unknown = [code for code in codes if _UNKNOWN.search(labels[code])]
            source.warn(
                "partly_labelled",
                f"Only some values of {quoted(name)} have labels ({listed(labelled, 4)}), so its codes are kept. "
                "If one of them means missing, list it in missing.",
                **({"missing": {name: unknown}} if unknown else {}),
            )
        cells = cells_of(values)
        sheet.columns.append(cells)
        holds_strings = is_text(cells) and all(isinstance(value, str) for value in seen)
        stated = stated_for_strings(cells) if holds_strings else None
        if stated:
            sheet.declared[position] = stated
    return sheet
