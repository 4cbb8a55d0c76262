"""The Upload examples and Score a file pages, and the file preview that Review also uses.

The browser sends the file again for each step, so the server keeps nothing between them.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice

from msgspec.structs import asdict
from werkzeug.wrappers import Response

from service.console import messages
from service.console.pages import PER_MODEL, PageRequest, Routes
from service.decision.rules import MARK
from service.errors import ConflictError, InvalidError, MalformedError, UnsupportedTypeError
from service.formats import ColumnError, InputFile, ReadOptions
from service.usecases.classify import classifying
from service.usecases.core import Json
from service.usecases.files import file_answers
from service.usecases.files.importing import Import
from service.usecases.quality import tuning
from service.usecases.train import undoing

routes = Routes(PER_MODEL)
routes.add_template("/upload", "upload.html", role="learn")
routes.add_template("/score", "score.html", role="classify")

_MAX_PREVIEW_ROWS, _MAX_RECENT_UPLOADS = 5, 50


@routes("GET /upload/recent", role="learn")
def list_uploads(page: PageRequest) -> Response:
    recent = undoing.recent_imports(page.service, page.model_name)
    return page.render("upload_recent.html", uploads=recent[:_MAX_RECENT_UPLOADS])


@routes("POST /upload/preview", role="learn", takes_file=True)
def preview_upload(page: PageRequest) -> Response:
    return preview(page, "upload_preview.html", partial(_dry_run, page), labelled=True)


@routes("POST /upload/learn", role="learn", takes_file=True)
def learn(page: PageRequest) -> Response:
    try:
        learned = _import(page, read(page, labelled=True)).learn()
    except ConflictError as error:
        if error.code != "ids_unrelated":
            raise
        # Another file has taken the ids since the preview, and a new one offers the way on.
        return preview_upload(page)
    return page.render("upload_done.html", learned=learned)


@routes("POST /score/preview", role="classify", takes_file=True)
def preview_score(page: PageRequest) -> Response:
    return preview(page, "score_preview.html", partial(_first_answers, page))


@routes("POST /score/download", role="classify", takes_file=True)
def download(page: PageRequest) -> Response:
    file = read(page)
    write = partial(file_answers.classify_file, page.service, page.model_name, file)
    return page.download(file.written_name, file.written_media_type, write)


def read(page: PageRequest, *, labelled: bool = False) -> InputFile:
    assert page.upload is not None
    usual, label = page.model.settings.format, page.field("label").strip() if labelled else ""
    options = ReadOptions(
        text_columns=_text_columns(page),
        label_column=None if label else page.field("label_column") or None,
        field_columns=page.fields.getlist("field_column"),
        label=label or None,
        format=page.format if page.field("format") not in ("", usual) else None,
        default_format=usual,
        sheet=page.field("sheet") or None,
        encoding=page.field("encoding").strip() or None,
        labelled=labelled,
    )
    return page.upload.read(options, page.service.config)


def preview(
    page: PageRequest, template: str, sample: Callable[[InputFile], Json], labelled: bool = False
) -> Response:
    """Show a sample of the file, or else the error, with the column choices that may mend it."""
    report, found, problem, code, titles = None, None, None, None, []
    texts, label = _text_columns(page), page.field("label_column")
    try:
        file = read(page, labelled=labelled)
        report, titles = replace(file.report, notes=file.plain_notes), file.report.columns
        texts, label = texts or report.text_columns, label or report.label_column or ""
        found = sample(file)
    except (ConflictError, InvalidError, MalformedError, UnsupportedTypeError) as error:
        problem, code = messages.for_error(error), error.code
        titles = error.columns if isinstance(error, ColumnError) else titles
    choices = {"columns": _columns(titles), "texts": texts, "label": label, "labelled": labelled}
    return page.render(
        template, report=report, found=found, problem=problem, code=code, choices=choices
    )


def first_rows(file: InputFile) -> Json:
    return {"rows": list(islice(file.records(), _MAX_PREVIEW_ROWS)), "skipped": file.skipped}


def _text_columns(page: PageRequest) -> list[str]:
    return list(dict.fromkeys(filter(None, page.fields.getlist("text_column"))))


def _columns(titles: list[str]) -> list[tuple[str, str]]:
    """Each column's form value and title. The value is its position if its title is not unique."""
    return [
        (title if titles.count(title) == 1 else str(position), title)
        for position, title in enumerate(titles, 1)
    ]


def _dry_run(page: PageRequest, file: InputFile) -> Json:
    outcome = _import(page, file).dry_run()
    names = [each.label for each in outcome.labels] + [each.label for each in page.labels]
    could_be_marks = all(map(MARK.accepts, names))
    if could_be_marks:
        outcome.labels.sort(key=lambda each: float(each.label))
    return {**first_rows(file), **asdict(outcome), "could_be_marks": could_be_marks}


def _import(page: PageRequest, file: InputFile) -> Import:
    if as_marks := bool(page.field("ordinal")):
        page.caller.require("admin", "Treating labels as marks")
    return Import(
        page.service,
        page.model_name,
        file,
        settings={"ordinal": True} if as_marks else None,
        replace=bool(page.field("replace")),
        key_id=page.caller.key_id,
    )


def _first_answers(page: PageRequest, file: InputFile) -> Json:
    found = first_rows(file)
    tuning.catch_up(page.service, page.model_name)
    answers = [
        classifying.classify(page.service, page.model_name, row.content) for row in found["rows"]
    ]
    return {**found, "answers": answers}
