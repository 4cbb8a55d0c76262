"""Reading a posted form within the service's limits, and only if it is from our own page."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import parse_qsl

from flask import request
from werkzeug.datastructures import MultiDict

from service.console import csrf
from service.errors import MalformedError, UnsupportedTypeError
from service.web import bodies, uploads
from service.web.uploads import Upload

Form = MultiDict[str, str]

_MAX_FIELDS = 100


@contextmanager
def posted(limit: int, *, with_file: bool = False) -> Iterator[tuple[Form, Upload | None]]:
    csrf.require_same_origin()
    with _received(limit, with_file) as (form, upload):
        csrf.require_token(form.get("csrf", ""))
        yield form, upload


@contextmanager
def _received(limit: int, with_file: bool) -> Iterator[tuple[Form, Upload | None]]:
    if with_file:
        with uploads.receive(request.environ, limit) as upload:
            yield MultiDict(upload.fields), upload
    else:
        yield _url_encoded(limit), None


def _url_encoded(limit: int) -> Form:
    if request.mimetype != "application/x-www-form-urlencoded":
        raise UnsupportedTypeError("This address takes only the console's own forms.")
    body = b"".join(bodies.chunks(request.environ, limit))
    try:
        fields = parse_qsl(body.decode(), True, errors="strict", max_num_fields=_MAX_FIELDS)
    except ValueError:
        raise MalformedError("The form could not be read. Reload the page.") from None
    # Browsers send each line break as two characters.
    return MultiDict((name, value.replace("\r\n", "\n")) for name, value in fields)
