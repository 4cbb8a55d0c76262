"""`bayesd migrate` and `bayesd check`."""

from contextlib import closing

import click
from msgspec.structs import astuple

from service.cli.common import json_option, open_service, print_json, print_table


@click.command()
@json_option
def migrate(as_json: bool) -> None:
    """Bring the database's schema up to this release.

    \b
    Example:
      DATABASE_URL=postgresql://bayesd@localhost/bayesd bayesd migrate
    """
    with closing(open_service()) as service:
        migrated = service.migrate()
    if as_json:
        print_json({"migrated": migrated})
    else:
        click.echo("Migrated the database." if migrated else "The database is up to date.")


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
        print_json({"ok": all_ok, "models": reports})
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
