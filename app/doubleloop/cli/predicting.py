"""The command that predicts new rows."""

import json
from pathlib import Path

import click

from doubleloop.cli.connection import FILE, connection_options, open_client


@click.command()
@click.argument("id")
@click.argument("file", type=FILE)
@click.option("--explain", is_flag=True, help="Add what each column contributes to each row's score.")
@click.option("--horizon", type=float, help="Survival: the time of the risk. [the dataset's horizon]")
@connection_options
def predict(
    id: str, file: Path, explain: bool, horizon: float | None, server: str | None, api_key: str | None, as_json: bool
) -> None:
    """Print what the final model ID predicts for the rows of FILE, as CSV."""
    from doubleloop.rendering.csv_files import csv_chunks, long_rows

    with open_client(server, api_key) as client:
        frame = client.model(id).predict(file, as_text=True, explain=explain, horizon=horizon)
        items = [
            {str(name): value for name, value in item.items()} | {"line": line}
            for item, line in zip(frame.to_dict("records"), frame.attrs["lines"], strict=True)
        ]
        if as_json:
            click.echo(json.dumps({"items": items}))
            return
        spread = {name: list(value) for name, value in items[0].items() if isinstance(value, dict)}
        for chunk in csv_chunks(long_rows([name for name in items[0] if name not in spread], spread, items)):
            click.echo(chunk, nl=False)
