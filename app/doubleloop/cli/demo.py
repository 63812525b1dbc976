"""The main job from end to end, over HTTP, on data that scikit-learn ships."""

import time
from pathlib import Path

import click
import httpx
import pandas as pd
from sklearn import datasets

from doubleloop.cli.local_service import local_service

_DATA = {"iris": datasets.load_iris, "wine": datasets.load_wine, "breast cancer": datasets.load_breast_cancer}
_SPEC = {
    "name": "svm-vs-forest",
    "datasets": list(_DATA),
    "methods": [
        {"name": "random forest", "estimator": "random_forest"},
        {"name": "svm", "estimator": "svm", "grid": {"C": [0.1, 1, 10], "gamma": [0.01, 0.1]}},
    ],
}


def run_demo() -> None:
    with local_service() as url, httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
        click.echo(f"Started the service at {url}.")
        for name, load in _DATA.items():
            file = (f"{name}.csv", load(as_frame=True).frame.to_csv(index=False))
            http.post("/v1/datasets", files={"file": file}, data={"target": "target"}).raise_for_status()
        experiment = http.post("/v1/experiments", json=_SPEC).raise_for_status().json()
        path = f"/v1/experiments/{experiment['id']}"
        with click.progressbar(length=experiment["progress"]["total"], label="Training") as bar:
            while experiment["status"] in ("queued", "running"):
                time.sleep(0.1)
                experiment = http.get(path).raise_for_status().json()
                bar.update(experiment["progress"]["done"] - bar.pos)
        if experiment["status"] != "succeeded":
            raise click.ClickException(f"The experiment {experiment['status']}: {experiment['error']}")

        for title, table, filters in (
            ("Test accuracy by split", "scores", {}),
            ("Chosen hyperparameters by split", "best-params", {}),
            ("Inner accuracy by fold and candidate (wine, split 0)", "cv-scores", {"dataset": "wine", "split": "0"}),
        ):
            wide = http.get(f"{path}/{table}", params={"layout": "wide", **filters}).raise_for_status().json()
            _show(title, pd.DataFrame.from_dict(wide, orient="tight"))
        summary = pd.DataFrame(http.get(f"{path}/summary").raise_for_status().json()["items"])
        summary = summary.set_index(["dataset", "method"])[["mean", "sd", "ci_low", "ci_high"]]
        _show("Mean test accuracy, with corrected 95% intervals", summary)
        Path("boxplot.png").write_bytes(http.get(f"{path}/plots/boxplot.png").raise_for_status().content)
        click.echo("\nSaved boxplot.png.")


def _show(title: str, frame: pd.DataFrame) -> None:
    click.secho(f"\n{title}", bold=True)
    click.echo(frame.round(3).to_string())
