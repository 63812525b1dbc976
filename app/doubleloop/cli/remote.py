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
    fields_of,
    open_client,
    upload_file,
    upload_options,
    warn,
)

if TYPE_CHECKING:
    pass


@click.command()
@click.argument("file", type=FILE)
@click.option("--name", help="[the file's name]")
@upload_options
@connection_options
def upload(file: Path, name: str | None, server: str | None, api_key: str | None, as_json: bool, **roles: Any) -> None:
    """Upload FILE as a dataset."""
    with open_client(server, api_key) as client:
        dataset = upload_file(client, file, name, **roles)
    warn(dataset["warnings"])
    shape = f"{dataset['rows']} rows, {len(dataset['columns'])} columns"
    click.echo(json.dumps(dataset) if as_json else f"{dataset['id']}  {dataset['name']}  {shape}")


def _status_line(info: dict[str, Any]) -> str:
    cells = f"{info['progress']['done']}/{info['progress']['total']} cells, {info['failed_cells']} failed"
    return f"{info['id']}  {info['status']:9}  {cells}  {info['name']}"


@click.command()
@click.argument("id", required=False)
@connection_options
def status(id: str | None, server: str | None, api_key: str | None, as_json: bool) -> None:
    """Show one experiment, or list them all."""
    with open_client(server, api_key) as client:
        found = [client.experiment(id).info()] if id else client.experiments()
    click.echo(json.dumps(found[0] if id else found) if as_json else "\n".join(map(_status_line, found)))
    if id:
        warn(found[0]["warnings"])
        raise click.exceptions.Exit(FAILED if found[0]["status"] in ("failed", "cancelled") else 0)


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
    """Print or save a TABLE, such as scores; or save a file, such as report.html or plots/boxplot.pdf."""
    from doubleloop.cli.printing import show

    options: dict[str, Any] = fields_of(option, "--option")
    with open_client(server, api_key) as client:
        experiment = client.experiment(id)
        progress = experiment.info()["progress"]
        if progress["done"] < progress["total"]:
            warn([{"message": "The experiment is not finished, so this is only a part of its results."}])
        if "." in table:
            (output or Path(Path(table).name)).write_bytes(experiment.file(table, **options))
        elif output:
            format = {".tex": "latex", ".md": "markdown"}.get(output.suffix, output.suffix[1:])
            if format == "json":
                raise click.BadParameter("For JSON, use --json and redirect it.", param_hint="--output")
            output.write_bytes(experiment.file(table, **{"format": format, **options}))
        elif as_json:
            click.echo(json.dumps(dict(zip(("items", "complete"), experiment.items(table, **options), strict=True))))
        else:
            wide = options.pop("layout", None) == "wide"
            show(table, experiment.table(table, wide=wide, **options).dropna(axis="columns", how="all"))


@click.command()
@click.argument("id")
@connection_options
def cancel(id: str, server: str | None, api_key: str | None, as_json: bool) -> None:
    """Stop an experiment, and keep its finished cells."""
    with open_client(server, api_key) as client:
        info = client.experiment(id).cancel()
    click.echo(json.dumps(info) if as_json else _status_line(info))


@click.command()
@click.argument("id")
@connection_options
def resume(id: str, server: str | None, api_key: str | None, as_json: bool) -> None:
    """Go on with a cancelled experiment."""
    with open_client(server, api_key) as client:
        info = client.experiment(id).resume().info()
    click.echo(json.dumps(info) if as_json else _status_line(info))


COMMANDS = (upload, status, results, cancel, resume)
