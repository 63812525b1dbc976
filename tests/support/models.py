"""Final models and bundles, as their users get them."""

import io
import json
import zipfile
from copy import copy

import numpy as np
import skops.io

from support.api import ok
from support.servers import command


class FinalModel:
    def __init__(self, experiment, method):
        self.api = experiment.api
        self.url = (
            self.api.post(f"{experiment.url}/models", json={"method": method}).raise_for_status().headers["location"]
        )
        self.info = ok(self.api.get(self.url, params={"wait": 100}))
        assert (self.info["status"], self.info["error"]) == ("succeeded", None)

    def updated(self, dataset, kind):
        response = self.api.post(f"{self.url}/updates", json={"dataset": dataset, "kind": kind})
        assert response.status_code == 201, response.text
        model = copy(self)
        model.url, model.info = response.headers["location"], response.json()
        return model

    def served(self, frame):
        rows = json.loads(frame.to_json(orient="records"))
        return ok(self.api.post(f"{self.url}/predictions", json={"rows": rows}))["items"]

    def download(self):
        file = self.api.get(f"{self.url}/model.skops").content
        types = skops.io.get_untrusted_types(data=file)
        assert [name for name in types if "doubleloop" in name] == []
        return skops.io.loads(file, trusted=types)


def assert_same_answers(model, frame, served):
    assert list(map(str, model.predict(frame))) == [item["predicted"] for item in served]
    scores = [[item["scores"][str(label)] for label in model.classes_] for item in served]
    np.testing.assert_allclose(model.predict_proba(frame), scores, atol=1e-9)


def assert_bundle_reproduces(experiment, folder):
    """In a fork, for speed. test_taking_away.py runs the script in a Python that cannot import doubleloop."""
    zipfile.ZipFile(io.BytesIO(experiment.get("bundle.zip", tables=True).content)).extractall(folder)
    done = command("reproduce.py", cwd=folder, check=False)
    known = [value for value in experiment.values() if value is not None]
    assert done.stdout == f"{len(known)} scores agree, and 0 differ.\n", done.stderr
