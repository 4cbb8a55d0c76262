"""What the commands that read or write files share."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

import click

from service.cli.common import shown

if TYPE_CHECKING:
    from service.formats import InputFile

Command = TypeVar("Command", bound=Callable[..., Any])

_READ_OPTIONS = [
    click.option("--text-column", "text_columns", multiple=True, help="Repeat it to join columns."),
    click.option("--label-column", help="Like the others, a name or a position from 1."),
    click.option("--id-column", help="Documents with a known id replace the earlier ones."),
    click.option("--sheet", help="The sheet of a workbook."),
    click.option("--encoding", help="Such as windows-1252.  [default: detected]"),
]
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}

method_option = click.option(
    "--method",
    type=click.Choice(["auto", "multinomial", "bernoulli", "complement", "tuned"]),
    help="[default: the model's]",
)


def read_options(command: Command) -> Command:
    for option in reversed(_READ_OPTIONS):
        command = option(command)
    return command


def read(path: Path, options: Mapping[str, Any], *, labelled: bool = True) -> "InputFile":
    from service.formats import ReadOptions, read_file

    with progress(f"Reading {path.name}"):
        return read_file(path, ReadOptions(**options, labelled=labelled))


def how_read(name: str, report: Mapping[str, Any]) -> list[str]:
    """Lines that say how a file was understood."""
    separator = report["delimiter"] and f"separated by {_DELIMITERS.get(report['delimiter'])}"
    sheet = report["sheet"] and f"sheet {report['sheet']}"
    form = [report["format"], report["encoding"], separator, sheet, f"{report['rows']:,} rows"]
    columns = {
        "text": " + ".join(report["text_columns"]),
        "label": report["label_column"],
        "id": report["id_column"],
        "ignored": ", ".join(report["ignored_columns"]),
    }
    lines = [
        f"{name}: {', '.join(filter(None, form))}",
        "  " + "; ".join(f"{use}: {column}" for use, column in columns.items() if column),
        *(f"  title line: {line}" for line in report["title_lines"]),
        *(f"  {note}" for note in report["notes"]),
    ]
    return list(map(shown, lines))


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], object]]:
    """A bar on standard error, if that is a terminal. Yields the function that advances it."""
    if not sys.stderr.isatty():
        yield lambda steps: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(shown(description)), total=total)
        yield lambda steps: bar.advance(task, steps)


@contextmanager
def written(path: Path | None) -> Iterator[IO[bytes]]:
    """Standard output, or a file that appears whole, on disk, or not at all. Only its owner may
    read it, since it holds users' texts."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        return
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    path = path.resolve()
    if not path.parent.is_dir():
        raise click.ClickException(f"There is no folder {path.parent}.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".bayesd-") as folder:
        partial = Path(folder, path.name)
        partial.touch(0o600)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
