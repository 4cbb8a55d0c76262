"""`bayesd learn`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec import json

from service.cli import files
from service.cli.common import json_option, model_option, open_service, printable
from service.results import counted

if TYPE_CHECKING:
    from service.usecases.files.importing import Import, Imported

_LABELS_SHOWN = 12


@click.command()
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@model_option
@click.option("--create", is_flag=True, help="Create the model if it does not exist.")
@click.option("--ordinal", is_flag=True, help="Make the model ordinal: its labels are marks.")
@click.option("--multi-label", is_flag=True, help="Let an empty model give a text several labels.")
@click.option("--encoder", help="Give the model this encoder, such as english, to add meaning.")
@click.option("--base", help="Make the model start from this one, and answer as it does.")
@files.read_options
@files.blank_option
@click.option("--label", help="One label for everything, such as a whole mbox or Maildir.")
@click.option("--source", help="What to file the documents under.  [default: the file's name]")
@click.option("--replace", is_flag=True, help="Go on even if its ids belong to unrelated texts.")
@click.option("--dry-run", is_flag=True, help="Only say what would be learned.")
@json_option
def learn(
    paths: tuple[Path, ...],
    model: str,
    create: bool,
    ordinal: bool,
    multi_label: bool,
    encoder: str | None,
    base: str | None,
    source: str | None,
    replace: bool,
    dry_run: bool,
    as_json: bool,
    **read_options: Any,
) -> None:
    """Learn from files, or from folders that have a subfolder per label.

    Reads CSV, workbooks, JSON, Parquet and mail (.eml, mbox and Maildir). All files are checked
    before any is learned. Learning a file again changes nothing, so after an interruption, run it
    again.

    \b
    Example:
      bayesd learn tickets.xlsx
      bayesd learn few-examples.csv --encoder english
      bayesd learn ~/Maildir/.Junk --label spam
      bayesd learn marked.csv --model essays --create --ordinal
      bayesd learn tagged.csv --model tags --create --multi-label
      bayesd learn ours.csv --model acme-tickets --create --base global
    """
    from service.usecases.files.importing import Import
    from service.usecases.quality import tuning
    from service.usecases.train import models, reencoding

    given = {"ordinal": ordinal, "multi_label": multi_label, "encoder": encoder, "base": base}
    settings = {name: value for name, value in given.items() if value}
    with open_service() as service:
        if not create:
            models.read(service, model)  # A misspelt name is the cause of whatever would follow.
        # A model that is about to be made on a base will have the base's format.
        read_as = base if base and not models.names(service, model) else model
        opened = [
            files.read(service, read_as, path, read_options, new_settings=settings)
            for path in paths
        ]
        with files.progress("Checking"):
            imports = [
                Import(
                    service, model, file, source, create=create, settings=settings, replace=replace
                )
                for file in opened
            ]
        reports = []
        for file, checked in zip(opened, imports, strict=True):
            with files.progress(f"Learning {file.name}", checked.documents) as advance:
                reports.append(checked.dry_run() if dry_run else _learn(checked, advance))
            if not as_json:
                _print(file.name, reports[-1], dry_run, model)
        if not dry_run:
            with files.progress("Encoding", models.read(service, model).unencoded) as advance:
                reencoding.catch_up(service, model, advance)
            with files.progress("Tuning"):
                tuning.tune_if_due(service, model)
    if as_json:
        for report in reports:
            click.echo(json.encode(report))


def _learn(checked: Import, advance: Callable[[int], object]) -> Imported:
    try:
        return checked.learn(advance)
    except KeyboardInterrupt:
        click.echo(printable(checked.what_was_learned()), err=True)
        raise


def _print(name: str, report: Imported, dry_run: bool, model: str) -> None:
    of_model = "" if model == "default" else f"--model {model} "
    labels, skipped = report.labels, report.file.skipped_rows
    listed = ", ".join(f"{each.label} ({each.documents:,})" for each in labels[:_LABELS_SHOWN])
    more = ", …" if len(labels) > _LABELS_SHOWN else ""
    without = report.without_labels
    lines = [
        *files.how_read(name, report.file),
        f"  {counted(len(labels), 'label')}: {printable(listed)}{more}",
        *([f"  no label applies to {counted(without, 'row')}"] if without else []),
        *files.skipped(report.skipped, skipped),
        f"{'Would learn' if dry_run else 'Learned'} {counted(report.created, 'new document')}; "
        f"{report.updated:,} updated, {report.unchanged:,} unchanged, {skipped:,} skipped.",
    ]
    if report.kept:
        lines.append(f"Of those unchanged, {report.kept:,} keep a correction made since.")
    if report.import_ and (report.created or report.updated):
        lines.append(f"To take it back: bayesd undo {of_model}--import {report.import_}")
    click.echo("\n".join(lines))
