"""Find an experiment's row by its id."""

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session, undefer

from doubleloop.errors import NotFound, quoted
from doubleloop.spec.base import is_printable
from doubleloop.store.models import Experiment

_BY_ID = select(Experiment).where(Experiment.id == bindparam("id"))
_WHOLE_BY_ID = _BY_ID.options(undefer("*"))


def find(session: Session, id: str, *, lock: bool = False) -> Experiment:
    """The experiment with this id: whole, or with `lock` locked. Raises NotFound."""
    query = _BY_ID.with_for_update() if lock else _WHOLE_BY_ID
    if is_printable(id) and (experiment := session.scalar(query, {"id": id})):
        return experiment
    raise NotFound(f"There is no experiment {quoted(id)}. Look up its id in the list of experiments.")
