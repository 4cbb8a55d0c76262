"""`bayesd learn`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec import json

from service.cli import files
from service.cli.common import json_option, model_option, open_service, printable
from service.results import counted

if TYPE_CHECKING:
    from service.usecases.files.importing import Imported

_LABELS_SHOWN = 12


@click.command()
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@model_option
@click.option("--create", is_flag=True, help="Create the model if it does not exist.")
@click.option("--ordinal", is_flag=True, help="Make the model ordinal: its labels are marks.")
@files.read_options
@click.option("--source", help="What to file the documents under.  [default: the file's name]")
@click.option("--dry-run", is_flag=True, help="Only say what would be learned.")
@json_option
def learn(
    paths: tuple[Path, ...],
    model: str,
    create: bool,
    ordinal: bool,
    source: str | None,
    dry_run: bool,
    as_json: bool,
    **read_options: Any,
) -> None:
    """Learn from files, or from folders that have a subfolder per label.

    Reads CSV, TSV, XLSX, JSON and JSON Lines, gzipped or not. All files are checked before any is
    learned. Learning a file again changes nothing, so after an interruption, run it again.

    \b
    Example:
      bayesd learn tickets.xlsx
      bayesd learn marked.csv --model essays --create --ordinal
    """
    from service.usecases.files.importing import Import
    from service.usecases.quality import tuning

    opened = [files.read(path, read_options) for path in paths]
    settings = {"ordinal": True} if ordinal else {}
    with open_service() as service:
        with files.progress("Checking"):
            imports = [
                Import(service, model, file, source, create=create, settings=settings)
                for file in opened
            ]
        reports = []
        for file, checked in zip(opened, imports, strict=True):
            with files.progress(f"Learning {file.name}", checked.documents) as advance:
                reports.append(checked.dry_run() if dry_run else checked.learn(advance))
            if not as_json:
                _print(file.name, reports[-1], dry_run)
        if not dry_run:
            with files.progress("Tuning"):
                tuning.tune_if_due(service, model)
    if as_json:
        for report in reports:
            click.echo(json.encode(report))


def _print(name: str, report: "Imported", dry_run: bool) -> None:
    labels, skipped = report.labels, report.file.skipped_rows
    listed = ", ".join(f"{each.label} ({each.documents:,})" for each in labels[:_LABELS_SHOWN])
    more = ", …" if len(labels) > _LABELS_SHOWN else ""
    lines = [
        *files.how_read(name, report.file),
        f"  {counted(len(labels), 'label')}: {printable(listed)}{more}",
        *files.skipped(report.skipped, skipped),
        f"{'Would learn' if dry_run else 'Learned'} {counted(report.created, 'new document')}; "
        f"{report.updated:,} updated, {report.unchanged:,} unchanged, {skipped:,} skipped.",
    ]
    click.echo("\n".join(lines))
