"""The commands `compare` and `run`, which submit an experiment, follow it, and show the verdict."""

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from doubleloop.cli.connection import (
    FAILED,
    FILE,
    NEW_FILE,
    connection_options,
    names_a_file,
    open_client,
    upload_file,
    upload_options,
)
from doubleloop.cli.estimates import estimate_option, show_estimate, tell_time

if TYPE_CHECKING:
    from doubleloop.client import Client, Experiment


def _follow(experiment: "Experiment", report: Path | None, *, as_json: bool, private: bool = False) -> None:
    from doubleloop.cli.printing import show_verdict

    if not private:
        click.echo(f"Submitted {experiment.id}.", err=True)
    try:
        tell_time(experiment.info())
        info = experiment.wait().info()
    except KeyboardInterrupt:
        if not private:
            click.echo(f"\nThe experiment goes on. `doubleloop cancel {experiment.id}` stops it.", err=True)
        raise
    if as_json:
        tables = {name: experiment.items(name)[0] for name in ("answer", "summary", "comparison")}
        click.echo(json.dumps({"experiment": info, **tables}))
    else:
        show_verdict(experiment)
    if report:
        _, supplement = experiment.save_manuscript(report)
        click.echo(f"\nWrote {report}, and {supplement} beside it.", err=True)
    if info["without_results"]:
        raise click.exceptions.Exit(FAILED)


def _uploaded(client: "Client", file: Path, roles: dict[str, Any]) -> dict[str, Any]:
    """A dataset never changes, so an edited file or other options need another name on a shared server."""
    given = {name: value for name, value in roles.items() if value}
    with file.open("rb") as content:
        file_hash = hashlib.file_digest(content, "sha256").digest()
    fingerprint = hashlib.sha256(f"{file_hash!r}{given}".encode()).hexdigest()
    return upload_file(client, file, f"{file.stem[:150]} {fingerprint[:8]}", **roles)


def _purpose(threshold: str) -> dict[str, float]:
    name, _, number = threshold.rpartition("=")
    try:
        return {name or "risk": float(number)}
    except ValueError:
        raise click.BadParameter("Write it as 0.3, or as sensitivity=0.9.", param_hint="--threshold") from None


def _blocks(pairs: tuple[str, ...]) -> dict[str, list[str]]:
    blocks: dict[str, list[str]] = {}
    for pair in pairs:
        name, _, columns = pair.partition("=")
        if not (name and columns):
            raise click.BadParameter("Write it as clinical=age,grade or as 'genes=X*'.", param_hint="--block")
        blocks.setdefault(name.strip(), []).extend(column.strip() for column in columns.split(","))
    return blocks


