"""The Upload examples and Score a file pages, and the file preview that Review also uses.

The browser sends the file again for each step, so the server keeps nothing between them.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import IO

from flask import request
from msgspec.structs import asdict
from werkzeug.wrappers import Response

from service import clock
from service.console import auth, messages, outcomes, wording
from service.console.pages import PER_MODEL, PageRequest, Routes
from service.decision.rules import MARK
from service.errors import (
    ConflictError,
    InvalidError,
    MalformedError,
    TooLargeError,
    UnsupportedTypeError,
)
from service.formats import (
    USE_BLANK_IS_NONE,
    USE_MULTI_LABEL,
    HowRead,
    InputFile,
    Outline,
    ReadOptions,
    SkippedRow,
)
from service.usecases.classify import classifying
from service.usecases.core import Json
from service.usecases.files import file_answers
from service.usecases.files.importing import Import
from service.usecases.quality import tuning
from service.usecases.train import labels, undoing

routes = Routes(PER_MODEL)
routes.add_template("/upload", "upload.html", role="learn")
routes.add_template("/score", "score.html", role="classify")

_MAX_PREVIEW_ROWS, _MAX_RECENT_UPLOADS = 5, 50
_NO_COLUMN = "(none)"  # The form value, since a blank means that the column is to be guessed.
# The box that a preview offers, where the reader advises the option behind it.
_OFFERS = {"multi_label": USE_MULTI_LABEL, "blank_is_none": USE_BLANK_IS_NONE}
_SCORED_COOKIE, _SCORED_SECONDS = "bayesd_scored", 600
_SETTINGS_BY_UPLOAD = {
    "ordinal": "Treating labels as marks",
    "multi_label": "Allowing several labels for a text",
}
_FILE_ERRORS = ConflictError, InvalidError, MalformedError, TooLargeError, UnsupportedTypeError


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
        file = read(page, labelled=True)
        if _would_relabel_more_than_shown(page, file):
            return preview_upload(page)
        learned = (upload := _import(page, file)).learn()
    except ConflictError as error:
        if error.code != "ids_unrelated":
            raise
        # Another file has taken the ids since the preview, and a new one offers the way on.
        return preview_upload(page)
    learned.skipped = _in_plain_words(learned.skipped)
    # An export brings its documents' own sources, and then no one search finds them all.
    source = next(iter(upload.sources)) if len(upload.sources) == 1 else None
    return page.render("upload_done.html", learned=learned, source=source)


@routes("GET /upload/progress", role="learn")
def progress(page: PageRequest) -> Response:
    """Read from the database, because another worker may be doing the learning."""
    after, sent = page.number("after") or 0, (page.field("file"), page.caller.key_id)
    started = [
        each
        for each in undoing.recent_imports(page.service, page.model_name)
        if int(each.id) > after and (each.file, each.key) == sent
    ]
    done = started[0].created + started[0].updated + started[0].unchanged if started else 0
    return page.render("upload_progress.html", done=done, total=page.number("total") or done)


@routes("POST /score/preview", role="classify", takes_file=True)
def preview_score(page: PageRequest) -> Response:
    return preview(page, "score_preview.html", partial(_first_answers, page))


@routes("POST /score/download", role="classify", takes_file=True)
def download(page: PageRequest) -> Response:
    file = read(page)

    def write(output: IO[bytes]) -> None:
        scored = file_answers.classify_file(
            page.service, page.model_name, file, output, reasons=wording.ABSTENTIONS
        )
        # The reply is the file itself, so what to say about it travels as a flash message.
        auth.set_cookie(_SCORED_COOKIE, outcomes.of_scoring(scored), _SCORED_SECONDS)

    return page.download(file.written_name, file.written_media_type, write)


@routes("GET /score/summary", role="classify")
def summarise_score(page: PageRequest) -> Response:
    auth.set_cookie(_SCORED_COOKIE, "", max_age=0)
    return page.render("score_summary.html", summary=request.cookies.get(_SCORED_COOKIE))


def read(page: PageRequest, *, labelled: bool = False) -> InputFile:
    assert page.upload is not None
    usual, label = page.model.settings.format, page.field("label").strip() if labelled else ""
    id_column, multi_label = page.field("id_column"), _is_multi_label(page)
    options = ReadOptions(
        text_columns=_text_columns(page),
        label_column=None if label else _label_column(page) or None,
        id_column=None if id_column in ("", _NO_COLUMN) else id_column,
        use_ids=id_column != _NO_COLUMN,
        field_columns=page.fields.getlist("field_column"),
        label=label or None,
        format=page.format if page.field("format") not in ("", usual) else None,
        default_format=usual,
        multi_label=multi_label,
        known_labels=labels.to_split_into(page.service, page.model_name),
        blank_is_none=multi_label and bool(page.field("blank_is_none")),
        sheet=page.field("sheet") or None,
        encoding=page.field("encoding").strip() or None,
        labelled=labelled,
    )
    return page.upload.read(options, page.service.config)


def preview(
    page: PageRequest, template: str, sample: Callable[[InputFile], Json], labelled: bool = False
) -> Response:
    """Show a sample of the file, or else the error, with the column choices that may mend it."""
    report, found, problem, code, outline = None, None, None, None, Outline()
    advice = ""
    try:
        file = read(page, labelled=labelled)
        report, outline = replace(file.report, notes=file.plain_notes), file.outline
        advice = " ".join(file.report.notes)
        found = sample(file)
    except _FILE_ERRORS as error:
        problem, code = messages.for_error(error), error.code
        advice += error.advice
        outline = known if isinstance(known := error.values.get("outline"), Outline) else outline
    choices = {
        **outline._asdict(),
        **_chosen(page, report),
        "columns": _columns(outline.columns),
        "sheets": [(sheet, sheet) for sheet in outline.sheets],
        "no_column": _NO_COLUMN,
        "labelled": labelled,
        "multi_label": _is_multi_label(page),
        "offers": [name for name, said in _OFFERS.items() if said in advice or page.field(name)],
    }
    return page.render(
        template, report=report, found=found, problem=problem, code=code, choices=choices
    )


def first_rows(file: InputFile) -> Json:
    return {"rows": list(islice(file.records(), _MAX_PREVIEW_ROWS)), "skipped": file.skipped}


def _chosen(page: PageRequest, report: HowRead | None) -> Json:
    """The columns that the person chose, or else those that were guessed."""
    texts, label, id_ = _text_columns(page), _label_column(page), page.field("id_column")
    if report:
        texts, label = texts or report.text_columns, label or report.label_column or ""
        id_ = id_ or report.id_column or _NO_COLUMN
    return {"texts": texts, "label": label, "id": id_}


def _is_multi_label(page: PageRequest) -> bool:
    """Whether the model is, or this upload makes it so."""
    return page.model.settings.multi_label or bool(page.field("multi_label"))


def _label_column(page: PageRequest) -> str:
    return page.field("label_columns").strip() or page.field("label_column")


def _text_columns(page: PageRequest) -> list[str]:
    return list(dict.fromkeys(filter(None, page.fields.getlist("text_column"))))


def _columns(titles: Sequence[str]) -> list[tuple[str, str]]:
    """Each column's form value and title. The value is its position if its title is not unique."""
    return [
        (title if [*titles, _NO_COLUMN].count(title) == 1 else str(position), title)
        for position, title in enumerate(titles, 1)
    ]


