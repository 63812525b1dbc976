"""The commands that manage API keys."""

from pathlib import Path

import click

from doubleloop.cli.common import data_dir_option, open_upgraded


@click.group("keys")
def group() -> None:
    """Create, list and revoke API keys. Changes take effect within 2 s."""


@group.command()
@click.argument("name")
@click.option("--role", required=True, type=click.Choice(["read", "write", "admin"]))
@click.option(
    "--project",
    "projects",
    multiple=True,
    help="A project that it sees. Repeat it for several; uploads go to the first. Default: default.",
)
@data_dir_option
def create(name: str, role: str, projects: tuple[str, ...], data_dir: Path | None) -> None:
    """Print a new key. It is not shown again. From the first key on, every request needs one."""
    from doubleloop.services.access import keys

    if not name.strip() or not name.isprintable() or len(name) > 200:
        raise click.BadParameter("Use up to 200 printable characters.", param_hint="NAME")
    click.echo(keys.create(open_upgraded(data_dir), name, role, projects))


@group.command("list")
@data_dir_option
def list_keys(data_dir: Path | None) -> None:
    """Print each key's name, role, date and state, and once there are projects, its own."""
    from doubleloop.services.access import keys
    from doubleloop.services.context import moment
    from doubleloop.store.models import DEFAULT_PROJECT

    listed = keys.listing(open_upgraded(data_dir))
    # Programs that were written before projects expect four columns.
    has_projects = any(key.projects != [DEFAULT_PROJECT] for key in listed)
    for key in listed:
        state = "live" if key.live_name else "revoked"
        line = f"{key.name}\t{key.role}\t{moment(key.created_at):%Y-%m-%d}\t{state}"
        click.echo(f"{line}\t{','.join(key.projects)}" if has_projects else line)


@group.command()
@click.argument("name")
@data_dir_option
def revoke(name: str, data_dir: Path | None) -> None:
    """End a key and its plot links. A new key of the same name takes over what it owned."""
    from doubleloop.services.access import keys

    keys.revoke(open_upgraded(data_dir), name)
