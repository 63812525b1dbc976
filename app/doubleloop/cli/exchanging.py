"""The commands that pass results to and from the lab's other tools."""

import json
import os
import sys
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path

import click

from doubleloop.cli.common import chosen
from doubleloop.cli.connection import FILE, REFUSED, connection_options, open_client


@click.command()
@click.argument("id")
@click.argument("file", type=FILE)
@click.option("--method", help="The experiment's external method, if it has several.")
@click.option("--dataset", help="The experiment's dataset, if it has several.")
@click.option("--replace", is_flag=True, help="Replace other predictions of these splits. The report says so.")
@connection_options
def send(
    id: str, file: Path, method: str | None, dataset: str | None, replace: bool, server: str | None,
    api_key: str | None, as_json: bool,
) -> None:  # fmt: skip
    """Send the experiment ID the predictions in FILE, a CSV or JSON, of a model that was trained elsewhere."""
    with open_client(server, api_key) as client:
        experiment = client.experiment(id)
        methods = experiment.info()["spec"]["methods"]
        external = [spec for spec in methods if spec["estimator"] == "external"]
        method = chosen(method, external or methods, "--method")
        answer = experiment.send_predictions(method, file, dataset, replace=replace)
    lacking = f"{len(answer['awaiting'])} are still awaited." if answer["awaiting"] else "It has them all."
    click.echo(json.dumps(answer) if as_json else f"Sent {answer['splits']} splits of {method}. {lacking}")


@click.group()
def export() -> None:
    """Write an experiment to another system."""


@export.command()
@click.argument("experiment")
@click.option("--tracking-uri", envvar="MLFLOW_TRACKING_URI", show_envvar=True, required=True, help="MLflow's store.")
@click.option("--mlflow-experiment", default="doubleloop", show_default=True, help="Where in MLflow the runs go.")
@connection_options
def mlflow(
    experiment: str, tracking_uri: str, mlflow_experiment: str, server: str | None, api_key: str | None, as_json: bool
) -> None:
    """Write EXPERIMENT as a parent run, with a child for each dataset and method. Doing it again adds no duplicates."""
    if not find_spec("mlflow"):
        click.echo('Error: This needs MLflow. Run pip install "doubleloop[mlflow]".', err=True)
        raise click.exceptions.Exit(REFUSED)
    # MLflow reads this as it is imported, and would otherwise report its use to its makers.
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    from mlflow.exceptions import MlflowException

    from doubleloop.client.mlflow_export import export_to_mlflow

    # MLflow prints links to its runs, which must not mix with the answer.
    with open_client(server, api_key) as client, redirect_stdout(sys.stderr):
        try:
            parent, children = export_to_mlflow(client.experiment(experiment), tracking_uri, mlflow_experiment)
        except MlflowException as error:
            raise click.ClickException(f"MLflow refused. Check --tracking-uri. {error.message}") from None
    message = f"Wrote the run {parent}, with {len(children)} child runs."
    click.echo(json.dumps({"run": parent, "children": children}) if as_json else message)


COMMANDS = (send, export)
