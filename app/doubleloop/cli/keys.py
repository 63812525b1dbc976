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
@data_dir_option
def create(name: str, role: str, data_dir: Path | None) -> None:
    """Print a new key. It is not shown again. From the first key on, every request needs one."""
    from doubleloop.services.access import keys

    if not name.strip() or not name.isprintable() or len(name) > 200:
        raise click.BadParameter("Use up to 200 printable characters.", param_hint="NAME")
    click.echo(keys.create(open_upgraded(data_dir), name, role))


@group.command("list")
@data_dir_option
def list_keys(data_dir: Path | None) -> None:
    """Print each key's name, role, date and state."""
    from doubleloop.services.access import keys
    from doubleloop.services.context import moment

    for key in keys.listing(open_upgraded(data_dir)):
        state = "live" if key.live_name else "revoked"
        click.echo(f"{key.name}\t{key.role}\t{moment(key.created_at):%Y-%m-%d}\t{state}")


@group.command()
@click.argument("name")
@data_dir_option
def revoke(name: str, data_dir: Path | None) -> None:
    """End a key and its plot links. A new key of the same name takes over what it owned."""
    from doubleloop.services.access import keys

    keys.revoke(open_upgraded(data_dir), name)
