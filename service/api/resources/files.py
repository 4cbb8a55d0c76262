"""Learning and classifying whole files."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from marshmallow import fields, validate
from werkzeug.wrappers import Response

from service.api.fields import SHARE, Format, RequestSchema, Text, about
from service.api.routing import ApiRequest, Routes
from service.errors import InvalidError
from service.formats import InputFile, ReadOptions
from service.formats.writers import MEDIA_TYPES
from service.model_settings import METHODS
from service.usecases.classify.scorer import Options
from service.usecases.files import file_answers
from service.usecases.files.importing import Import, Imported
from service.usecases.train import labels
from service.web import uploads

routes = Routes("Files", per_model=True, takes_file=True)

_SINGLE_OPTIONS = (
    "label_column",
    "id_column",
    "use_ids",
    "label",
    "blank_is_none",
    "format",
    "sheet",
    "encoding",
)


class FileQuery(RequestSchema):
    text_column = fields.List(
        Text(), metadata=about("A name or position. Repeat it to join columns.")
    )
    label_column = Text(metadata=about("For a multi-label model also several: `a,b` or `a..z`."))
    id_column = Text()
    use_ids = fields.Boolean(metadata=about("If false, rows are known by their texts, not by ids."))
    field_column = fields.List(Text(), metadata=about("A column to count as a field. Repeatable."))
    format = Format()
    sheet = Text()
    encoding = Text(metadata=about("Such as `windows-1252`. Detected unless given."))


class ImportQuery(FileQuery):
    label = Text(metadata=about("One label for the whole file, such as an mbox."))
    blank_is_none = fields.Boolean(
        metadata=about("For a multi-label model: a blank label means that none applies.")
    )
    source = Text(metadata=about("The documents' source. The file's name unless given."))
    dry_run = fields.Boolean(metadata=about("Only say what would be learned."))
    replace = fields.Boolean(metadata=about("Go on even if its ids belong to unrelated texts."))


class ClassifyFileQuery(FileQuery):
    method = Text(validate=validate.OneOf(METHODS))
    min_probability = fields.Float(validate=SHARE)
    min_coverage = fields.Float(validate=SHARE)


@routes("POST /documents/import", role="learn", query=ImportQuery)
def import_file(request: ApiRequest) -> Imported:
    """Learn a workbook, or a CSV, JSON or Parquet file. The same file again changes nothing."""
    with _uploaded(request, labelled=True) as file:
        given = {name: request.query[name] for name in request.query.keys() & {"source", "replace"}}
        checked = Import(
            request.service, request.model_name, file, **given, key_id=request.caller.key_id
        )
        return checked.dry_run() if request.query.get("dry_run") else checked.learn()


@routes(
    "POST /classify/file",
    role="classify",
    query=ClassifyFileQuery,
    media_types=[*MEDIA_TYPES.values()],
)
def classify_file(request: ApiRequest) -> Response:
    """Get a file back, with a label and a probability added to each row."""
    service, model_name, options = request.service, request.model_name, Options.of(request.query)
    with _uploaded(request, labelled=False) as file:
        write = partial(file_answers.classify_file, service, model_name, file, options=options)
        return uploads.download(request.environ, file.written_name, file.written_media_type, write)


@contextmanager
def _uploaded(request: ApiRequest, *, labelled: bool) -> Iterator[InputFile]:
    config, query = request.service.config, request.query
    options = ReadOptions(
        text_columns=query.get("text_column", ()),
        field_columns=query.get("field_column", ()),
        **{name: query[name] for name in _SINGLE_OPTIONS if name in query},
        labelled=labelled,
    ).for_model(request.settings, labels.to_split_into(request.service, request.model_name))
    with uploads.receive(request.environ, config.max_body_bytes) as upload:
        for name in upload.fields:
            raise InvalidError.of(name[:200], "Options go in the query string, not in the form.")
        yield upload.read(options, config)
