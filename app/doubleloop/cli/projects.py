"""The commands that show a key's projects, and their audit log."""

import json

import click

from doubleloop.cli.connection import connection_options, open_client


@click.command()
@connection_options
def projects(server: str | None, api_key: str | None, as_json: bool) -> None:
    """List the projects that the key sees. `doubleloop keys create --project` makes one."""
    with open_client(server, api_key) as client:
        listed = client.projects()
    lines = [each["name"] + ("\tuploads go here" if each["working"] else "") for each in listed]
    click.echo(json.dumps(listed) if as_json else "\n".join(lines))


@click.command()
@click.option("--key", help="Only what the key of this name did.")
@click.option("--action", help="Only this action, such as delete_dataset.")
@click.option("--subject", help="Only what concerns the dataset or job with this id or name.")
@connection_options
def audit(server: str | None, api_key: str | None, as_json: bool, **filters: str | None) -> None:
    """Print the changes and downloads, newest first. It needs an admin's key."""
    with open_client(server, api_key) as client:
        entries = client.audit(**{name: value for name, value in filters.items() if value})
    if as_json:
        click.echo(json.dumps(entries))
        return
    for entry in entries:
        fields = ("at", "project", "key", "action", "name", "request")
        click.echo("\t".join(entry[field] or "-" for field in fields))


COMMANDS = (projects, audit)
