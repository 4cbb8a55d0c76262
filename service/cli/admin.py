"""The operator's commands: `bayesd serve`, `models`, `migrate` and `check`."""

from dataclasses import replace
from operator import attrgetter
from typing import Any

import click
from msgspec import json
from msgspec.structs import astuple

from service.cli.common import json_option, open_service, print_table
from service.config import Config


@click.command()
@click.option("--host", help="The address to listen on.  [default: BAYESD_HOST, or 127.0.0.1]")
@click.option("--port", type=click.IntRange(1, 65535), help="[default: BAYESD_PORT, or 8000]")
@click.option(
    "--workers",
    type=click.IntRange(1),
    help="Processes.  [default: BAYESD_WORKERS, or one per core up to 4]",
)
def serve(**options: Any) -> None:
    """Migrate the database, then serve the API and the console.

    \b
    Example:
      bayesd serve --port 8080
    """
    from service.server import run

    given = {name: value for name, value in options.items() if value is not None}
    run.serve(replace(Config.from_environment(), **given))


@click.command()
@click.option("--prefix", default="", help="Only the models whose names start with this.")
@click.option("--base", help="Only the models that have this base.")
@json_option
def models(prefix: str, base: str | None, as_json: bool) -> None:
    """List the models.

    \b
    Example:
      bayesd models --prefix acme- --json
    """
    from service.usecases.train.models import page

    with open_service() as service:
        listed = page(service, prefix=prefix, base=base)
    if as_json:
        click.echo(json.encode(listed))
        return
    columns = ["name", "documents", "labels", "vocabulary", "version"]
    rows = map(attrgetter(*columns, "settings.method", "settings.base"), listed.models)
    print_table([*columns, "method", "base"], rows)


@click.command()
@json_option
def migrate(as_json: bool) -> None:
    """Bring the database up to this release. If it is interrupted, run it again.

    \b
    Example:
      DATABASE_URL=postgresql://bayesd@localhost/bayesd bayesd migrate
    """
    with open_service() as service:
        migrated = service.has_migrated
    sentence = "Migrated the database." if migrated else "The database is up to date."
    click.echo(json.encode({"migrated": migrated}) if as_json else sentence)


@click.command()
@click.option("--model", help="Only this model.  [default: all]")
@click.option("--repair", is_flag=True, help="Rebuild wrong counts from the documents.")
@json_option
def check(model: str | None, repair: bool, as_json: bool) -> None:
    """Compare the counts with the documents. Exits with 0 only if they agree.

    \b
    Example:
      bayesd check --model tickets --repair
    """
    from service.usecases.admin import verify

    with open_service() as service:
        reports = verify.check_models(service, model, repair=repair)
    all_ok = all(report.ok for report in reports)
    if as_json:
        click.echo(json.encode({"ok": all_ok, "models": reports}))
    else:
        rows = (
            [*astuple(each)[:4], "repaired" if each.repaired else "ok" if each.ok else "WRONG"]
            for each in reports
        )
        print_table(["model", "documents", "wrong counts", "wrong labels", "result"], rows)
    if not all_ok:
        raise click.ClickException(
            "The counts and the documents disagree. Run bayesd check --repair."
        )
