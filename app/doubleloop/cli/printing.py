"""Results on a terminal."""

import click
import pandas as pd

from doubleloop.client import Experiment


def show(title: str, frame: pd.DataFrame) -> None:
    click.secho(f"\n{title}", bold=True)
    click.echo(frame.to_string(float_format="{:.4g}".format, na_rep="-"))


def show_verdict(experiment: Experiment) -> None:
    summary = experiment.summary().set_index(["dataset", "metric", "method"])
    show("Mean test scores, with corrected 95% intervals", summary[["mean", "sd", "ci_low", "ci_high", "splits"]])
    for index, row in enumerate(experiment.items("comparison")[0]):
        click.secho("\nVerdict\n" * (index == 0), bold=True, nl=False)
        click.echo(f"{row['dataset']}: {row['verdict']}")
