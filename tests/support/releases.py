"""What a release stored and answered, kept in tests/releases so that every later one is held to it.

`make freeze` adds the current version. A released file is never made again.
"""

import inspect
import json
import lzma
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from doubleloop import __version__, client
from doubleloop.cli.main import main
from doubleloop.learners import catalogue
from doubleloop.services.access.keys import hash_of
from doubleloop.settings import Settings
from doubleloop.tasks import METRICS, TASKS
from support.api import ok
from support.data import blobs, patients
from support.models import FinalModel
from support.needs import ROOT
from support.servers import Server, eventually

FOLDER = ROOT / "tests/releases"
KEY = "not-a-secret"
NEW_ROWS = {"rows": [{"x0": 0.5, "x1": None, "x2": -1, "x3": 2, "colour": "red"}]}
TABLES = ("scores", "summary", "best-params", "cv-scores", "predictions", "splits", "comparison", "tuning", "failures")


def _arguments(function):
    """Each argument's name, with its position where a caller can rely on one."""
    for position, argument in enumerate(inspect.signature(function).parameters.values()):
        if argument.kind == argument.KEYWORD_ONLY:
            yield argument.name
        elif argument.kind == argument.VAR_KEYWORD:  # A keyword added before it moves it, and breaks no call.
            yield from ((earlier, argument.name) for earlier in range(position + 1))
        else:
            yield position, argument.name


def interface(openapi):
    """Every name that a program may rely on."""
    names = {f"setting {name}" for name in Settings.model_fields} | {f"metric {name}" for name in METRICS}
    for name, component in (*catalogue.estimators().items(), *catalogue.steps().items()):
        for task in ("classification", "regression") if component.provider is None else ():
            parameters = variant.parameters if (variant := component.variant(TASKS[task])) else {}
            names |= {f"{name} for {task}: {key} = {each.default!r}" for key, each in parameters.items()}
    for path, operations in openapi["paths"].items():
        for method, operation in operations.items():
            names.add(route := f"{method} {path} as {operation['operationId']}")
            names |= {f"{route} {each['name']}" for each in operation.get("parameters", ())}
    for name, schema in openapi["components"]["schemas"].items():
        names |= {f"{name}.{field}" for field in schema.get("properties", ())}
    for name, command in (*main.commands.items(), *main.commands["keys"].commands.items()):
        names |= {f"doubleloop {name} {flag}" for each in command.params for flag in (*each.opts, *each.secondary_opts)}
    for name in client.__all__:
        names.add(f"client.{name}")
        for member, function in inspect.getmembers(getattr(client, name), inspect.isfunction):
            if not member.startswith("_") or member == "__init__":
                names |= {f"client.{name}.{member} {argument}" for argument in _arguments(function)}
    return names


def _specs(api):
    frame = blobs(rows=48, origins=8).assign(colour=np.array(["red", "blue", None])[np.arange(48) % 3])
    frame.loc[5, "x1"], frame["z"] = np.nan, (frame.x0 > frame.x0.median()) * 1
    frame["word"] = frame.y.map({0: "well", 1: "ill"}).where(frame.index != 7)
    api.upload(frame, name="lab", target="word", origin="clinic", positive="ill", exclude=["y", "z"])
    svm = {"estimator": "svm", "grid": [{"sigma": [0.1, 1], "C": [10, 1]}, {"kernel": ["linear"]}]}
    searched = {"estimator": "ridge", "search": {"ranges": {"alpha": {"low": 0.1, "high": 99}}, "candidates": 3}}
    failing = {"estimator": "knn", "grid": {"n_neighbors": [1, 3, 999]}}
    small = {"outer": {"repeats": 2}, "inner": {"folds": 2}}
    others = {"dataset": "lab", "exclude": ["word"], "origin": None}
    return [
        small | {"datasets": ["lab"], "methods": [svm, failing], "metrics": ["f1", "roc_auc"], "tags": ["kept"]},
        small | {"datasets": [others | {"target": "x0"}], "methods": [searched, {"estimator": "dummy"}]},
        small | {"datasets": [others | {"target": ["y", "z"]}], "methods": [failing]},
        {"datasets": ["lab"], "methods": [{"estimator": "lda"}], "outer": {"kind": "leave_one_origin_out"}},
    ]


def _clinical_study(api):
    """The addresses of a study that stores every other kind of thing. It needs no extra, so any install opens it."""
    frame = (
        patients(96).drop(columns=["amount", "days", "died"]).assign(patient=[f"P{n * 7919 % 997}" for n in range(96)])
    )
    roles = {"target": "y", "origin": "clinic", "row_weight": "w", "sample_id": "patient"}
    api.upload(frame[:72], name="study", **roles)
    api.upload(frame[72:], name="later", **roles)
    search = {"ranges": {"C": {"low": 0.01, "high": 9, "log": True}}, "candidates": 6}
    methods = [
        {"name": strategy, "estimator": "logistic_regression", "search": search | {"strategy": strategy}}
        for strategy in ("bayesian", "halving")
    ]
    loops = {"outer": {"kind": "kfold", "folds": 3}, "inner": {"folds": 2}, "metrics": ["roc_auc"]}
    study = api.run(datasets=["study"], methods=[*methods, {"name": "outside", "estimator": "external"}], **loops)
    sent = {"content": study.get("predictions", method="halving", format="csv").text, "params": {"method": "outside"}}
    ok(api.put(f"{study.url}/predictions", headers={"Content-Type": "text/csv"}, **sent))
    urls = [f"{study.url}/{table}" for table in (*TABLES, "features", "group-scores", "calibration")]
    kinds = {"permutation_test": {"permutations": 3}, "importance": {}, "learning_curve": {"fractions": [0.7, 1]}}
    for kind, options in kinds.items():
        analysis = study.analyse(kind, "bayesian", **options).wait()
        urls += [analysis.url, f"{analysis.url}/results"]
    model = FinalModel(study, "bayesian").url
    return [*urls, model, api.post(f"{model}/evaluations", json={"dataset": "later"}).headers["location"]]