def _dry_run(page: PageRequest, file: InputFile) -> Json:
    now, outcome = clock.now(), (upload := _import(page, file)).dry_run()
    outcome.skipped = _in_plain_words(outcome.skipped)
    names = [each.label for each in outcome.labels] + [each.label for each in page.labels]
    could_be_marks = not _is_multi_label(page) and all(map(MARK.accepts, names))
    if could_be_marks:
        outcome.labels.sort(key=lambda each: float(each.label))
    return {
        **first_rows(file),
        **asdict(outcome),
        "could_be_marks": could_be_marks,
        "could_be_lists": any(mark in name for name in names for mark in ",;|"),
        "relabellings": upload.relabellings.most_common(),
        "progress_url": page.url(
            "files_progress", file=file.name, after=now, total=upload.documents
        ),
    }


def _would_relabel_more_than_shown(page: PageRequest, file: InputFile) -> bool:
    """Someone else may have labelled the same documents since the preview."""
    if page.number("version") in (None, page.model.version):
        return False
    return _import(page, file).dry_run().relabelled > (page.number("relabelled") or 0)


def _in_plain_words(skipped: list[SkippedRow]) -> list[SkippedRow]:
    return [replace(each, reason=wording.plain(each.reason)) for each in skipped]


def _import(page: PageRequest, file: InputFile) -> Import:
    settings = {name: True for name in _SETTINGS_BY_UPLOAD if page.field(name)}
    for name in settings:
        page.caller.require("admin", _SETTINGS_BY_UPLOAD[name])
    return Import(
        page.service,
        page.model_name,
        file,
        settings=settings,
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
