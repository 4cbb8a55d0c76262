"""What the commands that read files share."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from service.cli.common import printable
from service.results import counted

if TYPE_CHECKING:
    from service.formats import HowRead, InputFile, SkippedRow
    from service.usecases.core import Service


_READ_OPTIONS = [
    click.option("--text-column", "text_columns", multiple=True, help="Repeat it to join columns."),
    click.option(
        "--label-column",
        help="Like the others, a name or a position from 1. With several labels: a,b or a..z.",
    ),
    click.option("--id-column", help="Documents with a known id replace the earlier ones."),
    click.option(
        "--field-column",
        "field_columns",
        multiple=True,
        help="Count it apart from the text. Repeatable.",
    ),
    click.option(
        "--format",
        type=click.Choice(["text", "html", "email"]),
        help="How to read each text.  [default: the model's]",
    ),
    click.option("--sheet", help="The sheet of a workbook."),
    click.option("--encoding", help="Such as windows-1252.  [default: detected]"),
]
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_SKIPPED_SHOWN = 50

blank_option = click.option(
    "--blank-is-none",
    is_flag=True,
    help="For a multi-label model: a blank label means that none applies.",
)
method_option = click.option(
    "--method",
    type=click.Choice(["auto", "multinomial", "bernoulli", "complement", "tuned"]),
    help="[default: the model's]",
)


def read_options[Command: Callable[..., Any]](command: Command) -> Command:
    for option in reversed(_READ_OPTIONS):
        command = option(command)
    return command


def read(
    service: Service,
    model: str,
    path: Path,
    options: Mapping[str, Any],
    *,
    labelled: bool = True,
    new_settings: Mapping[str, Any] = {},
) -> InputFile:
    from msgspec.structs import replace

    from service.formats import ReadOptions, read_file
    from service.usecases.train import labels

    settings = replace(service.settings_of(model), **new_settings)
    known = labels.to_split_into(service, model)
    with progress(f"Reading {path.name}"):
        return read_file(path, ReadOptions(**options, labelled=labelled).for_model(settings, known))


def how_read(name: str, report: HowRead) -> list[str]:
    """Lines that say how a file was understood."""
    delimiter = report.delimiter
    separator = delimiter and f"separated by {_DELIMITERS.get(delimiter, delimiter)}"
    sheet = report.sheet and f"sheet {report.sheet}"
    form = [report.format, report.encoding, separator, sheet, counted(report.rows, "row")]
    columns = {
        "text": " + ".join(report.text_columns),
        "label": report.label_column,
        "id": report.id_column,
        "fields": ", ".join(report.field_columns),
        "ignored": ", ".join(report.ignored_columns),
    }
    used = "; ".join(f"{use}: {column}" for use, column in columns.items() if column)
    lines = [
        f"{name}: {', '.join(filter(None, form))}",
        *["  " + used] * (report.format not in ("mail", "maildir")),
        *(f"  title line: {line}" for line in report.title_lines),
        *(f"  {note}" for note in report.notes),
    ]
    return list(map(printable, lines))


def skipped(rows: Sequence[SkippedRow], count: int) -> list[str]:
    lines = [printable(f"  skipped row {row.row}: {row.reason}") for row in rows[:_SKIPPED_SHOWN]]
    if count > _SKIPPED_SHOWN:
        lines.append(f"  skipped {counted(count - _SKIPPED_SHOWN, 'more row')}, which --json lists")
    return lines


@contextmanager
def progress(
    description: str, total: int | None = None, *, hidden: bool = False
) -> Iterator[Callable[[int], object]]:
    """A bar on standard error, if that is a terminal. Yields the function that advances it."""
    if hidden or not sys.stderr.isatty():
        yield lambda steps: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(printable(description)), total=total)
        yield lambda steps: bar.advance(task, steps)
