"""`bayesd keys`."""

from datetime import datetime

import click
from msgspec import json
from msgspec.structs import astuple

from service.cli.common import Moment, json_option, open_service, print_table


@click.group()
def keys() -> None:
    """Make, list and revoke API keys.

    \b
    Example:
      bayesd keys create --role learn --model tickets --name helpdesk
    """


@keys.command()
@click.option(
    "--role",
    type=click.Choice(["classify", "feedback", "learn", "admin"]),
    required=True,
    help="Each may do all that those before it may.",
)
@click.option("--model", help="Limit the key to this model, or to a prefix such as 'acme-*'.")
@click.option("--name", help="A note on who holds it.")
@click.option(
    "--expires",
    type=Moment(ahead=True),
    help="At a time in UTC, or in 30m, 2h or 90d.  [default: never]",
)
@json_option
def create(
    role: str, model: str | None, name: str | None, expires: datetime | None, as_json: bool
) -> None:
    """Make a key, and print it this once. From the first key on, every caller needs one.

    \b
    Example:
      KEY=$(bayesd keys create --role classify --name website)
      bayesd keys create --role admin --model 'acme-*' --expires 90d
    """
    from service.usecases.admin import keys as use_cases

    with open_service() as service:
        key = use_cases.create(service, role, model, name, expires)
    click.echo(json.encode(key) if as_json else key.key)
    if not as_json:
        click.echo(f"That is key {key.id}. Keep it safe: it cannot be shown again.", err=True)


@keys.command("list")
@click.option("--prefix", default="", help="Only keys limited to models whose names start so.")
@json_option
def list_keys(prefix: str, as_json: bool) -> None:
    """List the keys, revoked and expired ones too.

    \b
    Example:
      bayesd keys list
    """
    from service.usecases.admin import keys as use_cases

    with open_service() as service:
        listed = use_cases.read_all(service, prefix)
    if as_json:
        click.echo(json.encode(use_cases.KeysPage(listed, None)))
        return
    rows = ([*fields[:4], *map(_minute, fields[4:])] for fields in map(astuple, listed))
    times = ["created (UTC)", "last used", "revoked", "expires"]
    print_table(["id", "name", "role", "model", *times], rows)


@keys.command()
@click.argument("key_id", metavar="ID")
@json_option
def revoke(key_id: str, as_json: bool) -> None:
    """Revoke a key, at once and on every replica.

    \b
    Example:
      bayesd keys revoke 3f9a0c41b7de
    """
    from service.usecases.admin import keys as use_cases

    with open_service() as service:
        use_cases.revoke(service, key_id)
    click.echo(json.encode({"revoked": key_id}) if as_json else f"Revoked key {key_id}.")


def _minute(timestamp: str | None) -> str | None:
    return timestamp and timestamp[:16].replace("T", " ")
