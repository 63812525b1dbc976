"""What a user may say about how a file is read, and the limits on what is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from doubleloop.data.table import ColumnType
from doubleloop.errors import TooLarge
from doubleloop.spec.base import ColumnName, Label, Name, Request

Format = Literal["delimited", "xlsx", "xls", "ods", "parquet", "arff", "libsvm", "spss", "stata", "json", "jsonl"]
Decimal = Literal[".", ","]
Censored = Literal["limit", "half", "missing"]
# As {"creatinine": {"site": {"east": 88.4}}}.
Divisors = dict[ColumnName, dict[ColumnName, dict[ColumnName, Annotated[float, Field(gt=0)]]]]


class ReadOptions(Request):
    """How a file is to be read. What is left out is guessed, and `read_as` reports the guess under the same name."""

    format: Format | None = None
    member: ColumnName | None = Field(None, description="The file to read from a zip archive.")
    sheet: Name | None = Field(None, description="The name of the sheet to read from a workbook.")
    encoding: Name | None = None
    delimiter: Annotated[str, Field(min_length=1, max_length=10)] | None = Field(
        None, description='One character, or "tab", or "whitespace" for runs of spaces.'
    )
    quotes: bool | None = Field(None, description="Whether double quotes enclose cells, or are ordinary characters.")
    decimal: Decimal | None = Field(None, description="The decimal mark. The other one may separate thousands.")
    skip_rows: Annotated[int, Field(ge=0, le=1000)] | None = Field(None, description="Lines above the table.")
    header: bool | None = None
    pad_rows: bool | None = Field(None, description="Whether a short line only leaves out empty cells at its end.")
    row_names: bool | None = Field(None, description="Whether the first column only names the rows, and is dropped.")
    transpose: bool | None = Field(None, description="Whether each sample is a column of the file.")
    types: dict[ColumnName, ColumnType] | None = None
    missing: dict[ColumnName, list[Label]] | None = Field(
        None, description='More codes for a missing value, by column. "*" stands for every column.'
    )
    not_missing: list[Name] | None = Field(None, description='Usual missing codes that are real values, such as "NA".')
    censored: Censored | None = Field(
        None, description="What <1.78 and >90 become: the limit (the default), half of a lower limit, or missing."
    )
    fill_from: dict[ColumnName, ColumnName] | None = Field(
        None, description="For each column, another whose values fill its gaps."
    )
    elapsed_since: dict[ColumnName, ColumnName] | None = Field(
        None, description="For each column of dates, that of their starts. It then holds the days between them."
    )
    divide: Divisors | None = Field(
        None, description="For each column in mixed units: the column that tells which, and a divisor for its values."
    )
    drop_rows_without: list[ColumnName] | None = Field(None, description="Rows with a gap in these are left out.")
    merge_rows_by: ColumnName | None = Field(None, description="Rows that share this column's value become one.")


def used_up_by(options: Mapping[str, Any]) -> set[str]:
    """The columns that only serve to amend the table, and so are no features. Takes options by name, or `read_as`."""
    names = {*(options.get("fill_from") or {}).values(), *(options.get("elapsed_since") or {}).values()}
    if options.get("merge_rows_by"):
        names.add(options["merge_rows_by"])
    return names


@dataclass(frozen=True)
class Limits:
    """The largest file and table that are read, and the memory and time that reading may take."""

    unpacked_bytes: int
    rows: int
    columns: int
    cells: int
    cell_length: int
    memory_bytes: int
    seconds: float

    def check_shape(self, rows: int, columns: int) -> None:
        """Raises TooLarge if a table of this shape has too many rows, columns or cells."""
        for count, limit, what in (
            (rows, self.rows, "rows"),
            (columns, self.columns, "columns"),
            (rows * columns, self.cells, "cells"),
        ):
            if count > limit:
                raise TooLarge(f"The table has more than the limit of {limit:,} {what}. Upload a part of it.")
