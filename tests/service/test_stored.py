import io

import pytest

from doubleloop.errors import Conflict
from doubleloop.intake.options import ReadOptions
from doubleloop.protocol import table
from doubleloop.services import datasets, stored, submission
from doubleloop.services.context import Service
from doubleloop.settings import Settings
from doubleloop.spec.experiment import ExperimentSpec, Roles
from doubleloop.store import schema
from support.data import blobs


def test_other_rules_for_labels_cannot_rename_stored_predictions(tmp_path, monkeypatch):
    schema.upgrade((service := Service.open(Settings(data_dir=tmp_path))).database)
    file = io.BytesIO(blobs().replace({"y": {0: "cat", 1: "dog"}}).to_csv(index=False).encode())
    datasets.create(service, datasets.Upload(file, "d", Roles(target="y"), ReadOptions()), None)
    submission.submit(service, ExperimentSpec(datasets=["d"]), None)
    monkeypatch.setattr(table, "ordered", lambda labels: sorted(set(labels), reverse=True))
    with pytest.raises(Conflict, match="no longer reads as it did"):
        _ = stored.load(service, 1).entries[0].problem
    service.database.close()
