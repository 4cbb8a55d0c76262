"""`bayesd keys`."""

import click

from service.cli.common import json_option, open_service, print_json, print_table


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
    type=click.Choice(["classify", "learn", "admin"]),
    required=True,
    help="Each may do all that those before it may.",
)
@click.option("--model", help="Limit the key to this model.")
@click.option("--name", help="A note on who holds it.")
@json_option
def create(role: str, model: str | None, name: str | None, as_json: bool) -> None:
    """Make a key, and print it this once. From the first key on, every caller needs one.

    \b
    Example:
      KEY=$(bayesd keys create --role classify --name website)
    """
    from service.usecases.admin import keys as use_cases

    with open_service() as service:
        key = use_cases.create(service, role, model, name)
    if as_json:
        print_json(key)
    else:
        click.echo(key["key"])
        click.echo(f"That is key {key['id']}. Keep it safe: it cannot be shown again.", err=True)


@keys.command("list")
@json_option
def list_keys(as_json: bool) -> None:
    """List the keys, revoked ones too.

    \b
    Example:
      bayesd keys list
    """
    from service.usecases.admin import keys as use_cases

    with open_service() as service:
        listed = use_cases.every(service)
    if as_json:
        print_json({"keys": listed, "next": None})
        return
    print_table(
        ["id", "name", "role", "model", "created (UTC)", "last used", "revoked"],
        (
            [
                *(key[column] for column in ("id", "name", "role", "model")),
                *(_minute(key[column]) for column in ("created_at", "last_used_at", "revoked_at")),
            ]
            for key in listed
        ),
    )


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
    if as_json:
        print_json({"revoked": key_id})
    else:
        click.echo(f"Revoked key {key_id}.")


def _minute(timestamp: str | None) -> str | None:
    return timestamp and timestamp[:16].replace("T", " ")
