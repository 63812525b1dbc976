"""A database that a release left in the middle of its work, with the answers that it gives when left in peace.

To make one: python -m support.interrupted VERSION FOLDER..., where the folders hold that release's packages.
That of 0.1.0 has no analysis, as that release had none.
"""

import json
import lzma
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from support.api import ok
from support.data import blobs
from support.needs import ROOT
from support.servers import Server, eventually

FOLDER = ROOT / "tests/interrupted"
TABLES = ("scores", "best-params", "cv-scores", "predictions")
NEW_ROWS = {"rows": [{"x0": 0.5, "x1": 1, "x2": -1, "x3": 2}]}


def _spec(api):
    slow = {"estimator": "troublemaker", "params": {"seconds": 0.1}}
    search = {"ranges": {"var_smoothing": {"low": 0.001, "high": 99.9, "log": True}}, "candidates": 3}
    return {
        "datasets": [api.upload(blobs(rows=48, origins=8), target="y", origin="clinic")["id"]],
        "methods": [
            slow | {"name": "searched", "search": search},
            slow | {"grid": {"var_smoothing": [1, 1e-9]}},
            slow | {"name": "untuned"},
        ],
        "outer": {"repeats": 3},
        "inner": {"folds": 3},
        "reuse": False,
    }


def _start_model(api, experiment):
    return api.post(f"{experiment.url}/models", json={"method": "searched"}).headers["location"]


def _start_analysis(experiment):
    return experiment.analyse("permutation_test", "untuned", permutations=20)


def make(version, *pythonpath):
    if (target := FOLDER / f"{version}.json.xz").exists():
        sys.exit(f"{target.name} exists, and is never made again.")
    with tempfile.TemporaryDirectory() as folder:
        with Server(data_dir=folder, workers=2, pythonpath=pythonpath) as server:
            api = server.api
            whole = api.run(**(spec := _spec(api)))
            other, model = api.run(**spec), _start_model(api, whole)
            found = {"tables": {name: whole.items(name) for name in TABLES}}
            found["params"] = ok(api.get(model, params={"wait": 60}))["params"]
            found["predicted"] = ok(api.post(f"{model}/predictions", json=NEW_ROWS))["items"]
            # On a service of its own, as an analysis reuses the cells of an earlier one.
            with Server(data_dir=Path(folder, "in peace"), workers=2, pythonpath=pythonpath) as peaceful:
                found["analysed"] = _start_analysis(peaceful.api.run(**_spec(peaceful.api))).results()
            analysis = _start_analysis(whole)
            eventually(lambda: analysis.done)
            running = api.submit(**spec)
            eventually(lambda: running.done > 15)
            found |= {"experiment": running.id, "analysis": analysis.id, "model": _start_model(api, other)}
            eventually(lambda: ok(api.get(found["model"]))["progress"]["done"])
            server.kill()
        with closing(sqlite3.connect(Path(folder, "doubleloop.db"))) as database:
            unfinished = database.execute("SELECT kind, status FROM jobs WHERE done < total").fetchall()
            assert [status for _, status in unfinished] == ["running"] * 3, unfinished
            found["sql"] = list(database.iterdump())
    target.write_bytes(lzma.compress(json.dumps(found).encode()))


if __name__ == "__main__":
    make(*sys.argv[1:])
