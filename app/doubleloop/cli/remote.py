"""The commands that look at and manage what a service holds."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from doubleloop.cli.connection import (
    FAILED,
    FILE,
    NEW_FILE,
    connection_options,
    dataset_line,
    fields_of,
    open_client,
    upload_file,
    upload_options,
    warn,
)

if TYPE_CHECKING:
    from doubleloop.client import Client
    from doubleloop.client.job import Job


@click.command()
@click.argument("file", type=FILE)
@click.option("--name", help="[the file's name]")
@upload_options
@connection_options
def upload(file: Path, name: str | None, server: str | None, api_key: str | None, as_json: bool, **roles: Any) -> None:
    """Upload FILE as a dataset."""
    with open_client(server, api_key) as client:
        dataset = upload_file(client, file, name, **roles)
    click.echo(json.dumps(dataset) if as_json else dataset_line(dataset))


def _job(client: "Client", id: str) -> "Job":
    """The job that an id names. An evaluation is named with its model, as in mo_1/ev_2."""
    if id.startswith("mo_"):
        model, _, evaluation = id.partition("/")
        return client.model(model).evaluation(evaluation) if evaluation else client.model(model)
    return client.analysis(id) if id.startswith("an_") else client.experiment(id)


def _status_line(info: dict[str, Any]) -> str:
    cells = f"{info['progress']['done']}/{info['progress']['total']} cells"
    if "failed_cells" in info:
        cells += f", {info['failed_cells']} failed"
    name = info.get("name") or info.get("kind") or f"{info['method']} on {info['dataset']}"
    return f"{info['id']}  {info['status']:9}  {cells}  {name}"


@click.command()
@click.argument("id", required=False)
@connection_options
def status(id: str | None, server: str | None, api_key: str | None, as_json: bool) -> None:
    """Show one experiment, analysis, model or evaluation, or list the experiments."""
    if not id:
        with open_client(server, api_key) as client:
            experiments = client.experiments()
        click.echo(json.dumps(experiments) if as_json else "\n".join(map(_status_line, experiments)))
        return
    with open_client(server, api_key) as client:
        info = _job(client, id).info()
    click.echo(json.dumps(info) if as_json else _status_line(info))
    for notice in info["warnings"]:
        warn(notice["message"], notice.get("remedy"))
    if info["status"] in ("failed", "cancelled"):
        raise click.exceptions.Exit(FAILED)


@click.command()
@click.argument("id")
@click.argument("table", default="summary")
@click.option("--option", multiple=True, metavar="FIELD=VALUE", help="A filter or option, as in method=svm.")
@click.option("--output", type=NEW_FILE, help="Save it, in the format of this file's extension.")
@connection_options
def results(
    id: str,
    table: str,
    option: tuple[str, ...],
    output: Path | None,
    server: str | None,
    api_key: str | None,
    as_json: bool,
) -> None:
    """Print or save a TABLE, such as scores; or save a file, such as report.html or plots/boxplot.pdf.

    ID is an experiment's, or an analysis's; or a model's and one of its evaluations', as in mo_1/ev_2.
    """
    from doubleloop.cli.printing import show

    options = fields_of(option, "--option")
    with open_client(server, api_key) as client:
        job = _job(client, id)
        if output or "." in table:
            file = output or Path(Path(table).name)
            route, implied_options = _request_for(table, file)
            file.write_bytes(job.file(route, **(implied_options | options)))
        elif options.get("format", "json") != "json" or (as_json and options.get("layout") == "wide"):
            click.echo(job.file(table, **options), nl=False)
        elif as_json:
            items, complete = job.items(table, **options)
            click.echo(json.dumps({"items": items, "complete": complete}))
        else:
            show(table, job.table(table, **options).dropna(axis="columns", how="all"))


def _request_for(table: str, file: Path) -> tuple[str, dict[str, str]]:
    """The route and the options that fetch a result in the format of the file's extension."""
    stem, _, table_extension = table.partition(".")
    extension = file.suffix[1:].lower()
    if stem.startswith("plots/"):
        return f"{stem}.{extension or table_extension}", {}
    if extension == "json" or (table_extension and extension not in ("", table_extension)):
        remedy = "For JSON, use --json and redirect it."
        if table_extension:
            remedy = f"Give it the extension .{table_extension}."
        raise click.BadParameter(f"{table} cannot be saved as .{extension}. {remedy}", param_hint="--output")
    if table_extension:
        return table, {}
    return table, {"format": {"tex": "latex", "md": "markdown", "": "csv"}.get(extension, extension)}


@click.command()
@click.argument("id")
@connection_options
def cancel(id: str, server: str | None, api_key: str | None, as_json: bool) -> None:
    """Stop an experiment or any other job, and keep its finished cells."""
    with open_client(server, api_key) as client:
        info = _job(client, id).cancel()
    click.echo(json.dumps(info) if as_json else _status_line(info))


@click.command()
@click.argument("id")
@connection_options
def resume(id: str, server: str | None, api_key: str | None, as_json: bool) -> None:
    """Go on with a cancelled experiment, or any other job."""
    with open_client(server, api_key) as client:
        info = _job(client, id).resume().info()
    click.echo(json.dumps(info) if as_json else _status_line(info))


@click.command()
@click.argument("id")
@click.option("--dataset", "is_dataset", is_flag=True, help="ID is a dataset's id or name.")
@click.option("--dry-run", is_flag=True, help="Only name what would be deleted with it.")
@connection_options
def delete(id: str, is_dataset: bool, dry_run: bool, server: str | None, api_key: str | None, as_json: bool) -> None:
    """Delete an experiment with its results, any other job, or a dataset that none uses."""
    if is_dataset and dry_run:
        raise click.UsageError("No job is deleted with a dataset. Leave --dry-run out.")
    dependents = []
    with open_client(server, api_key) as client:
        if is_dataset:
            client.delete_dataset(id)
        else:
            job = _job(client, id)
            dependents = job.dependents() if dry_run else job.delete()
    if as_json:
        click.echo(json.dumps({"deleted": None if dry_run else id, "dependents": dependents}))
        return
    verb = "Would delete" if dry_run else "Deleted"
    for what in (id, *(each["description"] for each in dependents)):
        click.echo(f"{verb} {what}.")


COMMANDS = (upload, status, results, cancel, resume, delete)
