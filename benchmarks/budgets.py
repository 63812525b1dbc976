"""`auto` under a budget on a generated table of 100,000 x 30, beside a tuned LightGBM on the same splits.

python benchmarks/budgets.py [SECONDS ...] [--rows 100000] [--workers N]

The budgets are 120 and 600 seconds by default. LightGBM tries a grid on a fifth of each split's training rows, with
early stopping, and its best setting is fitted on them all.
"""

import argparse
import time
from functools import cache
from itertools import product

import lightgbm
import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import services
from doubleloop.arrays import Floats, Ints
from doubleloop.settings import usable_cores

LEAVES = (15, 63, 255)
SMALLEST_LEAVES = (20, 100)


def tuned_lightgbm_auc(x: Floats, y: Ints, test: Ints, cores: int) -> float:
    """The AUC on these test rows, of LightGBM as tuned and fitted on the others."""
    train = np.setdiff1d(np.arange(len(y)), test)
    fit, held = train_test_split(train, test_size=0.2, stratify=y[train], random_state=0)
    tried = []
    for leaves, smallest in product(LEAVES, SMALLEST_LEAVES):
        params = {"objective": "binary", "metric": "auc", "learning_rate": 0.05, "num_threads": cores, "verbose": -1}
        params |= {"num_leaves": leaves, "min_data_in_leaf": smallest, "feature_fraction": 0.8}
        model = lightgbm.train(
            params,
            lightgbm.Dataset(x[fit], y[fit]),
            2000,
            valid_sets=[lightgbm.Dataset(x[held], y[held])],
            callbacks=[lightgbm.early_stopping(50, verbose=False)],
        )
        tried.append((model.best_score["valid_0"]["auc"], model.best_iteration, params))
    _, rounds, params = max(tried, key=lambda each: each[0])
    model = lightgbm.train(params, lightgbm.Dataset(x[train], y[train]), rounds)
    return float(roc_auc_score(y[test], model.predict(x[test])))


def main() -> None:
    """Run `auto` under each budget, and print its time and its AUC on the first split beside LightGBM's."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("budgets", nargs="*", type=float, default=[120, 600])
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--workers", type=int, default=usable_cores())
    arguments = parser.parse_args()
    x, y = make_classification(
        arguments.rows, 30, n_informative=15, n_clusters_per_class=6, flip_y=0.05, class_sep=0.8, random_state=0
    )
    x = x.round(5)
    rival = cache(lambda test: tuned_lightgbm_auc(x, y, np.array(test), arguments.workers))
    with services.embedded(arguments.workers) as server:
        api = server.api
        dataset = api.upload(pd.DataFrame(x).add_prefix("x").assign(y=y), target="y")["id"]
        for budget in arguments.budgets:
            start = time.perf_counter()
            experiment = api.submit(datasets=[dataset], methods="auto", budget_seconds=budget, reuse=False)
            while (info := api.get(experiment.url, params={"wait": 30}).json())["status"] in ("queued", "running"):
                pass
            seconds = time.perf_counter() - start
            print(f"A budget of {budget:g} s took {seconds:.0f} s, or {seconds / budget:.2f} times that.")
            print(f"  It was estimated at {info['estimated_seconds']:.0f} s. Its outer loop: {info['spec']['outer']}")
            for warning in info["warnings"]:
                print(f"  {warning['message']}")
            (answer,) = experiment.items("answer")
            scores = {each["method"]: each["value"] for each in experiment.items("scores", metric="roc_auc", split=0)}
            print(f"  It recommends {answer['recommended']}. AUCs on the first split:")
            print("  " + ", ".join(f"{method} {auc:.4f}" for method, auc in scores.items()), flush=True)
            test = tuple(each["row"] for each in experiment.items("predictions", method="dummy", split=0))
            theirs = rival(test)
            print(f"  Tuned LightGBM has {theirs:.4f}. Ours minus that: {scores[answer['recommended']] - theirs:+.4f}")


if __name__ == "__main__":
    main()
