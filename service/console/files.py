"""What the pages that take a file share. Each step sends the file again, so nothing is kept."""

from collections.abc import Callable
from itertools import islice

from werkzeug.wrappers import Response

from service.console import messages
from service.console.visit import Visit
from service.errors import InvalidError, MalformedError, UnsupportedTypeError
from service.formats import ColumnError, InputFile, ReadOptions, Record
from service.usecases.core.service import Json

_ROWS_SHOWN = 5


def read(visit: Visit, *, labelled: bool) -> InputFile:
    assert visit.upload is not None
    options = ReadOptions(
        text_columns=_text_columns(visit),
        label_column=visit.field("label_column") or None,
        sheet=visit.field("sheet") or None,
        encoding=visit.field("encoding").strip() or None,
        labelled=labelled,
    )
    return visit.upload.read(options, visit.service.config)


def first_rows(file: InputFile) -> list[Record]:
    return list(islice(file.records(), _ROWS_SHOWN))


def preview(
    visit: Visit, template: str, look: Callable[[InputFile], Json], *, labelled: bool
) -> Response:
    """What `look` finds, or else the problem, along with the choices that may solve it."""
    report, found, problem, titles = None, None, None, []
    texts, label = _text_columns(visit), visit.field("label_column")
    try:
        file = read(visit, labelled=labelled)
        report, titles = file.report, file.report.columns
        texts, label = texts or report.text_columns, label or report.label_column or ""
        found = look(file)
    except (InvalidError, MalformedError, UnsupportedTypeError) as error:
        problem = messages.for_error(error)
        titles = error.columns if isinstance(error, ColumnError) else titles
    choices = {"columns": _columns(titles), "texts": texts, "label": label, "labelled": labelled}
    return visit.render(template, report=report, found=found, problem=problem, choices=choices)


def _text_columns(visit: Visit) -> list[str]:
    return list(dict.fromkeys(filter(None, visit.fields.getlist("text_column"))))


def _columns(titles: list[str]) -> list[tuple[str, str]]:
    """Each column's value in a form, and its title. Namesakes go by their position."""
    return [
        (title if title and titles.count(title) == 1 else str(position), title)
        for position, title in enumerate(titles, 1)
    ]
