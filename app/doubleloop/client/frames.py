"""DataFrames as the service sees them."""

import pandas as pd

_SPANS = (pd.IntervalDtype, pd.PeriodDtype)


def as_table(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame as the service takes it: a named index becomes a column, and every column's name is text."""
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(
            f"A {type(frame).__name__} has no named columns. Give a DataFrame; for one row, frame.iloc[[0]]."
        )
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    table = (frame.reset_index(named) if named else frame).rename(columns=str)
    if not table.columns.is_unique:
        raise ValueError(f"The column name {table.columns[table.columns.duplicated()][0]!r} repeats. Rename one.")
    for name, dtype in table.dtypes.items():
        # Such as the bins of pd.cut, which neither Parquet nor JSON can hold.
        value_type = dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype
        if isinstance(value_type, _SPANS):
            table[name] = table[name].astype("category").cat.rename_categories(str)
    return table


def as_parquet(frame: pd.DataFrame) -> bytes:
    """The frame as a Parquet file, which keeps the types, so that the service guesses none."""
    table = as_table(frame)
    mixed = [name for name, dtype in table.dtypes.items() if pd.api.types.is_object_dtype(dtype)]
    return table.astype(dict.fromkeys(mixed, "string")).to_parquet(index=False)
