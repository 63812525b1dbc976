"""The commands that give a study its own words and subgroups, and save its manuscript."""

import json
from pathlib import Path
from typing import Any

import click

from doubleloop.cli.connection import NEW_FILE, connection_options, fields_of, open_client


@click.command("write-up")
@click.argument("id")
@click.option("--rows", help="What the rows are, such as patients.")
@click.option("--origins", help="What the origins are, such as clinics.")
@click.option("--name", multiple=True, metavar="COLUMN=NAME", help="What a column is called, as in chol=Cholesterol.")
@click.option("--value", multiple=True, metavar="COLUMN:VALUE=NAME", help="What a value is called, as in sex:0=Women.")
@click.option("--subgroups", multiple=True, metavar="COLUMN[=CUTS]", help="As in sex, or age=50,65. It replaces any.")
@click.option("--threshold", type=click.FloatRange(0, 1), help="A risk at which to give the rates.")
@click.option("--output", type=NEW_FILE, default="manuscript.docx", show_default=True, help="A .docx or .html file.")
@connection_options
def write_up(
    id: str, rows: str | None, origins: str | None, name: tuple[str, ...], value: tuple[str, ...],
    subgroups: tuple[str, ...], threshold: float | None, output: Path, server: str | None, api_key: str | None,
    as_json: bool,
) -> None:  # fmt: skip
    """Save the manuscript of an experiment or of a final model, with its supplement.

    The words and subgroups are added to the experiment, and so hold for its pages and all its models.
    """
    with open_client(server, api_key) as client:
        model = client.model(id) if id.startswith("mo_") else None
        experiment = client.experiment(model.info()["experiment"] if model else id)
        if rows or origins or name or value:
            earlier = experiment.info()["spec"].get("words", {})
            experiment.write_up(words=_with_more_words(earlier, {"rows": rows, "origins": origins}, name, value))
        if subgroups:
            experiment.write_up(subgroups=list(map(_subgrouping, subgroups)))
        files = list(map(str, (model or experiment).save_manuscript(output, threshold=threshold)))
    click.echo(json.dumps({"files": files}) if as_json else f"Wrote {' and '.join(files)}.")


def _with_more_words(
    earlier: dict[str, Any], nouns: dict[str, str | None], names: tuple[str, ...], values: tuple[str, ...]
) -> dict[str, Any]:
    by_column = dict(earlier.get("values", {}))
    for column_and_value, name in fields_of(values, "--value").items():
        column, colon, value = column_and_value.rpartition(":")
        if not colon:
            raise click.BadParameter("Write it as COLUMN:VALUE=NAME.", param_hint="--value")
        by_column[column] = {**by_column.get(column, {}), value: name}
    given = {noun: word for noun, word in nouns.items() if word}
    return earlier | given | {"names": earlier.get("names", {}) | fields_of(names, "--name"), "values": by_column}


def _subgrouping(text: str) -> dict[str, Any]:
    column, _, cuts = text.partition("=")
    try:
        return {"by": column, "cuts": [float(cut) for cut in cuts.split(",")] if cuts else None}
    except ValueError:
        raise click.BadParameter("Write cut points as numbers, as in age=50,65.", param_hint="--subgroups") from None