@click.command()
@click.argument("file")
@upload_options
@click.option(
    "--method",
    multiple=True,
    help="An estimator, tuned on its default grid; or best_of or ensemble. [svm, random_forest]",
)
@click.option(
    "--methods",
    type=click.Choice(["auto", "standard"]),
    help="auto: the methods, splits and metrics that suit the table. standard: a dummy, a penalised linear model, an "
    "SVM, a forest and a booster.",
)
@click.option(
    "--budget-seconds",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="How long you will wait. It implies --methods auto, which then does the most that fits.",
)
@click.option("--metric", multiple=True, help="The first one tunes.")
@click.option("--in-time", metavar="COLUMN", help="Split in time by these dates or numbers: train earlier, test later.")
@click.option(
    "--date-order",
    type=click.Choice(["day_first", "month_first", "year_first"]),
    help="With --in-time: how to read dates such as 03/04/2021.",
)
@click.option(
    "--aggregate",
    type=click.Choice(["mean", "vote"]),
    help="With --origin: score one prediction for each origin, made from those of its rows.",
)
@click.option("--threshold", metavar="PURPOSE", help="A risk such as 0.3, or sensitivity=0.9, or specificity=0.9.")
@click.option("--block", multiple=True, metavar="NAME=COLUMNS", help="As in clinical=age,grade or 'genes=X*'.")
@click.option(
    "--keep",
    multiple=True,
    help="A block or a column to keep in every model, to measure what the others add. Without --method, it implies "
    "--methods auto.",
)
@click.option("--seed", default=0)
@click.option(
    "--report", type=NEW_FILE, default="report.html", show_default=True, help="The manuscript: .html or .docx."
)
@estimate_option
@connection_options
def compare(
    file: str, method: tuple[str, ...], metric: tuple[str, ...], in_time: str | None, date_order: str | None,
    methods: str | None, seed: int, aggregate: str | None, report: Path, server: str | None, api_key: str | None,
    as_json: bool, budget_seconds: float | None, estimate: bool, threshold: str | None, block: tuple[str, ...],
    keep: tuple[str, ...], **roles: Any,
) -> None:  # fmt: skip
    """Compare methods on FILE, beside a dummy, and write a report. With no server set, a private service runs it.

    FILE may also be the name or the id of a dataset that the service holds.
    """
    from doubleloop.methods.defaults import default_method, usual_estimators
    from doubleloop.tasks import TASKS

    is_file = names_a_file(file, roles)
    if is_file and not roles["target"]:
        raise click.UsageError("Name the column to predict with --target.")
    if method and methods:
        raise click.UsageError(f"Give --methods {methods}, or name each with --method, but not both.")
    if budget_seconds and (method or methods == "standard"):
        raise click.UsageError("Only --methods auto can keep a budget. Leave the methods out, or --budget-seconds.")
    if date_order and in_time is None:
        raise click.UsageError("--date-order is for splits in time. Name their column with --in-time.")
    purpose = threshold and _purpose(threshold)
    blocks = _blocks(block)
    if keep and not (method or methods):
        methods = "auto"
    with open_client(server, api_key, embedded=is_file) as client:
        if is_file and server:
            click.echo(f"Uploading {Path(file).name} to {server}.", err=True)
        dataset = _uploaded(client, Path(file), roles) if is_file else client.dataset(file)
        if dataset["task"] is None:
            raise click.UsageError(f"{file} has no target. Give it one with `doubleloop derive`.")
        name = Path(file).stem if is_file else dataset["name"]
        task = TASKS[dataset["task"]]
        estimators = dict.fromkeys([*(method or usual_estimators(task)), "dummy"])
        averages = "ensemble" in estimators and "calibration" in task.method_options
        entry = {"dataset": dataset["id"], "name": name}
        if aggregate:
            entry["aggregate"] = aggregate
        if blocks:
            entry["blocks"] = blocks
        spec: dict[str, Any] = {
            "name": name,
            "datasets": [entry],
            "methods": methods or [default_method(each, metric, in_ensemble=averages) for each in estimators],
            "metrics": list(metric) or None,
            "seed": seed,
        }
        if in_time is not None:
            spec["outer"] = {"kind": "time_series", "column": in_time, "date_order": date_order}
        if threshold:
            spec["threshold"] = purpose
        if keep:
            spec["keep"] = list(keep)
        if budget_seconds:
            spec |= {"methods": "auto", "budget_seconds": budget_seconds}
        if estimate:
            show_estimate(client.validate(spec), as_json=as_json)
        else:
            _follow(client.submit(spec), report, as_json=as_json, private=is_file and not server)


@click.command()
@click.argument("spec", type=FILE)
@click.option("--wait/--no-wait", default=True, help="Without waiting, print the id and return.")
@click.option("--report", type=NEW_FILE, help="Save the manuscript: .html or .docx.")
@estimate_option
@connection_options
def run(
    spec: Path, wait: bool, report: Path | None, estimate: bool, server: str | None, api_key: str | None, as_json: bool
) -> None:
    """Submit the experiment in SPEC, which is JSON or YAML."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    from doubleloop.errors import Invalid
    from doubleloop.spec.base import without_repeated_keys

    try:
        if spec.suffix == ".json":
            document = json.loads(spec.read_bytes(), object_pairs_hook=without_repeated_keys)
        else:
            document = YAML(typ="safe", pure=True).load(spec)  # YAML 1.2, in which 1e-3 is a number and `no` is text.
        document = dict(json.loads(json.dumps(document, default=str)))
    except (ValueError, TypeError, YAMLError, Invalid) as error:
        raise click.BadParameter(f"It is not a JSON or YAML object: {error}", param_hint="SPEC") from None
    if report and not wait:
        raise click.UsageError("A report needs the results. Leave --no-wait out, or fetch it later with `results`.")
    with open_client(server, api_key) as client:
        if estimate:
            show_estimate(client.validate(document), as_json=as_json)
            return
        experiment = client.submit(document)
        if wait:
            _follow(experiment, report, as_json=as_json)
        else:
            click.echo(json.dumps(experiment.info()) if as_json else experiment.id)


COMMANDS = (compare, run)
