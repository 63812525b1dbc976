"""Results on a terminal."""

from typing import Any

import click
import pandas as pd

from doubleloop.client import Experiment
from doubleloop.reports import typeset


def show(title: str, frame: pd.DataFrame) -> None:
    """Print a table under a bold title."""
    click.secho(f"\n{title}", bold=True)
    click.echo(frame.to_string(float_format="{:.4g}".format, na_rep="-"))


def show_verdict(experiment: Experiment) -> None:
    """Print an experiment's mean scores, and the verdict on each pair of methods."""
    rows: list[Any] = experiment.items("summary")[0]
    table = pd.DataFrame(typeset.summary_cells(rows), columns=typeset.HEADER)
    show("Mean test scores, with corrected intervals", table.set_index(list(typeset.HEADER[:3])))
    for note in typeset.summary_notes(rows, complete=True):
        click.echo(note)
    for index, row in enumerate(experiment.items("comparison")[0]):
        click.secho("\nVerdict\n" * (index == 0), bold=True, nl=False)
        click.echo(f"{row['dataset']}: {row['verdict']}")
