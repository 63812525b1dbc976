"""The commands for external validation, and for updating a model."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from doubleloop.cli.common import chosen
from doubleloop.cli.connection import connection_options, names_a_file, open_client, upload_file, upload_options, warn

if TYPE_CHECKING:
    from doubleloop.client import Client, Model


@click.command()
@click.argument("id")
@click.argument("dataset")
@click.option("--method", help="The experiment's method to evaluate, if it has several.")
@click.option("--trained-on", help="The experiment's dataset to fit on, if it has several.")
@click.option("--plots", type=click.Path(file_okay=False, path_type=Path), help="Save the plots in this folder.")
@click.option("--name", help="For a file: the name to upload it under. [the file's name]")
@upload_options
@connection_options
def evaluate(
    id: str,
    dataset: str,
    method: str | None,
    trained_on: str | None,
    plots: Path | None,
    name: str | None,
    server: str | None,
    api_key: str | None,
    as_json: bool,
    **roles: Any,
) -> None:
    """Score a final model on another DATASET: a file, or the name or id of an upload.

    ID is a model's, or an experiment's, whose method is then fitted on all rows unless it has been.
    """
    is_file = names_a_file(dataset, {"name": name, **roles})
    with open_client(server, api_key) as client:
        model = _model(client, id, method, trained_on)
        evaluation = model.evaluate(upload_file(client, Path(dataset), name, **roles) if is_file else dataset)
        info = evaluation.info()
        click.echo(json.dumps(info) if as_json else "\n".join(_lines(info)))
        if plots:
            plots.mkdir(parents=True, exist_ok=True)
            for kind in info["plots"]:
                evaluation.plot(kind).save(plots / f"{kind}.png")


@click.command()
@click.argument("model")
@click.argument("dataset")
@click.option("--slope", is_flag=True, help="Refit the slope too, and not only the intercept.")
@click.option("--name", help="For a file: the name to upload it under. [the file's name]")
@upload_options
@connection_options
def update(
    model: str, dataset: str, slope: bool, name: str | None, server: str | None, api_key: str | None, as_json: bool,
    **roles: Any,
) -> None:  # fmt: skip
    """Update a final MODEL on a new clinic's DATASET: a file, or an upload. The result is a new final model."""
    is_file = names_a_file(dataset, {"name": name, **roles})
    with open_client(server, api_key) as client:
        uploaded = upload_file(client, Path(dataset), name, **roles) if is_file else dataset
        updated = client.model(model).wait().update(uploaded, "slope" if slope else "intercept")
        info = updated.info()
        evaluation = updated.evaluation(info["updated_from"]["evaluation"]).info()
    for notice in evaluation["warnings"]:
        warn(notice["message"], notice.get("remedy"))
    made = "Model {id} is {model} with the intercept {intercept:.4g} and the slope {slope:.4g}."
    lines = [made.format(id=info["id"], **info["updated_from"]), *_lines(evaluation)]
    click.echo(json.dumps(info) if as_json else "\n".join(lines))


def _model(client: "Client", id: str, method: str | None, trained_on: str | None) -> "Model":
    if id.startswith("mo_"):
        if method or trained_on:
            raise click.UsageError("A model has its method and dataset already. Leave out --method and --trained-on.")
        return client.model(id).wait()
    experiment = client.experiment(id)
    spec = experiment.info()["spec"]
    method = chosen(method, spec["methods"], "--method")
    trained_on = chosen(trained_on, spec["datasets"], "--trained-on")
    for model in experiment.models():
        is_usable = model["status"] not in ("failed", "cancelled") and not model["error"]
        if is_usable and (model["method"], model["dataset"]) == (method, trained_on):
            return client.model(model["id"]).wait()
    return experiment.fit(method, trained_on).wait()


def _lines(info: dict[str, Any]) -> list[str]:
    """An evaluation as lines of text: a heading, a line for each figure, and its id."""
    scores = {row["metric"]: row for row in (*info["scores"], *info["rates"])}.values()
    figures = [(row["metric"], row["value"], row["ci_low"], row["ci_high"], row["reason"]) for row in scores]
    calibration = info["calibration"]
    if calibration:
        names = {"intercept": "calibration intercept", "slope": "calibration slope", "observed_expected": "O/E ratio"}
        for key, name in names.items():
            figures.append((name, calibration[key], calibration[f"{key}_low"], calibration[f"{key}_high"], None))

    lines = [_heading(info)]
    width = max(len(figure[0]) for figure in figures)
    for name, value, low, high, reason in figures:
        estimate = "-" if value is None else f"{value:.4g}"
        interval = "" if low is None else f"  (95% CI {low:.4g} to {high:.4g})"
        lines.append(f"  {name:{width}}  {estimate}{interval}  {reason or ''}".rstrip())
    if calibration and calibration["reason"]:
        lines.append(f"  Calibration: {calibration['reason']}")
    lines.append(f"Evaluation {info['id']} of model {info['model']}")
    return lines


def _heading(info: dict[str, Any]) -> str:
    heading = f"{info['method']}, trained on {info['trained_on']}, scored on {info['dataset']}: {info['rows']:,} rows"
    if info["aggregate"]:
        heading += f" as {info['origins']} origins"
    if info["positive"]:
        heading += f", positive class {info['positive']}"
    if info["threshold"] is not None:
        heading += f", threshold {info['threshold']:.4g}"
    if info["folds"]:
        heading += f", by {info['folds']}-fold cross-validation of the update"
    return heading
