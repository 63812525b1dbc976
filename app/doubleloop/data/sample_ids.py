"""The lab's own identifier of each row."""

import numpy as np

from doubleloop.data.table import Coded, Table
from doubleloop.errors import Invalid, quoted


def sample_ids(table: Table, name: str) -> Coded:
    """The column's values as they are written. Raises Invalid if one is empty or repeated."""
    column = table.column(name, "sample_id")
    ids = table.labels(column) if column.type == "numeric" else table.coded(column)
    empty = np.flatnonzero(ids.codes < 0)
    if len(empty):
        raise Invalid.at(
            "sample_id",
            f"{quoted(name)} is empty in {table.lines.place(empty, 8)}. Give every row an identifier. If a code such "
            'as NA is a real one there, upload with not_missing="NA".',
        )
    repeated = np.flatnonzero(np.bincount(ids.codes) > 1)
    if len(repeated):
        raise Invalid.at(
            "sample_id",
            f"{quoted(name)} repeats {quoted(ids.levels[repeated[0]])}, in "
            f"{table.lines.place(np.flatnonzero(ids.codes == repeated[0]), 8)}. Give every row an identifier of its "
            "own. If the column tells whose row it is, name it in origin instead.",
        )
    return ids
