"""What the commands that talk to a service share. docs/clients.md lists the exit codes."""

import json
import os
import shlex
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from doubleloop.client import Client

Command = Callable[..., None]
FAILED = 1
REFUSED = 2
NO_ACCESS = 3
INTERRUPTED = 130


class _NewFile(click.Path):
    """A file to write. It is checked before the work starts, as a private service does not keep the result."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        folder = Path(value).parent
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            self.fail(f"The folder {folder} does not exist, or cannot be written to. Name another file.", param, ctx)
        return super().convert(value, param, ctx)


FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = _NewFile(dir_okay=False, writable=True, path_type=Path)


def _options(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _flag_of(role: str) -> str:
    return f"--{role.replace('_', '-')}"


def _remember_project(context: click.Context, _: click.Parameter, project: str | None) -> None:
    """Leaves it for `open_client`, so that no command has to pass it on."""
    context.meta["project"] = project


connection_options = _options(
    click.option("--server", envvar="DOUBLELOOP_SERVER", show_envvar=True, help="The service's URL."),
    click.option("--api-key", envvar="DOUBLELOOP_API_KEY", show_envvar=True),
    click.option(
        "--project",
        envvar="DOUBLELOOP_PROJECT",
        show_envvar=True,
        expose_value=False,
        callback=_remember_project,
        help="Work in only this one of the key's projects.",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else on standard output."),
)
# By its field in an upload, the option for each role.
_ROLES: dict[str, dict[str, Any]] = {
    "target": {"multiple": True, "help": "The column to predict. Repeat it for multi-label."},
    "origin": {"help": "The column that tells which rows belong together."},
    "origin_separator": {"help": "Cut the origin at the last of these."},
    "origin_parts": {"type": int, "help": "Keep only so many parts of the origin."},
    "target_separator": {"help": "Cut the class from the target at the last of these."},
    "target_parts": {"type": int, "help": "Keep only so many parts of the target."},
    "exclude": {"multiple": True, "help": "A column that is no feature."},
    "positive": {"help": "The positive class; or for survival, the value that marks an event."},
    "task": {"type": click.Choice(["classification", "regression", "multilabel", "survival"])},
    "time": {"help": "Survival: the column with the time to the event, or to the end of follow-up."},
    "horizon": {"type": float, "help": "Survival: the time up to which predictions are judged."},
    "competing": {"multiple": True, "help": "Survival: a value of the target that is a competing event."},
    "entry": {"help": "Survival: the column with the time at which each row came under observation."},
    "row_weight": {"help": "The column that tells how much each row counts."},
    "sample_id": {"help": "The column of identifiers, which predictions and splits then carry."},
}
role_options = _options(*(click.option(_flag_of(role), **settings) for role, settings in _ROLES.items()))
upload_options = _options(
    role_options,
    click.option("--read", multiple=True, metavar="FIELD=VALUE", help="How to read the file, as in decimal=,"),
)


@contextmanager
def open_client(server: str | None, api_key: str | None, *, embedded: bool = False) -> Iterator["Client"]:
    """A client whose warnings are printed and whose errors become exit codes.

    Without `server`, it talks to the default address, or with `embedded` to a private service.
    """
    from doubleloop.cli.local_service import local_service
    from doubleloop.client import Client, ClientError, DoubleloopWarning

    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        warnings.simplefilter("always", DoubleloopWarning)
        warnings.showwarning = lambda message, *_, **__: warn(str(message), getattr(message, "remedy", None))
        url = server or (stack.enter_context(local_service()) if embedded else "http://127.0.0.1:8000")
        is_private = embedded and not server
        project = None if is_private else click.get_current_context().meta.get("project")
        try:
            client = stack.enter_context(Client(url, api_key, retry_seconds=5, project=project))
        except ValueError as error:
            raise click.UsageError(str(error)) from None
        try:
            yield client
        except KeyboardInterrupt:
            raise click.exceptions.Exit(INTERRUPTED) from None
        except BrokenPipeError:
            raise  # As in `| head`. click ends quietly.
        except (ClientError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            raise click.exceptions.Exit(_exit_code(error)) from None


def _exit_code(error: Exception) -> int:
    from doubleloop.client import ApiError, ExperimentFailed

    if isinstance(error, ExperimentFailed):
        return FAILED
    if isinstance(error, ApiError):
        return REFUSED if error.status in (404, 409, 413, 422) else NO_ACCESS
    return REFUSED if isinstance(error, OSError) else NO_ACCESS


def fields_of(pairs: tuple[str, ...], flag: str) -> dict[str, Any]:
    """FIELD=VALUE arguments as a dict. A repeated field becomes a list, which the service takes or refuses."""
    values_by_field = defaultdict(list)
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise click.BadParameter("Write it as FIELD=VALUE.", param_hint=flag)
        values_by_field[name].append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in values_by_field.items()}


def names_a_file(dataset: str, upload_fields: Mapping[str, Any]) -> bool:
    """Whether an argument is a file to upload, and not a stored dataset, which takes none of an upload's options."""
    is_file = Path(dataset).is_file()
    if not is_file and any(upload_fields.values()):
        raise click.UsageError(f"There is no file {dataset}. For an uploaded dataset, leave out the upload's options.")
    return is_file


def upload_file(client: "Client", file: Path, name: str | None, read: tuple[str, ...], **roles: Any) -> dict[str, Any]:
    """Upload a file with a command's options, and return the dataset's description."""
    fields = fields_of(read, "--read")
    for field in fields.keys() & {"name", "file", *roles}:
        raise click.BadParameter(f"{field} is not about reading. See --help for its own option.", param_hint="--read")
    dataset = client.upload(file, name, **fields, **roles)
    if counts := dataset.get("survival"):
        competing = f"{counts['competing']:,} competing events, " if counts.get("competing_values") else ""
        click.echo(
            f"The event is {dataset['target']} = {counts['event']}: {counts['events']:,} events, {competing}and "
            f"{counts['censored']:,} censored rows.",
            err=True,
        )
    return dataset


def dataset_line(dataset: Mapping[str, Any]) -> str:
    """A dataset's id, name and shape."""
    return f"{dataset['id']}  {dataset['name']}  {dataset['rows']} rows, {len(dataset['columns'])} columns"


def warn(message: str, remedy: Mapping[str, Any] | None = None) -> None:
    """Print a warning, and the flags of an upload that would cure it."""
    click.secho(f"Warning: {message}", fg="yellow", err=True)
    if remedy:
        click.echo(f"  Remedy: {shlex.join(_flags(remedy))}", err=True)


def _flags(fields: Mapping[str, Any]) -> Iterator[str]:
    for field, values in fields.items():
        listed = values if isinstance(values, list) else [values]
        for value in listed:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            if field in _ROLES:
                yield from (_flag_of(field), text)
            else:
                yield from ("--read", f"{field}={text}")
