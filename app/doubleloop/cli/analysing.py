"""The command that runs an analysis."""

import json
from pathlib import Path
from typing import Any

import click

from doubleloop.cli.common import chosen
from doubleloop.cli.connection import NEW_FILE, connection_options, fields_of, open_client
from doubleloop.cli.estimates import estimate_option, show_estimate, tell_time

_MOST_ROWS = 25


@click.command()
@click.argument("id")
@click.argument("kind")
@click.option("--method", help="The experiment's method to analyse, if it has several.")
@click.option("--dataset", help="The experiment's dataset, if it has several.")
@click.option("--metric", help="One of the experiment's. [the first]")
@click.option("--permutations", type=int, help="For permutation_test. [999]")
@click.option("--fraction", type=float, multiple=True, help="For learning_curve: a share of each training set.")
@click.option("--repeats", type=int, help="For importance: the shuffles of each column. [5]")
@click.option("--group", multiple=True, metavar="NAME=A,B", help="For importance: columns to shuffle together too.")
@click.option("--resamples", type=int, help="For instability: the bootstrap samples. [200]")
@click.option("--label", help="For instability: the class whose risk is followed. [the positive one]")
@click.option("--option", multiple=True, metavar="FIELD=JSON", help="Any option that the kind takes, as in repeats=10.")
@click.option("--plot", type=NEW_FILE, help="Save its plot as .png, .svg or .pdf.")
@estimate_option
@connection_options
def analyse(
    id: str, kind: str, method: str | None, fraction: tuple[float, ...], group: tuple[str, ...], plot: Path | None,
    option: tuple[str, ...], estimate: bool, server: str | None, api_key: str | None, as_json: bool, **options: Any,
) -> None:  # fmt: skip
    """Ask of the finished experiment ID whether it beats chance, whether more data would help, or what matters.

    KIND is permutation_test, learning_curve, importance, instability, or any other that the service has.
    """
    from doubleloop.cli.printing import show

    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.BadParameter("Give it the extension .png, .svg or .pdf.", param_hint="--plot")
    groups = {}
    for argument in group:
        name, _, columns = argument.partition("=")
        groups[name] = [column.strip() for column in columns.split(",")]
    with open_client(server, api_key) as client:
        experiment = client.experiment(id)
        method = chosen(method, experiment.info()["spec"]["methods"], "--method")
        options |= {"fractions": list(fraction) or None, "groups": groups or None} | _typed_options(option)
        if estimate:
            show_estimate(experiment.validate_analysis(kind, method, **options), as_json=as_json)
            return
        analysis = experiment.analyse(kind, method, **options)
        click.echo(f"Submitted {analysis.id}. `doubleloop cancel {analysis.id}` stops it.", err=True)
        tell_time(analysis.info())
        info = analysis.wait().info()
        table = analysis.results()
        if plot:
            analysis.plot().save(plot)
    if as_json:
        items = table.astype(object).where(table.notna(), None).to_dict("records")
        click.echo(json.dumps({"analysis": info, "items": items}))
    else:
        title = f"{info['method']} on {info['dataset']}"
        if len(table) > _MOST_ROWS:
            title += f", the first {_MOST_ROWS}"
        show(title, table.head(_MOST_ROWS).drop(columns="reason").dropna(axis="columns", how="all"))
        click.echo(f"\n{info['verdict']}")


def _typed_options(pairs: tuple[str, ...]) -> dict[str, Any]:
    try:
        return {name: json.loads(value) for name, value in fields_of(pairs, "--option").items()}
    except (TypeError, ValueError):
        raise click.BadParameter("Give each field once, with its value as JSON.", param_hint="--option") from None
