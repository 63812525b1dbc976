"""Random search at its limit."""

import pytest

from support.api import refusal
from support.data import blobs
from support.servers import Server

pytestmark = pytest.mark.slow


def test_a_search_of_100_000_candidates_is_accepted(tmp_path):
    ranges = {name: {"low": 0.001, "high": 100, "log": True} for name in ("C", "gamma")}
    with Server(data_dir=tmp_path, workers=0) as server:
        spec = {"datasets": [server.api.upload(blobs(), target="y")["id"]], "outer": {"repeats": 1}}
        spec["methods"] = [{"estimator": "svm", "search": (search := {"ranges": ranges, "candidates": 100_000})}]
        assert server.api.submit(**spec).info["progress"]["total"] == 500_001
        search["candidates"] += 1
        assert "/methods/0/search/candidates" in refusal(server.api.post("/v1/experiments", json=spec))
