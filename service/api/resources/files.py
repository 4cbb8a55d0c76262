"""Learning and classifying whole files."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from marshmallow import fields, validate
from werkzeug.wrappers import Response

from service.api import shapes
from service.api.fields import RequestSchema, Text, about
from service.api.routing import ApiRequest, Routes
from service.api.shapes import integer, many, one, shape, string
from service.errors import InvalidError
from service.formats import InputFile, ReadOptions
from service.usecases.classify.scoring import Options
from service.usecases.core.model_settings import METHODS
from service.usecases.core.service import Json
from service.usecases.files import file_scoring
from service.usecases.files.importing import Import
from service.usecases.train import learning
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
def import_file(request: ApiRequest) -> Json:
    """Learn a CSV, TSV, XLSX, JSON or JSON Lines file. The same file again changes nothing."""
    with _uploaded(request, labelled=True) as file:
        checked = Import(request.service, request.model, file, request.query.get("source"))
        return checked.dry_run() if request.query.get("dry_run") else checked.learn()


@routes(
    "POST /classify/file",
    role="classify",
    query=ClassifyFileQuery,
    replies={200: _WRITTEN_TYPES},
    takes_file=True,
)
def classify_file(request: ApiRequest) -> Response:
    """Get a file back in its own format, with a label and a probability added to each row."""
    options = Options(
        **{name: request.query[name] for name in Options.__slots__ if name in request.query}
    )
    with _uploaded(request, labelled=False) as file:
        write = partial(
            file_scoring.classify_file, request.service, request.model, file, options=options
        )
        return uploads.download(request.environ, file.written_name, file.written_media_type, write)


@contextmanager
def _uploaded(request: ApiRequest, *, labelled: bool) -> Iterator[InputFile]:
    config, query = request.service.config, request.query
    options = ReadOptions(
        text_columns=query.get("text_column", ()),
        **{name: query.get(name) for name in ("label_column", "id_column", "sheet", "encoding")},
        labelled=labelled,
    )
    with uploads.receive(request.environ, config.max_body_bytes) as upload:
        for name in upload.fields:
            raise InvalidError.of(name[:200], "Options go in the query string, not in the form.")
        yield upload.read(options, config)
