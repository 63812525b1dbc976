"""DataFrames as the service sees them."""

import pandas as pd


def as_table(frame: pd.DataFrame) -> pd.DataFrame:
    """A named index becomes a column, and every name is text."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(named) if named else frame).rename(columns=str)


def as_parquet(frame: pd.DataFrame) -> bytes:
    """Parquet keeps the types, so nothing is guessed again."""
    table = as_table(frame)
    mixed = [name for name, dtype in table.dtypes.items() if pd.api.types.is_object_dtype(dtype)]
    return table.astype(dict.fromkeys(mixed, "string")).to_parquet(index=False)
