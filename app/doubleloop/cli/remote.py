"""The commands that talk to a service. docs/clients.md lists the exit codes."""

import hashlib
import json
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from doubleloop.client import Client, Experiment

Command = Callable[..., None]
FAILED, REFUSED, NO_ACCESS = 1, 2, 3
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_NEW_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)


def _options(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


_connection = _options(
    click.option("--server", envvar="DOUBLELOOP_SERVER", show_envvar=True, help="The service's URL."),
    click.option("--api-key", envvar="DOUBLELOOP_API_KEY", show_envvar=True),
    click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else on standard output."),
)
_roles = _options(
    click.option("--target", multiple=True, help="The column to predict. Repeat it for multi-label."),
    click.option("--origin", help="The column that tells which rows belong together."),
    click.option("--origin-separator", help="Cut the origin at the last of these."),
    click.option("--exclude", multiple=True, help="A column that is no feature."),
    click.option("--positive", help="The positive class."),
    click.option("--task", type=click.Choice(["classification", "regression", "multilabel"])),
    click.option("--read", multiple=True, metavar="FIELD=VALUE", help="How to read the file, as in decimal=,"),
)


@contextmanager
def _client(server: str | None, api_key: str | None, *, embedded: bool = False) -> Iterator["Client"]:
    from doubleloop.cli.local_service import local_service
    from doubleloop.client import ApiError, Client, ClientError, ExperimentFailed

    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))  # The commands print the service's own.
        url = server or (stack.enter_context(local_service()) if embedded else "http://127.0.0.1:8000")
        try:
            yield stack.enter_context(Client(url, api_key, retry_seconds=5))
        except (ClientError, OSError) as error:
            refused = isinstance(error, OSError) or (
                isinstance(error, ApiError) and error.status in (404, 409, 413, 422)
            )
            click.echo(f"Error: {error}", err=True)
            code = FAILED if isinstance(error, ExperimentFailed) else REFUSED if refused else NO_ACCESS
            raise click.exceptions.Exit(code) from None


def _fields(pairs: tuple[str, ...], flag: str) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("Write it as FIELD=VALUE.", param_hint=flag)
    return dict(pair.split("=", 1) for pair in pairs)


def _upload(client: "Client", file: Path, name: str | None, read: tuple[str, ...], **roles: Any) -> dict[str, Any]:
    return client.upload(file, name, **_fields(read, "--read"), **roles)


def _warn(notices: list[dict[str, str]]) -> None:
    for notice in notices:
        click.secho(f"Warning: {notice['message']}", fg="yellow", err=True)


def _follow(experiment: "Experiment", report: Path | None, *, as_json: bool) -> None:
    from doubleloop.cli.printing import show_verdict

    _warn(early := experiment.info()["warnings"])
    info = experiment.wait().info()
    _warn([notice for notice in info["warnings"] if notice not in early])
    if as_json:
        click.echo(
            json.dumps({"experiment": info, **{name: experiment.items(name)[0] for name in ("summary", "comparison")}})
        )
    else:
        show_verdict(experiment)
    if report:
        report.write_bytes(experiment.file("report.html"))
        click.echo(f"\nWrote {report}.", err=True)
    if info["without_results"]:
        raise click.exceptions.Exit(FAILED)


@click.command()
@click.argument("file", type=_FILE)
@_roles
@click.option("--method", multiple=True, help="An estimator, tuned on its default grid. [svm, random_forest]")
@click.option("--metric", multiple=True, help="The first one tunes.")
@click.option("--seed", default=0)
@click.option("--report", type=_NEW_FILE, default="report.html", show_default=True)
@_connection
def compare(
    file: Path, method: tuple[str, ...], metric: tuple[str, ...], seed: int, report: Path, server: str | None,
    api_key: str | None, as_json: bool, **roles: Any,
) -> None:  # fmt: skip
    """Compare methods on FILE, beside a dummy, and write a report. With no server set, a private service runs it."""
    if not roles["target"]:
        raise click.UsageError("Name the column to predict with --target.")
    with file.open("rb") as content:
        # A dataset never changes, so an edited file or other options need another name on a shared server.
        fingerprint = hashlib.sha256(f"{hashlib.file_digest(content, 'sha256').digest()!r}{roles}".encode()).hexdigest()
    if server:
        click.echo(f"Uploading {file.name} to {server}.", err=True)
    with _client(server, api_key, embedded=True) as client:
        dataset = _upload(client, file, f"{file.stem[:150]} {fingerprint[:8]}", **roles)
        names = dict.fromkeys([*(method or ("svm", "random_forest")), "dummy"])
        methods = [{"estimator": name, "grid": "default", "scale_target": name in ("svm", "mlp")} for name in names]
        entry = {"dataset": dataset["id"], "name": file.stem}
        spec = {
            "name": file.stem,
            "datasets": [entry],
            "methods": methods,
            "metrics": list(metric) or None,
            "seed": seed,
        }
        _follow(client.submit(spec), report, as_json=as_json)


