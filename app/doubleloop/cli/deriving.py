"""The commands for a study's own tables: to derive, hold back and download them, and to list their tries."""

import json
from pathlib import Path
from typing import Any

import click

from doubleloop.cli.connection import NEW_FILE, connection_options, dataset_line, open_client, role_options

_where_option = click.option(
    "--where", multiple=True, metavar="CONDITION", help='As in "age >= 18", "clinic != a, b" or "chol is known".'
)


@click.command()
@click.argument("dataset")
@click.option("--name", required=True, help="The new dataset's.")
@click.option("--join", "other", metavar="DATASET", help="Add this dataset's columns, where the identifiers match.")
@click.option("--on", help="With --join: the column of identifiers.")
@click.option("--other-on", help="With --join: the other table's, if it has another name.")
@click.option("--ignore-spelling", is_flag=True, help="With --join: overlook case, spaces and leading zeros.")
@_where_option
@role_options
@connection_options
def derive(
    dataset: str, name: str, other: str | None, on: str | None, other_on: str | None, ignore_spelling: bool,
    where: tuple[str, ...], server: str | None, api_key: str | None, as_json: bool, **roles: Any,
) -> None:  # fmt: skip
    """Make a new dataset from a stored DATASET: join another, keep the eligible rows, or change the roles."""
    fields = {role: value for role, value in roles.items() if value not in (None, ())}
    if len(fields.get("target", ())) == 1:
        fields["target"] = fields["target"][0]
    if other or on or other_on or ignore_spelling:
        if not (other and on):
            raise click.UsageError("A join needs the other dataset in --join, and the identifiers' column in --on.")
        fields["join"] = {"dataset": other, "on": on, "other_on": other_on, "ignore_spelling": ignore_spelling}
    if where:
        fields["where"] = "; ".join(where)
    with open_client(server, api_key) as client:
        derived = client.derive(dataset, name, **fields)
    click.echo(json.dumps(derived) if as_json else dataset_line(derived))


@click.command("hold-back")
@click.argument("dataset")
@click.option("--name", required=True, help="The two parts get -development and -locked after it.")
@_where_option
@click.option("--fraction", type=float, help="Or a stratified random share, such as 0.2.")
@click.option("--seed", default=0, help="For --fraction.")
@connection_options
def hold_back(
    dataset: str, name: str, where: tuple[str, ...], fraction: float | None, seed: int, server: str | None,
    api_key: str | None, as_json: bool,
) -> None:  # fmt: skip
    """Lock some rows of a stored DATASET, which can then only evaluate a final model."""
    with open_client(server, api_key) as client:
        parts = client.hold_back(dataset, name, where="; ".join(where) or None, fraction=fraction, seed=seed)
    click.echo(
        json.dumps(parts) if as_json else f"{dataset_line(parts['development'])}\n{dataset_line(parts['locked'])}"
    )


@click.command()
@click.argument("dataset")
@click.option("--output", type=NEW_FILE, help="A .csv, .xlsx or .parquet file. [CSV on standard output]")
@connection_options
def table(dataset: str, output: Path | None, server: str | None, api_key: str | None, as_json: bool) -> None:
    """Download a stored DATASET's table, as it was read."""
    with open_client(server, api_key) as client:
        if output:
            output.write_bytes(client.table_file(dataset, output.suffix[1:].lower() or "csv"))
        elif as_json:
            click.echo(client.table(dataset).to_json(orient="records", double_precision=15))
        else:
            click.echo(client.table_file(dataset, "csv"), nl=False)


@click.command()
@click.argument("dataset")
@connection_options
def tries(dataset: str, server: str | None, api_key: str | None, as_json: bool) -> None:
    """List each experiment and evaluation that has tested on the rows of a stored DATASET."""
    with open_client(server, api_key) as client:
        items = client.tries(dataset)
    click.echo(json.dumps(items) if as_json else "\n".join(map(_try_line, items)) or "Nothing has been tried on it.")


def _try_line(item: dict[str, Any]) -> str:
    score = "no score" if item["score"] is None else f"{item['metric']} {item['score']:.4g} ({item['method']})"
    return f"{item['created'][:10]}  {item['id']}  {score}  {item['name']}{'  (deleted)' if item['deleted'] else ''}"


COMMANDS = (derive, hold_back, table, tries)
