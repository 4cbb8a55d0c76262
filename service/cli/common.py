"""What the commands share: options, opening the service, and printing."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

import click

from service import clock
from service.config import Config

if TYPE_CHECKING:
    from service.usecases.core import Service

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_DURATION = re.compile(r"([0-9]{1,4})([mhd])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days"}

model_option = click.option("--model", default="default", show_default=True, help="The model.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")


class Moment(click.ParamType[datetime]):
    """A time, or a duration such as 2h, which counts back from now unless it is `ahead`."""

    name = "time"

    def __init__(self, *, ahead: bool = False) -> None:
        self._sign = 1 if ahead else -1

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> datetime:
        if duration := _DURATION.fullmatch(value):
            length = timedelta(**{_UNITS[duration[2]]: int(duration[1])})
            return datetime.now(UTC) + self._sign * length
        try:
            return clock.parse(value)
        except ValueError:
            self.fail("Give a time such as 2027-01-31T09:00, or 30m, 2h or 7d.", param, ctx)


@contextmanager
def open_service() -> Iterator[Service]:
    """Brings the database up to date first."""
    from service.usecases.admin import recount
    from service.usecases.core import Service

    def report(model_name: str, done: int, total: int) -> None:
        click.echo(recount.describe(model_name, done, total), err=True)

    with Service(Config.from_environment()) as service:
        service.has_migrated |= recount.recount_outdated(service, report)
        yield service


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    rows = list(rows)
    columns = [
        Column(heading, justify="right" if _is_numeric(rows, index) else "left", overflow="fold")
        for index, heading in enumerate(headings)
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    (console if console.is_terminal else Console(width=1000)).print(table)


def printable(value: Any) -> str:
    """Floats become percentages. Control characters in users' text must not reach the terminal."""
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.1%}"
    return f"{value:,}" if isinstance(value, int) else _CONTROL.sub(" ", str(value))


def _is_numeric(rows: Sequence[Sequence[Any]], index: int) -> bool:
    return any(isinstance(row[index], int | float) for row in rows)