@click.command()
@click.argument("spec", type=_FILE)
@click.option("--wait/--no-wait", default=True, help="Without waiting, print the id and return.")
@click.option("--report", type=_NEW_FILE)
@_connection
def run(spec: Path, wait: bool, report: Path | None, server: str | None, api_key: str | None, as_json: bool) -> None:
    """Submit the experiment in SPEC, which is JSON or YAML."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        # YAML 1.2, in which 1e-3 is a number and `no` is text.
        document = json.loads(spec.read_bytes()) if spec.suffix == ".json" else YAML(typ="safe", pure=True).load(spec)
        document = dict(json.loads(json.dumps(document, default=str)))
    except (ValueError, TypeError, YAMLError) as error:
        raise click.BadParameter(f"It is not a JSON or YAML object: {error}", param_hint="SPEC") from None
    with _client(server, api_key) as client:
        experiment = client.submit(document)
        if wait:
            click.echo(f"Submitted {experiment.id}.", err=True)
            _follow(experiment, report, as_json=as_json)
        else:
            click.echo(json.dumps(experiment.info()) if as_json else experiment.id)


@click.command()
@click.argument("file", type=_FILE)
@click.option("--name", help="[the file's name]")
@_roles
@_connection
def upload(file: Path, name: str | None, server: str | None, api_key: str | None, as_json: bool, **roles: Any) -> None:
    """Upload FILE as a dataset."""
    with _client(server, api_key) as client:
        dataset = _upload(client, file, name, **roles)
    _warn(dataset["warnings"])
    shape = f"{dataset['rows']} rows, {len(dataset['columns'])} columns"
    click.echo(json.dumps(dataset) if as_json else f"{dataset['id']}  {dataset['name']}  {shape}")


def _status_line(info: dict[str, Any]) -> str:
    cells = f"{info['progress']['done']}/{info['progress']['total']} cells, {info['failed_cells']} failed"
    return f"{info['id']}  {info['status']:9}  {cells}  {info['name']}"


@click.command()
@click.argument("id", required=False)
@_connection
def status(id: str | None, server: str | None, api_key: str | None, as_json: bool) -> None:
    """Show one experiment, or list them all."""
    with _client(server, api_key) as client:
        found = [client.experiment(id).info()] if id else client.experiments()
    click.echo(json.dumps(found[0] if id else found) if as_json else "\n".join(map(_status_line, found)))
    if id:
        _warn(found[0]["warnings"])
        raise click.exceptions.Exit(FAILED if found[0]["status"] in ("failed", "cancelled") else 0)


@click.command()
@click.argument("id")
@click.argument("table", default="summary")
@click.option("--option", multiple=True, metavar="FIELD=VALUE", help="A filter or option, as in method=svm.")
@click.option("--output", type=_NEW_FILE, help="Save it, in the format of this file's extension.")
@_connection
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

    options: dict[str, Any] = _fields(option, "--option")
    with _client(server, api_key) as client:
        experiment = client.experiment(id)
        progress = experiment.info()["progress"]
        if progress["done"] < progress["total"]:
            _warn([{"message": "The experiment is not finished, so this is only a part of its results."}])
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
@_connection
def cancel(id: str, server: str | None, api_key: str | None, as_json: bool) -> None:
    """Stop an experiment, and keep its finished cells."""
    with _client(server, api_key) as client:
        info = client.experiment(id).cancel()
    click.echo(json.dumps(info) if as_json else _status_line(info))


COMMANDS = (compare, run, upload, status, results, cancel)
