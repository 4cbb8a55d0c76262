"""`bayesd undo` and `bayesd imports`."""

from datetime import datetime
from operator import attrgetter

import click
from msgspec import json

from service.cli import files
from service.cli.common import Moment, json_option, model_option, open_service, print_table


@click.command()
@click.option("--source", help="The writes that named this source.")
@click.option("--import", "import_id", help="The writes of this import. See bayesd imports.")
@click.option(
    "--since", type=Moment(), help="The writes since a time in UTC, or 30m, 2h or 7d ago."
)
@model_option
@click.option("--dry-run", is_flag=True, help="Only say what would be undone.")
@json_option
def undo(
    source: str | None,
    import_id: str | None,
    since: datetime | None,
    model: str,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Take back the writes that match all of the options given.

    Texts that they brought go, and what they relabelled or replaced goes back. Deletions are final.

    \b
    Example:
      bayesd undo --source bad-day --dry-run
      bayesd undo --since 2h
    """
    from service.usecases.quality import tuning
    from service.usecases.train import reencoding, undoing

    with open_service() as service, files.progress("Undoing"):
        undone = undoing.undo(service, model, source, since, import_id, dry_run=dry_run)
        if not dry_run:
            reencoding.catch_up(service, model)
            tuning.catch_up(service, model)
    sentence = (
        f"{'Would remove' if dry_run else 'Removed'} {undone.removed:,}, "
        f"{'restore' if dry_run else 'restored'} {undone.restored:,}, and "
        f"{'keep' if dry_run else 'kept'} {undone.kept:,} that someone else has changed since."
    )
    click.echo(json.encode(undone) if as_json else sentence)


@click.command()
@model_option
@json_option
def imports(model: str, as_json: bool) -> None:
    """List the files that were learned lately, newest first.

    \b
    Example:
      bayesd imports --model tickets
    """
    from service.usecases.train import undoing

    with open_service() as service:
        recent = undoing.recent_imports(service, model)
    if as_json:
        click.echo(json.encode({"imports": recent}))
        return
    columns = ["id", "started_at", "file", "status", "created", "updated", "unchanged"]
    print_table(columns, map(attrgetter(*columns), recent))
