"""Find cells that some experiment already holds. They are copied, so deleting one experiment harms no other."""

from sqlalchemy import bindparam, select

from doubleloop.services.context import Service
from doubleloop.stages.batches import CellId, Outcome
from doubleloop.store.models import InnerCell, OuterCell
from doubleloop.tasks.metrics.base import Score

_INNER = select(InnerCell.key, InnerCell.value, InnerCell.reason, InnerCell.notes).where(
    InnerCell.key.in_(bindparam("keys"))
)
_OUTER = (
    select(OuterCell.key, OuterCell.scores, OuterCell.notes, OuterCell.output)
    .where(OuterCell.key == bindparam("key"))
    .limit(1)
)


def find(service: Service, keys: dict[CellId, bytes], *, outer: bool) -> dict[CellId, Outcome]:
    found: dict[bytes | None, Outcome] = {}
    wanted = list(set(keys.values()))
    with service.database.read() as session:
        connection = session.connection()
        if outer:
            for each in wanted:
                for key, scores, notes, output in connection.execute(_OUTER, {"key": each}):
                    found[key] = Outcome(tuple(Score(*pair) for pair in scores or ()), None, tuple(notes or ()), output)
        else:
            for start in range(0, len(wanted), 5000):
                for key, value, reason, notes in connection.execute(_INNER, {"keys": wanted[start : start + 5000]}):
                    found[key] = Outcome((Score(value, reason),), notes=tuple(notes or ()))
    return {cell: found[key] for cell, key in keys.items() if key in found}
