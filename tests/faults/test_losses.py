"""A unit that takes its worker down each time, played out on the ledger alone."""

import io

from doubleloop.data.options import ReadOptions
from doubleloop.experiment.spec import ExperimentSpec
from doubleloop.services.context import Service
from doubleloop.services.datasets import uploads
from doubleloop.services.experiments import lifecycle, submission
from doubleloop.services.queue import ledger, recovery
from doubleloop.services.queue.assignment import MAX_LOSSES, prepare
from doubleloop.services.queue.fair_share import FairShare
from doubleloop.services.queue.workers import Identity
from doubleloop.settings import Settings
from doubleloop.spec.roles import Roles
from doubleloop.store import schema
from support.data import blobs


def test_losses_end_in_a_failed_cell_and_then_in_a_failed_experiment(database_url):
    service, worker = Service.open(Settings(database_url=database_url)), Identity("doomed", {})
    schema.upgrade(service.database)
    file = io.BytesIO(blobs().to_csv(index=False).encode())
    uploads.create(service, uploads.Upload(file, "d", Roles(target="y"), ReadOptions()), None)
    id = submission.submit(service, ExperimentSpec(datasets=["d"], methods=[{"estimator": "lda"}]), None)
    for losses in range(MAX_LOSSES + 3):
        claimed = ledger.claim(service, worker, FairShare())
        finished = prepare(service, claimed, {}).finished(0)
        assert len(finished.errors) == (losses >= MAX_LOSSES)
        recovery.reap(service, everything=True)
        assert not ledger.finish(service, claimed, finished)
    assert "keep failing" in lifecycle.get(service, id).error
    assert ledger.claim(service, worker, FairShare()) is None
    service.database.close()
