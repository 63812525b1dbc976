import io

import pytest

from doubleloop.data import table
from doubleloop.data.options import ReadOptions
from doubleloop.errors import Conflict
from doubleloop.experiment.spec import ExperimentSpec
from doubleloop.services.context import Service
from doubleloop.services.datasets import uploads
from doubleloop.services.experiments import definition, submission
from doubleloop.settings import Settings
from doubleloop.spec.roles import Roles
from doubleloop.store import schema
from support.data import blobs


def test_other_rules_for_labels_cannot_rename_stored_predictions(tmp_path, monkeypatch):
    schema.upgrade((service := Service.open(Settings(data_dir=tmp_path))).database)
    file = io.BytesIO(blobs().replace({"y": {0: "cat", 1: "dog"}}).to_csv(index=False).encode())
    uploads.create(service, uploads.Upload(file, "d", Roles(target="y"), ReadOptions()), None)
    submission.submit(service, ExperimentSpec(datasets=["d"]), None)
    monkeypatch.setattr(table, "ordered", lambda labels: sorted(set(labels), reverse=True))
    with pytest.raises(Conflict, match="no longer reads as it did"):
        _ = definition.load(service, 1).entries[0].problem
    service.database.close()
