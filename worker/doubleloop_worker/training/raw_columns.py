"""Transformers that read a user's own columns as the upload did.

A downloaded model must load without this package, so they are chains of NumPy's functions and hold no code of ours.
"""

from collections.abc import Callable, Sequence, Set
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder

from doubleloop.data.table import Coded
from doubleloop.data.values.pandas_spellings import level_for_missing, merge_unless_text, spellings_of
from doubleloop.spec.labels import is_number

# What `str` makes of NaN, None and pandas.NA.
_GAPS = ("nan", "None", "<NA>")
# Put around a cell, so that only whole cells are replaced. No missing code can hold a control character.
_START = "\x02"
_END = "\x03"
_UNSEEN = f"{_START}unseen"
_TEXT = "T"  # NumPy's strings of any length


def number_reader(missing_codes: Sequence[Sequence[str]]) -> Any:
    """A transformer to floats, with NaN for each column's missing codes. Other text makes it raise ValueError."""
    words = [sorted({*_GAPS, *(code for code in codes if not is_number(code))}) for codes in missing_codes]
    numbers = [
        sorted({text for code in codes if is_number(code) for text in _as_floats(code)}) for codes in missing_codes
    ]
    steps = [_cast("object"), _cast(_TEXT), _apply(np.strings.strip), *_blank_out(words), _cast("float64")]
    if any(numbers):
        # By way of floats, so that -9, -9.0 and -9.00 are spelled alike.
        steps += [_cast(_TEXT), *_blank_out(numbers), _cast("float64")]
    return make_pipeline(*steps)


def filling_unused(names: list[str], needed: Sequence[int]) -> Any:
    """A transformer that takes only the needed columns from a frame, and adds the others as empty ones."""
    row = pd.DataFrame(np.zeros((1, len(names))), columns=names)
    unused = np.setdiff1d(range(len(names)), needed)
    taking = ColumnTransformer([("needed", _cast("object"), [names[index] for index in needed])])
    add_empty = _apply(np.insert, obj=unused - np.arange(len(unused)), values=np.nan, axis=1)
    naming = FunctionTransformer(feature_names_out="one-to-one").set_output(transform="pandas")
    return make_pipeline(taking.fit(row.iloc[:, list(needed)]), add_empty, naming.fit(row))


def category_reader(columns: Sequence[Coded], missing_codes: Sequence[Sequence[str]], unused: Set[int]) -> Any:
    """A transformer that gives each value as the level that the dataset has for it, or as NaN."""
    lookups = [_lookup(column, codes) for column, codes in zip(columns, missing_codes, strict=True)]
    for index in unused:
        if columns[index].levels:
            # It arrives empty, and a gap that the encoder never saw would be warned of.
            lookups[index] = dict.fromkeys(lookups[index], columns[index].levels[0])
    steps = [_cast("object")]
    delicate = [index for index, column in enumerate(columns) if merge_unless_text(column.levels)]
    # Once they are text, a gap and a level such as "None" could not be told apart.
    if delicate or any(lookup[gap] == gap != lookup[""] for lookup in lookups for gap in _GAPS):
        steps += [SimpleImputer(missing_values=gap, strategy="constant", fill_value="") for gap in (np.nan, None)]
    if delicate:
        steps.append(_refuse_numbers(delicate))
    # Each column's part of the table starts with the entry for unknown values, which are encoded as -1.
    table = np.array([level for lookup in lookups for level in (_UNSEEN, *lookup.values())], object)
    starts = np.cumsum([0, *(len(lookup) + 1 for lookup in lookups[:-1])]) + 1
    known = [np.array(list(lookup), object) for lookup in lookups]
    steps += [
        _cast(_TEXT),
        _apply(np.strings.replace, old="\xa0", new=" "),
        _apply(np.strings.strip),
        _cast("object"),
        OrdinalEncoder(categories=known, handle_unknown="use_encoded_value", unknown_value=-1, dtype=np.int64),
        _apply(partial(np.add, starts)),
        _apply(partial(np.take, table)),
    ]
    return make_pipeline(*steps).fit(np.array([[next(iter(lookup)) for lookup in lookups]], object))


def _lookup(column: Coded, missing_codes: Sequence[str]) -> dict[str, str | float]:
    """For each spelling that a cell of this column may have: its level, or NaN if it is missing."""
    gaps = {"", *_GAPS, *(text for code in missing_codes for text in spellings_of(code))}
    gaps |= {f"{int(code)}.{'0' * n}" for code in missing_codes if _is_whole(code) for n in range(2, 7)}
    lookup: dict[str, str | float] = dict.fromkeys(sorted(gaps), level_for_missing(column) or np.nan)
    lookup |= {text: level for level in column.levels for text in sorted(spellings_of(level))}
    return lookup | {level: level for level in column.levels}


def _is_whole(code: str) -> bool:
    return is_number(code) and code.lstrip("-").isdigit()


def _refuse_numbers(positions: list[int]) -> Any:
    """Passes everything on; but adding text to a number in one of these columns raises a TypeError."""
    check = make_pipeline(
        _apply(np.take, indices=positions, axis=1),
        _apply(partial(np.add, np.array([""], object))),
        _apply(np.take, indices=np.zeros(0, int), axis=1),
    )
    return FeatureUnion([("all", FunctionTransformer()), ("must_be_text", check)])


def _as_floats(code: str) -> list[str]:
    value = float(code)
    # A float32 column holds the code only roughly, and 0 has two signs.
    values = [value, float(np.float32(value)) if 1e-38 < abs(value) < 1e38 else value, value or -value]
    return list(np.array(values).astype(_TEXT).tolist())


def _blank_out(codes: Sequence[Sequence[str]]) -> list[Any]:
    """Steps that turn each column's codes into "nan"."""
    # A cell too long to be padded is longer than any code.
    width = max(len(code) for of_column in codes for code in of_column) + 2
    steps = [_apply(partial(np.add, _START)), _apply(np.strings.ljust, width=width, fillchar=_END)]
    for of_columns in zip_longest(*codes, fillvalue="nan"):
        if len(set(of_columns)) == 1:
            of_columns = of_columns[:1]
        old = np.array([f"{_START}{code}{_END}" for code in of_columns])
        steps.append(_apply(np.strings.replace, old=old, new="nan"))
    return [*steps, _apply(np.strings.strip, chars=_START + _END)]


def _cast(dtype: str) -> Any:
    return _apply(np.asarray, dtype=dtype)


def _apply(function: Callable[..., Any], **options: Any) -> Any:
    return FunctionTransformer(function, kw_args=options)
