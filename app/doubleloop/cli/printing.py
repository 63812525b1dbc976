"""Results on a terminal."""

from typing import Any

import click
import pandas as pd

from doubleloop.client import Experiment
from doubleloop.results.scores.summary import for_paper


def show(title: str, frame: pd.DataFrame) -> None:
    """Print a table under a bold title."""
    click.secho(f"\n{title}", bold=True)
    click.echo(frame.to_string(float_format="{:.4g}".format, na_rep="-"))


def show_verdict(experiment: Experiment) -> None:
    """Print an experiment's mean scores, and then its answer."""
    rows: list[Any] = experiment.items("summary")[0]
    summary = for_paper(rows, complete=True)
    table = pd.DataFrame(summary.rows, columns=list(summary.header))
    show("Mean test scores", table.set_index(list(summary.header[: summary.labels])))
    for note in summary.notes:
        click.echo(note)
    click.secho("\nAnswer", bold=True)
    for row in experiment.items("answer")[0]:
        click.echo(f"{row['dataset'] or 'Across datasets'}: {row['headline']}")
        if row.get("added_value"):
            click.echo(row["added_value"])
