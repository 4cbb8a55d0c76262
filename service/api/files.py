"""Learning and classifying whole files."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from marshmallow import fields, validate
from werkzeug.wrappers import Response

from service.api import shapes
from service.api.fields import RequestSchema, Text, about
from service.api.routing import Call, Routes
from service.api.shapes import integer, many, one, shape, string
from service.errors import InvalidError
from service.formats import InputFile, ReadOptions
from service.usecases import file_scoring, learning
from service.usecases.importing import Import
from service.usecases.model_settings import METHODS
from service.usecases.scoring import Options
from service.usecases.service import Json
from service.web import uploads

routes = Routes("Files", per_model=True)

_WRITTEN_TYPES = [
    "text/csv",
    "text/tab-separated-values",
    "application/json",
    "application/jsonl",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
]
_SHARE = validate.Range(0, 1)


class FileQuery(RequestSchema):
    text_column = fields.List(
        Text(), metadata=about("A name or position. Repeat it to join columns.")
    )
    label_column = Text()
    id_column = Text()
    sheet = Text()
    encoding = Text(metadata=about("Such as `windows-1252`. Detected unless given."))


class ImportQuery(FileQuery):
    source = Text(metadata=about("The documents' source. The file's name unless given."))
    dry_run = fields.Boolean(metadata=about("Only say what would be learned."))


class ClassifyFileQuery(FileQuery):
    method = Text(validate=validate.OneOf(METHODS))
    min_probability = fields.Float(validate=_SHARE)
    min_coverage = fields.Float(validate=_SHARE)


_HowRead = shape(
    "HowRead",
    format=string(),
    encoding=string(null=True),
    delimiter=string(null=True),
    sheet=string(null=True),
    header_row=integer(null=True),
    title_lines=many(string()),
    columns=many(string()),
    text_columns=many(string()),
    label_column=string(null=True),
    id_column=string(null=True),
    ignored_columns=many(string()),
    rows=integer("Skipped ones included."),
    skipped_rows=integer(),
    notes=many(string()),
)
Imported = shape(
    "Imported",
    **{status: integer() for status in learning.STATUSES},
    skipped=many(shape("SkippedRow", row=integer(), reason=string())),
    labels=many(shape("ImportedLabel", label=string(), documents=integer())),
    source=string(),
    file=one(_HowRead),
    version=integer(shapes.VERSION),
)


@routes(
    "POST /documents/import",
    role="learn",
    query=ImportQuery,
    replies={200: Imported},
    takes_file=True,
)
def import_file(call: Call) -> Json:
    """Learn a CSV, TSV, XLSX, JSON or JSON Lines file. The same file again changes nothing."""
    with _uploaded(call, labelled=True) as file:
        checked = Import(call.service, call.model, file, call.query.get("source"))
        return checked.dry_run() if call.query.get("dry_run") else checked.learn()


@routes(
    "POST /classify/file",
    role="classify",
    query=ClassifyFileQuery,
    replies={200: _WRITTEN_TYPES},
    takes_file=True,
)
def classify_file(call: Call) -> Response:
    """Get a file back in its own format, with a label and a probability added to each row."""
    options = Options(
        **{name: call.query[name] for name in Options.__slots__ if name in call.query}
    )
    with _uploaded(call, labelled=False) as file:
        write = partial(file_scoring.classify_file, call.service, call.model, file, options=options)
        return uploads.download(call.environ, file.written_name, file.written_media_type, write)


@contextmanager
def _uploaded(call: Call, *, labelled: bool) -> Iterator[InputFile]:
    limits, query = call.service.settings, call.query
    options = ReadOptions(
        text_columns=query.get("text_column", ()),
        **{name: query.get(name) for name in ("label_column", "id_column", "sheet", "encoding")},
        labelled=labelled,
    )
    with uploads.receive(call.environ, limits.max_body_bytes) as upload:
        for name in upload.fields:
            raise InvalidError.of(name[:200], "Options go in the query string, not in the form.")
        yield upload.read(options, limits)
