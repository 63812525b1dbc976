"""An experiment's view, with all that the service knows of the study around it."""

from collections.abc import Sequence
from functools import partial

from sqlalchemy import select
from typing_extensions import override

from doubleloop.results.surroundings import AnalysisJob, ExternalValidation, Run, Study, Tries
from doubleloop.results.view import Filters, View
from doubleloop.services import analyses, jobs
from doubleloop.services.analyses import AnalysisInfo
from doubleloop.services.context import Service
from doubleloop.services.experiments import lifecycle
from doubleloop.services.models import evaluations
from doubleloop.services.results.cohort import external_validation
from doubleloop.services.results.stored_cells import StoredCells
from doubleloop.services.tries import listing as tries
from doubleloop.store.models import Evaluation, Job


def open_experiment(service: Service, id: str, filters: Filters | None = None) -> View:
    """The view of an experiment. Raises NotFound, or Invalid for a filter that names nothing."""
    cells = StoredCells(service, id)
    return View(cells, filters or Filters(), StoredStudy(service, cells))


class StoredStudy(Study):
    """An experiment's status, analyses and evaluations, each read when it is first needed."""

    def __init__(self, service: Service, cells: StoredCells) -> None:
        self._service = service
        self._cells = cells
        self._id = cells.version.id

    @override
    def state(self) -> str:
        descendants = jobs.descends_from(self._cells.serial)
        with self._service.database.read() as session:
            progress = session.execute(
                select(Job.serial, Job.status, Job.done).where(descendants).order_by(Job.serial)
            ).all()
            ids = session.scalars(select(Job.id).where(descendants, Job.kind == Evaluation.KIND)).all()
        of_entries = [self.tries(entry.index) for entry in self._cells.entries]
        return f"{progress} {of_entries} {[tries.standing(self._service, id) for id in ids]}"

    @override
    def tries(self, entry: int) -> Tries | None:
        return self._cells.remembered(("tries", entry), partial(tries.standing, self._service, self._id, entry))

    @override
    def authors(self) -> Sequence[str]:
        with self._service.database.read() as session:
            owners = {
                self._cells.owner,
                *session.scalars(select(Job.owner).where(jobs.descends_from(self._cells.serial))),
            }
        return sorted(filter(None, owners)) if len(owners) > 1 else ()

    @override
    def run(self) -> Run:
        return self._cells.remembered("run", self._read_run)

    def _read_run(self) -> Run:
        info = lifecycle.get(self._service, self._id)
        alerts = [f"{each.method} has no results on {each.dataset}. {each.reason}" for each in info.without_results]
        if info.error and not alerts:
            alerts = [info.error]
        return Run(alerts, info.warnings, info.failed_cells, info.versions)

    @override
    def analyses(self) -> Sequence[AnalysisJob]:
        return self._cells.remembered(
            "analyses", lambda: list(map(self._analysis, analyses.listing(self._service, self._id)))
        )

    def _analysis(self, info: AnalysisInfo) -> AnalysisJob:
        added_by = info.owner if info.owner != self._cells.owner else None
        job = partial(AnalysisJob, info.kind, info.method, info.dataset, info.warnings, added_by=added_by)
        if info.status == "succeeded":
            return job(analyses.results(self._service, info.id).analysis, None)
        progress = f"{info.progress.done:,} of {info.progress.total:,} cells are done"
        return job(None, info.error or f"The analysis is {info.status}, and not finished: {progress}.")

    @override
    def validations(self) -> Sequence[ExternalValidation]:
        return [external_validation(self._service, info) for info in evaluations.of_experiment(self._service, self._id)]
