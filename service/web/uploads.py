"""Uploads and downloads. Each file is kept on disk while its request lasts."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import IO, Any, NamedTuple
from wsgiref.types import WSGIEnvironment

from werkzeug.formparser import FormDataParser
from werkzeug.http import parse_options_header
from werkzeug.utils import send_file
from werkzeug.wrappers import Response

from service.config import MIB, Config
from service.errors import (
    InvalidError,
    MalformedError,
    TooLargeError,
    UnavailableError,
    UnsupportedTypeError,
)
from service.formats import InputFile, ReadOptions, read_file
from service.usecases.core import budget, inputs
from service.web import bodies

_HOW = "Send the file as multipart/form-data in the field `file`, as curl -F file=@data.csv does."
_MAX_PARTS, _MAX_FIELD_BYTES = 50, 500_000
# Even a small upload can unpack to many rows, which are worked on a batch at a time.
_WORKING_BYTES = 48 * MIB


class Upload(NamedTuple):
    path: Path
    name: str
    fields: Mapping[str, list[str]]  # The form's other fields.

    def read(self, options: ReadOptions, config: Config) -> InputFile:
        limited = replace(
            options, max_unpacked_bytes=config.max_unpacked_bytes, max_rows=config.max_upload_rows
        )
        return read_file(self.path, limited, self.name)


@contextmanager
def receive(environ: WSGIEnvironment, limit: int) -> Iterator[Upload]:
    media_type, options = parse_options_header(environ.get("CONTENT_TYPE"))
    if media_type.lower() != "multipart/form-data":
        raise UnsupportedTypeError(_HOW)
    with ExitStack() as files:

        def spool(*_: Any, **__: Any) -> IO[bytes]:
            return files.enter_context(tempfile.NamedTemporaryFile(prefix="bayesd-"))

        parser = FormDataParser(spool, _MAX_FIELD_BYTES, silent=False, max_form_parts=_MAX_PARTS)
        try:
            body = spool()
            body.writelines(bodies.chunks(environ, limit))
            body.seek(0)
            _, form, uploaded = parser.parse(body, "multipart/form-data", None, options)
        except TooLargeError as error:
            error.values["is_file"] = True
            raise
        except ValueError as error:
            raise MalformedError(f"The form data is malformed. {_HOW}") from error
        except OSError as error:
            raise UnavailableError(
                f"The upload cannot be kept: {error.strerror}.", "disk_full"
            ) from error
        if len(uploaded.getlist("file")) != 1:
            raise InvalidError.of("file", f"Exactly one is needed. {_HOW}")
        budget.reserve(_WORKING_BYTES)
        file = uploaded["file"]
        name = inputs.as_source(PureWindowsPath(file.filename or "").name)
        yield Upload(Path(file.stream.name), name, form.to_dict(flat=False))


def download(
    environ: WSGIEnvironment, name: str, media_type: str, write: Callable[[IO[bytes]], object]
) -> Response:
    """Written in full before any is sent, so that a failure gives an error and not half a file."""
    with ExitStack() as unless_sent:
        content = unless_sent.enter_context(tempfile.TemporaryFile())
        write(content)
        unless_sent.pop_all()
    size = content.tell()
    content.seek(0)
    response = send_file(content, environ, media_type, True, name, conditional=False)
    response.content_type, response.content_length = media_type, size
    return response
