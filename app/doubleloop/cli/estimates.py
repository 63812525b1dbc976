"""Tell how long a job will take."""

import json
from typing import Any

import click

from doubleloop.errors import duration

estimate_option = click.option("--estimate", is_flag=True, help="Only tell how long it would take, and start nothing.")


def tell_time(info: dict[str, Any]) -> None:
    """Says how long a job that was just submitted will take, if the service knows."""
    if seconds := info.get("estimated_seconds"):
        click.echo(f"It will take about {duration(seconds)}.", err=True)


def show_estimate(validation: dict[str, Any], *, as_json: bool) -> None:
    """Prints the service's answer about a job that has not been submitted."""
    if as_json:
        click.echo(json.dumps(validation))
        return
    if (seconds := validation["estimated_seconds"]) is not None:
        click.echo(f"It would take about {duration(seconds)}.")
    click.echo(validation["estimate_basis"])
    for warning in validation["warnings"]:
        click.echo(f"Warning: {warning['message']}")
