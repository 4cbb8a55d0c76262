"""`bayesd backup`, `restore` and `copy`."""

import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import click
from msgspec import Struct, json, structs

from service.cli import files
from service.cli.common import json_option, open_service, printable
from service.cli.output import written
from service.errors import ConflictError, InvalidError
from service.results import counted

_FILE = click.argument("file", type=click.Path(path_type=Path, dir_okay=False, allow_dash=True))
_ONLY = click.option("--model", help="Only this model, and no keys.  [default: everything]")


@click.command()
@_FILE
@_ONLY
@json_option
def backup(file: Path, model: str | None, as_json: bool) -> None:
    """Save models and keys to one FILE, or to standard output for -.

    It is safe while servers are writing, and restores into SQLite and PostgreSQL alike.

    \b
    Example:
      bayesd backup bayesd-monday.backup
    """
    from service.formats.backup import is_backup
    from service.usecases.admin import backups

    is_piped = str(file) == "-"
    if is_piped and as_json:
        raise InvalidError("With --json the summary goes to standard output, so name a file.")
    if file.is_file() and file.stat().st_size and not is_backup(file):
        raise ConflictError(
            f"{file} exists and is not an earlier backup. Choose another name.", "file_exists"
        )
    with open_service() as service, written(file) as stream, files.progress("Backing up"):
        summary = backups.back_up(service, stream, model)
    click.echo(json.encode(summary) if as_json else _sentence("Saved", summary), err=is_piped)


@click.command()
@_FILE
@_ONLY
@click.option("--replace", is_flag=True, help="Overwrite models that already hold texts.")
@click.option("--as", "rename_to", metavar="NAME", help="Restore one model under this name.")
@json_option
def restore(
    file: Path, model: str | None, replace: bool, rename_to: str | None, as_json: bool
) -> None:
    """Put back a backup from FILE, or from standard input for -: all of it or nothing.

    Models that are not in the backup stay as they are. Keys limited to a model that is replaced
    by a different one of the same name are revoked, and listed.

    \b
    Example:
      bayesd restore bayesd-monday.backup --model tickets --replace
      bayesd restore bayesd-monday.backup --model tickets --as tickets-monday
    """
    from service.usecases.admin import backups

    with ExitStack() as stack:
        if str(file) == "-":  # It is read twice: to check it, then to restore it.
            file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "standard input")
            with file.open("wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)
        with open_service() as service, files.progress("Restoring"):
            summary = backups.restore(service, file, model, replace=replace, rename_to=rename_to)
    click.echo(json.encode(summary) if as_json else _sentence("Restored", summary))
    for key in [] if as_json else summary.revoked_keys:
        holder = f" ({printable(key.name)})" if key.name else ""
        limit = f", which was limited to {key.scope}" if key.model else ""
        click.echo(f"Revoked the key {key.id}{holder}{limit}.")


@click.command()
@click.argument("original", metavar="FROM")
@click.argument("model", metavar="TO")
@click.option("--replace", is_flag=True, help="Go on even if TO has documents, which are lost.")
@json_option
def copy(original: str, model: str, replace: bool, as_json: bool) -> None:
    """Give the model TO the documents, settings and fit of FROM, in one step.

    TO keeps its keys, and the texts that wait for a label.

    \b
    Example:
      bayesd copy staging tickets --replace
    """
    from service.usecases.admin import copying
    from service.usecases.train import models

    with open_service() as service, files.progress("Copying"):
        if not replace and any(each.documents for each in models.page(service, only=model).models):
            reason = f"The model {model!r} has documents, so nothing was copied."
            raise ConflictError(reason, "model_exists", advice="To overwrite it, pass --replace.")
        copying.copy(service, model, original)
        copied = models.read(service, model)
    sentence = f"Copied {counted(copied.documents, 'document')} from {original} to {model}."
    click.echo(json.encode(copied) if as_json else sentence)


def _sentence(done: str, summary: Struct) -> str:
    counts = [each for each in structs.asdict(summary).items() if isinstance(each[1], int)]
    listed = ", ".join(f"{kind.replace('_', ' ')}: {count:,}" for kind, count in counts)
    return f"{done} {listed}."
