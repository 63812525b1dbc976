"""Find cells that some job already holds. They are copied, so deleting one job harms no other."""

from functools import cache
from typing import Any

from sqlalchemy import LargeBinary, bindparam, select

from doubleloop.services.context import Service
from doubleloop.stages.base import Stage
from doubleloop.stages.batches import CellId, Outcome
from doubleloop.store.models import Base

_KEYS_A_QUERY = 5000


def find(service: Service, stage: Stage, keys: dict[CellId, bytes]) -> dict[CellId, Outcome]:
    """The outcomes of those of the cells whose keys are stored."""
    query, step = _query(stage.table, stage.outcome_columns)
    wanted = list(set(keys.values()))
    by_key = {}
    with service.database.read() as session:
        for start in range(0, len(wanted), step):
            for row in session.connection().execute(query, {"keys": wanted[start : start + step]}).mappings():
                by_key[row["key"]] = stage.outcome_in(row)
    return {cell: by_key[key] for cell, key in keys.items() if key in by_key}


@cache
def _query(name: str, columns: tuple[str, ...]) -> tuple[Any, int]:
    """The query for stored cells, and how many keys it takes. A cell with a file is fetched only once."""
    table = Base.metadata.tables[name]
    query = select(table.c.key, *(table.c[column] for column in columns)).where(table.c.key.in_(bindparam("keys")))
    has_file = any(isinstance(table.c[column].type, LargeBinary) for column in columns)
    return (query.limit(1), 1) if has_file else (query, _KEYS_A_QUERY)
