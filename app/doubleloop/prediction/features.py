"""Read the features of new rows as a final model's own were read. Columns and categories are matched by name."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from doubleloop.data.table import Table
from doubleloop.data.values.new_rows import Cells, RowReader, Value
from doubleloop.data.values.pandas_spellings import merge_unless_text
from doubleloop.errors import Invalid, listed, quoted, unknown
from doubleloop.prediction.training import Training
from doubleloop.spec.labels import spelling_of


def reader_for(training: Training, decimal: str | None = None) -> RowReader:
    """A reader of new rows, with the model's missing codes and the new file's own decimal mark."""
    return RowReader({**training.read_as, "decimal": decimal or training.read_as["decimal"]})


def check_records(training: Training, records: Sequence[Mapping[str, Value]]) -> None:
    """Raises Invalid for a row that names an unknown column, or that leaves a feature out."""
    known = set(training.column_names)
    for index, record in enumerate(records):
        for name in record.keys() - known:
            raise Invalid.at(("rows", index, name), unknown("column", name, training.column_names))
        for column in training.problem.features:
            # Refused rather than imputed, as it is more likely misspelt than missing.
            if column.name not in record:
                raise Invalid.at(("rows", index), f"{quoted(column.name)} is left out. Give null for a missing value.")


def of_records(
    training: Training, records: Sequence[Mapping[str, Value]], reader: RowReader, rows: range
) -> pd.DataFrame:
    """The features of some rows of a request, indexed by their numbers."""
    chosen = records[rows.start : rows.stop]
    return _frame(training, reader, rows, lambda name: [record[name] for record in chosen])


def check_table(training: Training, table: Table) -> None:
    """Raises Invalid if the table lacks a feature."""
    if lacking := [column.name for column in training.problem.features if column.name not in table.by_name]:
        raise refusal(
            f"The model needs columns that the dataset lacks: {listed(lacking, 30)}. Rename them, or add them. "
            "A column may be empty, and is then filled in from the training rows."
        )


def of_table(training: Training, table: Table, reader: RowReader, rows: range) -> pd.DataFrame:
    """The features of some rows of a table, indexed by their numbers."""
    with naming_lines(table):
        return _frame(training, reader, rows, lambda name: cells_in(table, name, rows, training.categories.get(name)))


def _frame(training: Training, reader: RowReader, rows: range, cells_of: Callable[[str], Cells]) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    for column in training.problem.features:
        if column.type == "numeric":
            columns[column.name] = reader.numbers(column.name, cells_of(column.name), rows.start)
        else:
            named = reader.categories(column.name, cells_of(column.name), training.categories[column.name])
            columns[column.name] = pd.Series([math.nan if level is None else level for level in named], rows, object)
    return pd.DataFrame(columns, pd.RangeIndex(rows.start, rows.stop))


def cells_in(table: Table, name: str, rows: range, categories: Sequence[str] | None = None) -> Cells:
    """Some cells of a column, as a request for predictions would give them."""
    column = table.by_name[name]
    if column.type != "numeric":
        coded = table.coded(column, rows)
        levels: list[Value] = [*respelled(coded.levels, categories or ()), None]
        return [levels[code] for code in coded.codes.tolist()]
    values = table.numbers(column, rows)
    if categories is None:
        return values
    if categories and (merge_unless_text(categories) or np.isinf(values).any()) and not np.isnan(values).all():
        raise refusal(
            f"{quoted(name)} was read as numbers, which do not tell the model's categories apart: "
            f'{listed(categories)}. Upload the file with its type as "categorical" in types.'
        )
    return [None if math.isnan(value) else value for value in values.tolist()]


def respelled(levels: Sequence[str], known: Sequence[str]) -> list[str]:
    """Each level as the known one that it stands for, where files differ only as 1.0 and 1, or TRUE and true, do."""

    def plain(level: str) -> str:
        return level.lower() if level.lower() in ("true", "false") else spelling_of(level)

    alike = Counter(map(plain, known))
    meant = {plain(level): level for level in known if alike[plain(level)] == 1}
    return [meant.get(plain(level), level) for level in levels]


@contextmanager
def naming_lines(table: Table) -> Iterator[None]:
    """Turns the refusal of a value into one that says where in the file it stands."""
    try:
        yield
    except Invalid as error:
        match error.faults[0].path:
            case ("rows", int(row), name):
                raise refusal(
                    f"The model needs numbers in {quoted(name)}, and there is text in {table.lines.place([row])}. "
                    "Correct it, or upload the file with that text listed in missing."
                ) from None
        raise refusal(str(error)) from None


def refusal(detail: str) -> Invalid:
    """The error for a table that does not suit the model."""
    return Invalid.at("dataset", detail)
