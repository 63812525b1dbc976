"""The commands. Each imports what it needs only when it runs, so that `--help` is quick."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from doubleloop import __version__
from doubleloop.errors import DoubleloopError

if TYPE_CHECKING:
    from doubleloop.services.context import Service

_data_dir = click.option(
    "--data-dir", type=click.Path(file_okay=False, path_type=Path), help="Holds the SQLite database. [doubleloop-data]"
)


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


def _open(**flags: Any) -> "Service":
    from pydantic import ValidationError

    from doubleloop.services.context import Service
    from doubleloop.settings import Settings

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    for noisy in ("alembic", "celery.worker.strategy", "celery.app.trace", "matplotlib", "fontTools"):
        logging.getLogger(noisy).setLevel(logging.WARNING)
    try:
        return Service.open(Settings(**{name: value for name, value in flags.items() if value is not None}))
    except ValidationError as error:
        faults = (f"DOUBLELOOP_{str(item['loc'][0]).upper()}: {item['msg']}." for item in error.errors())
        raise click.UsageError(" ".join(faults)) from None


@main.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
@_data_dir
@click.option("--workers", type=click.IntRange(0), help="Training processes, if no broker is set. [the usable cores]")
def serve(host: str, port: int, data_dir: Path | None, workers: int | None) -> None:
    """Run the API and the scheduler. With no broker set, also train."""
    from doubleloop.cli.serving import run_server

    run_server(_open(data_dir=data_dir, workers=workers), host, port)


@main.command()
@click.option("--workers", type=click.IntRange(1), help="Training processes. [the usable cores]")
@click.option("--check", is_flag=True, help="Only check that a worker on this host is alive, for a health check.")
def worker(workers: int | None, check: bool) -> None:
    """Run a Celery worker. It needs the database and the broker."""
    from doubleloop.cli.serving import check_worker, run_celery_worker

    (check_worker if check else run_celery_worker)(_open(workers=workers))


@main.command()
@_data_dir
def migrate(data_dir: Path | None) -> None:
    """Upgrade the database's schema."""
    from doubleloop.cli.serving import upgrade_schema

    upgrade_schema(_open(data_dir=data_dir))
    click.echo("The schema is up to date.")


@main.command()
def demo() -> None:
    """Compare an SVM with a random forest on three small datasets, and save boxplot.png here."""
    from doubleloop.cli.demo import run_demo

    run_demo()
