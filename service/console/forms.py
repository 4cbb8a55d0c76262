"""Reading a posted form, within the size limits and only if it passes the CSRF checks."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from urllib.parse import parse_qsl

from flask import request
from werkzeug.datastructures import MultiDict

from service.console import auth
from service.errors import MalformedError, UnsupportedTypeError
from service.web import bodies, uploads

type Form = MultiDict[str, str]

UNREADABLE = "The form could not be read. Reload the page."
_MAX_FIELDS = 100


@contextmanager
def posted(limit: int, *, with_file: bool = False) -> Iterator[tuple[Form, uploads.Upload | None]]:
    auth.require_same_origin()
    with uploads.receive(request.environ, limit) if with_file else nullcontext() as upload:
        form: Form = _url_encoded(limit) if upload is None else MultiDict(upload.fields)
        auth.require_csrf_token(form.get("csrf", ""))
        yield form, upload


def _url_encoded(limit: int) -> Form:
    """Unlike Flask's `request.form`, this rejects a truncated body and invalid UTF-8."""
    if request.mimetype != "application/x-www-form-urlencoded":
        raise UnsupportedTypeError("This address takes only the console's own forms.")
    body = b"".join(bodies.chunks(request.environ, limit))
    try:
        fields = parse_qsl(body.decode(), True, errors="strict", max_num_fields=_MAX_FIELDS)
    except ValueError:
        raise MalformedError(UNREADABLE) from None
    # Browsers send each line break as CRLF.
    return MultiDict((name, value.replace("\r\n", "\n")) for name, value in fields)
