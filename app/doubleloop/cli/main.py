"""The commands. Each imports what it needs only when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from doubleloop import __version__
from doubleloop.cli import (
    analysing,
    deriving,
    evaluating,
    exchanging,
    keys,
    planning,
    predicting,
    projects,
    remote,
    running,
    writing_up,
)
from doubleloop.cli.common import data_dir_option, open_service, open_upgraded
from doubleloop.errors import DoubleloopError

if TYPE_CHECKING:
    from doubleloop.store.database import Database


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DoubleloopError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands)
@click.version_option(__version__)
def main() -> None:
    """Which classifier is really better on my data? Double loop (nested) validation as a web service."""


for command in (
    keys.group,
    *running.COMMANDS,
    *remote.COMMANDS,
    *deriving.COMMANDS,
    *projects.COMMANDS,
    *exchanging.COMMANDS,
    analysing.analyse,
    evaluating.evaluate,
    evaluating.update,
    writing_up.write_up,
    planning.sample_size,
    predicting.predict,
):
    main.add_command(command)


@main.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
@data_dir_option
@click.option("--workers", type=click.IntRange(0), help="Training processes, if no broker is set. [the usable cores]")
def serve(host: str, port: int, data_dir: Path | None, workers: int | None) -> None:
    """Run the API, the dashboard and the scheduler. With no broker set, also train."""
    from doubleloop.cli.serving import run_server

    run_server(open_service(data_dir=data_dir, workers=workers), host, port)


@main.command()
@click.option("--workers", type=click.IntRange(1), help="Training processes. [the usable cores]")
@click.option("--check", is_flag=True, help="Only check that a worker on this host is alive, for a health check.")
def worker(workers: int | None, check: bool) -> None:
    """Run a Celery worker. It needs the database and the broker."""
    from doubleloop.cli.serving import check_worker, run_celery_worker

    service = open_service(workers=workers)
    if check:
        check_worker(service)
    else:
        run_celery_worker(service)


@main.command()
@data_dir_option
def migrate(data_dir: Path | None) -> None:
    """Upgrade the database's schema."""
    open_upgraded(data_dir)
    click.echo("The schema is up to date.")


@main.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@data_dir_option
def backup(file: Path, data_dir: Path | None) -> None:
    """Copy the SQLite database to a new FILE. This is safe while the service runs."""
    import sqlite3

    try:
        _sqlite_database(data_dir, "use pg_dump").copy_to(file)
    except sqlite3.Error as error:
        raise click.ClickException(f"Cannot write {file}: {error}. Name a new file in a folder with room.") from None


@main.command()
@data_dir_option
def compact(data_dir: Path | None) -> None:
    """Shrink a SQLite database that an earlier release made. From then on it shrinks with every deletion."""
    import sqlite3

    try:
        _sqlite_database(data_dir, "its own VACUUM does this").compact()
    except sqlite3.Error as error:
        remedy = "It needs free space of twice the database's size, and a service that is idle."
        raise click.ClickException(f"Cannot compact the database: {error}. {remedy}") from None
    click.echo("The database holds no free space now.")


def _sqlite_database(data_dir: Path | None, for_postgresql: str) -> "Database":
    database = open_service(data_dir=data_dir).database
    if database.file is None or not database.file.exists():
        raise click.ClickException(
            f"There is no SQLite database here. Check --data-dir; for PostgreSQL, {for_postgresql}."
        )
    return database


@main.command()
def demo() -> None:
    """Compare an SVM with a random forest on three small datasets, and save boxplot.png here."""
    from doubleloop.cli.demo import run_demo

    run_demo()
