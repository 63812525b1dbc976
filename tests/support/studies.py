"""A study's two tables, a sample sheet and a gene matrix, and short cuts for deriving others from them."""

import os
import secrets

import numpy as np
import pandas as pd

from support.api import ok

QUICK = {"outer": {"kind": "kfold", "folds": 3}, "metrics": ["roc_auc"]}


def sheet_and_genes(rows=160, genes=8, seed=0):
    """The test's name seeds them, so no other test has these rows, or their tries."""
    random = np.random.default_rng([seed, *os.environ["PYTEST_CURRENT_TEST"].encode()])
    samples = [f"S{number:03}" for number in range(rows)]
    matrix = pd.DataFrame(random.normal(size=(rows, genes)).round(3), columns=[f"X{gene}" for gene in range(genes)])
    age = random.permutation(np.resize(np.arange(10, 90), rows))
    logit = (age - 50) / 20 + 2 * matrix["X0"]
    sheet = pd.DataFrame(
        {
            "sample": samples,
            "clinic": np.resize(["north", "south", "east", "west"], rows),
            "age": age,
            "grade": random.choice(["low", "high"], rows),
            "relapse": np.where(random.random(rows) < 1 / (1 + np.exp(-logit)), "yes", "no"),
        }
    )
    matrix.insert(0, "sample", samples)
    return sheet, matrix.sample(frac=1, random_state=0)


def upload_sheet(api, sheet=None, **fields):
    sheet = sheet_and_genes()[0] if sheet is None else sheet
    return api.upload(sheet, **{"target": "relapse", "origin": "clinic", "sample_id": "sample", **fields})


def try_derive(api, dataset, route="derive", **fields):
    return api.post(f"/v1/datasets/{dataset['id']}/{route}", json={"name": secrets.token_hex(6), **fields})


def derive(api, dataset, **fields):
    return ok(try_derive(api, dataset, **fields))


def hold_back(api, dataset, **fields):
    parts = ok(try_derive(api, dataset, "hold-back", **fields))
    return parts["development"], parts["locked"]


def table_of(api, dataset):
    return pd.DataFrame(api.items(f"/v1/datasets/{dataset['id']}/table"))


def tries_on(api, dataset):
    return api.items(f"/v1/datasets/{dataset['id']}/tries")


def compare(api, dataset, estimator="lda", entry=None, **spec):
    entries = [{"dataset": dataset["id"], **(entry or {})}]
    return api.run(
        **{"name": "study", "datasets": entries, "methods": [{"name": "m", "estimator": estimator}], **QUICK, **spec}
    )


def final_model(experiment):
    """The path of a fitted model of the method `m`."""
    api = experiment.api
    path = f"/v1/models/{ok(api.post(f'{experiment.url}/models', json={'method': 'm'}))['id']}"
    assert ok(api.get(path, params={"wait": 60}))["status"] == "succeeded"
    return path


def evaluate(api, model, dataset):
    return ok(api.post(f"{model}/evaluations", json={"dataset": dataset["id"]}))