def _study_over_months(api):
    """The addresses of what 0.3.0 first stored: derived and locked datasets, tries, combinations and updates."""
    frame = blobs(rows=150, seed=3, origins=5).assign(sample=[f"S{number}" for number in range(150)])
    api.upload(frame[["sample", "x2", "x3"]][:-2], name="markers")
    api.upload(frame.drop(columns=["x2", "x3"]), name="sheet", target="y", origin="clinic")
    derivation = {"name": "eligible", "join": {"dataset": "markers", "on": "sample"}, "where": {"x1": {"min": -1.5}}}
    ok(api.post("/v1/datasets/sheet/derive", json=derivation))
    ok(api.post("/v1/datasets/eligible/hold-back", json={"name": "eligible", "fraction": 0.2}))
    entry = {"dataset": "eligible-development", "blocks": {"known": ["x0"], "new": ["*"]}}
    loops = {"outer": {"kind": "kfold", "folds": 3}, "inner": {"folds": 2}, "metrics": ["roc_auc"]}
    api.delete(api.run(datasets=[entry], methods=[{"estimator": "lda"}], **loops).url)
    net = {"estimator": "elastic_net", "grid": {"alpha": [0.1, 0.01]}, "threshold": {"sensitivity": 0.8}}
    methods = [net, {"estimator": "lda"}, {"estimator": "ensemble"}]
    write_up = {"words": {"rows": "patients"}, "subgroups": [{"by": "x1", "cuts": [0]}]}
    study = api.run(datasets=[entry], methods=methods, keep=["known"], **loops, **write_up)
    instability = study.analyse("instability", "lda", resamples=20).wait()
    model = FinalModel(study, "elastic_net").url
    evaluation = api.post(f"{model}/evaluations", json={"dataset": "eligible-locked"}).headers["location"]
    api.upload(blobs(rows=80, seed=4), name="new clinic", target="y")
    update = api.post(f"{model}/updates", json={"dataset": "new clinic"}).headers["location"]
    urls = [f"{study.url}/{table}" for table in ("answer", "flow", "gain", "best-params", "subgroups", "predictions")]
    urls += [f"/v1/datasets/eligible/{table}" for table in ("tries", "table")]
    return [*urls, f"{instability.url}/results", model, evaluation, f"{evaluation}/summary", update]


def _answers(api):
    experiments = [api.run(**spec) for spec in _specs(api)]
    model = api.post(f"{experiments[0].url}/models", json={"method": "svm"}).headers["location"]
    assert ok(api.get(model, params={"wait": 60}))["status"] == "succeeded"
    slow = {"datasets": ["lab"], "methods": [{"estimator": "troublemaker", "params": {"seconds": 0.2}}], "reuse": False}
    scores, cancelled = api.run(**slow).values(), api.submit(**slow)
    eventually(lambda: cancelled.done)
    ok(api.post(f"{cancelled.url}/cancel"))
    urls = ["/v1/datasets", "/v1/datasets/lab/profile", "/v1/experiments", "/v1/experiments?tag=kept", model]
    urls += [f"{each.url}/{table}" for each in (*experiments, cancelled) for table in TABLES]
    urls += [f"{experiments[0].url}/{table}" for table in ("confusion", "group-scores")]
    urls += _clinical_study(api) + _study_over_months(api)
    return {
        "answers": {url: ok(api.get(url)) for url in urls},
        "model": [model, ok(api.post(f"{model}/predictions", json=NEW_ROWS))["items"]],
        "cancelled": [cancelled.id, scores],
        "interface": sorted(interface(ok(api.get("/openapi.json")))),
    }


def freeze():
    if (target := FOLDER / f"{__version__}.json.xz").exists():
        sys.exit(f"{target.name} exists. Raise the version first.")
    with tempfile.TemporaryDirectory() as folder:
        with Server(data_dir=folder, workers=1) as server:
            found = _answers(server.api)
        with closing(sqlite3.connect(Path(folder, "doubleloop.db"))) as database:
            columns = "name, live_name, role, hash, created_at"
            database.execute(f"INSERT INTO api_keys ({columns}) VALUES ('lab', 'lab', 'admin', ?, 1)", [hash_of(KEY)])
            found["sql"] = list(database.iterdump())
    target.write_bytes(lzma.compress(json.dumps(found).encode()))


def load(path):
    return json.loads(lzma.decompress(path.read_bytes()))
