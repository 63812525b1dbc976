"""Keep projects apart, in the one place that every query passes.

The gate opens a `Scope` for each request. While it is open, a query for any `InProject` table finds only the rows of
its projects, so no route has to ask. Workers and commands open none, and see all.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sqlalchemy import Executable, event
from sqlalchemy.orm import ORMExecuteState, Session, with_loader_criteria

from doubleloop.store.models import DEFAULT_PROJECT, Dataset, InProject, Job

Statement = TypeVar("Statement", bound=Executable)

# The execution option of a statement that must count the rows of every project.
ACROSS_PROJECTS = {"across_projects": True}


@dataclass(frozen=True)
class Scope:
    """What one request sees."""

    # None stands for all.
    visible: tuple[str, ...] | None = None
    # Where an upload goes, and where a dataset's name is looked up first.
    working: str = DEFAULT_PROJECT
    # The name and the project of each dataset and job that it has read or stored, by id, for the audit log.
    touched: dict[str, tuple[str | None, str]] = field(default_factory=dict)

    @property
    def concerned(self) -> str:
        """The project that the request has been about: that of its first row, or else the working one."""
        return next((project for _, project in self.touched.values()), self.working)


_scope: ContextVar[Scope | None] = ContextVar("scope", default=None)


@contextmanager
def within(scope: Scope) -> Iterator[None]:
    """Limits every query to this scope. Tasks and the thread pool inherit it, but a `threading.Thread` does not."""
    token = _scope.set(scope)
    try:
        yield
    finally:
        _scope.reset(token)


def current_scope() -> Scope:
    """The scope of this request. Outside a request, that is every project."""
    return _scope.get() or Scope()


def limited(statement: Statement) -> Statement:
    """The statement, limited to the rows that this request may see."""
    visible = current_scope().visible
    if visible is None or statement.get_execution_options().get("across_projects"):
        return statement
    criteria = with_loader_criteria(InProject, lambda row: row.project.in_(visible), include_aliases=True)
    return statement.options(criteria)


@event.listens_for(Session, "do_orm_execute")
def _limit(state: ORMExecuteState) -> None:
    if not state.is_insert:
        state.statement = limited(state.statement)


@event.listens_for(Session, "loaded_as_persistent")
@event.listens_for(Session, "pending_to_persistent")
def _note(_: Session, row: Any) -> None:
    if isinstance(row, Dataset | Job):
        current_scope().touched[row.id] = (row.name, row.project)


@event.listens_for(Dataset.name, "set")
def _note_name(dataset: Dataset, name: str, *_: object) -> None:
    """A dataset is stored first, and named once it is whole."""
    touched = current_scope().touched
    if dataset.id in touched:
        touched[dataset.id] = (name, dataset.project)
