"""Claims and commits, played out on the ledger alone."""

import io

import pytest

from doubleloop.data.options import ReadOptions
from doubleloop.experiment.spec import ExperimentSpec
from doubleloop.services.context import Service
from doubleloop.services.datasets import uploads
from doubleloop.services.experiments import lifecycle, submission
from doubleloop.services.queue import ledger
from doubleloop.services.queue.assignment import prepare
from doubleloop.services.queue.fair_share import FairShare
from doubleloop.services.queue.workers import Identity
from doubleloop.settings import Settings
from doubleloop.spec.roles import Roles
from doubleloop.stages.batches import Outcome
from doubleloop.store import schema
from doubleloop.tasks.metrics.base import Score
from support.data import blobs

WORKER = Identity("worker", {})


@pytest.fixture
def queued(database_url):
    """A service without workers, and the id of an experiment with 8 inner cells and 2 outer ones."""
    service = Service.open(Settings(database_url=database_url))
    schema.upgrade(service.database)
    file = io.BytesIO(blobs().to_csv(index=False).encode())
    uploads.create(service, uploads.Upload(file, "d", Roles(target="y"), ReadOptions()), None)
    methods = [{"estimator": "ridge", "grid": {"alpha": [1, 2]}}]
    spec = ExperimentSpec(datasets=["d"], methods=methods, outer={"folds": 2}, inner={"folds": 2})
    yield service, submission.submit(service, spec, None)
    service.database.close()


def scored(service, claimed, cells=None):
    assignment = prepare(service, claimed, {})
    assignment.work.outcomes.update(dict.fromkeys(assignment.batch.cells()[:cells], Outcome((Score(0.5),))))
    return assignment.finished(0.01)


def test_a_token_is_good_once_and_the_rest_of_its_unit_is_handed_back(queued):
    service, id = queued
    claimed = ledger.claim(service, WORKER, FairShare())
    assert (claimed.start, claimed.stop) == (0, 2)
    assert ledger.still_held(service, claimed, renew=True)
    finished = scored(service, claimed, cells=1)
    assert [ledger.finish(service, claimed, finished) for _ in range(2)] == [True, False]
    assert not any(ledger.still_held(service, claimed, renew=renew) for renew in (True, False))
    assert lifecycle.get(service, id).progress.done == 1
    assert ledger.claim(service, WORKER, FairShare()).start == 1


def test_only_the_last_commit_wakes_those_who_wait_and_they_find_the_job_ended(queued):
    service, id = queued
    seen = []
    with (
        service.endings.listening(id, lambda: seen.append(lifecycle.get(service, id).status)),
        service.endings.listening("another", lambda: seen.append("another")),
    ):
        while claimed := ledger.claim(service, WORKER, FairShare()):
            assert ledger.finish(service, claimed, scored(service, claimed))
    service.endings.announce(id)
    assert seen == ["succeeded"]
    assert lifecycle.get(service, id).progress.done == 10
