"""What the commands share."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from doubleloop.services.context import Service

data_dir_option = click.option(
    "--data-dir", type=click.Path(file_okay=False, path_type=Path), help="Holds the SQLite database. [doubleloop-data]"
)


def open_service(**flags: Any) -> "Service":
    """The service with these flags over the environment's settings, and logging set up. Bad ones are usage errors."""
    from pydantic import ValidationError

    from doubleloop import logs
    from doubleloop.services.context import Service
    from doubleloop.settings import Settings

    try:
        settings = Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        faults = (
            f"DOUBLELOOP_{str(item['loc'][0]).upper()}: {item['msg'].removeprefix('Value error, ')}."
            for item in error.errors()
        )
        raise click.UsageError(" ".join(faults)) from None
    logs.configure(settings.log_format)
    try:
        service = Service.open(settings)
    except OSError as error:
        raise click.UsageError(f"Cannot use {error.filename}: {error.strerror}. Give another --data-dir.") from None
    logging.getLogger(__name__).info("Using the database %s", service.database.name)
    return service


def open_upgraded(data_dir: Path | None) -> "Service":
    """The service, with its database's schema brought up to date."""
    from doubleloop.cli.serving import upgrade_schema

    service = open_service(data_dir=data_dir)
    upgrade_schema(service)
    return service


def chosen(given: str | None, choices: list[dict[str, Any]], flag: str) -> str:
    """The name that a flag gives among an experiment's methods or datasets. If there is one, it may be left out."""
    names: list[str] = [choice["name"] for choice in choices]
    if given in names or (given is None and len(names) == 1):
        return given or names[0]
    raise click.UsageError(f"Give {flag} with one of the experiment's: {', '.join(names)}.")
