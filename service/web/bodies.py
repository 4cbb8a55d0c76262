"""Reading a request's body within its limit. gunicorn would truncate it without an error."""

from collections.abc import Iterator
from typing import Any
from wsgiref.types import WSGIEnvironment

import orjson

from service.errors import MalformedError, TooLargeError, TooSlowError, UnsupportedTypeError
from service.store.engine import write_queue

_CHUNK_BYTES = 1 << 20
# A tiny JSON value takes thirty times its size once parsed, so the number of values is limited too.
# A full batch has about 50,000 values, well under the number that is always allowed.
_VALUES_ALWAYS_ALLOWED, _BYTES_PER_VALUE = 1 << 20, 32


def chunks(environ: WSGIEnvironment, limit: int) -> Iterator[bytes]:
    length = environ.get("CONTENT_LENGTH")
    declared = int(length) if length and length.isdecimal() and len(length) < 20 else None
    if declared is not None and declared > limit:
        raise _too_large(limit)
    if declared is None and not environ.get("wsgi.input_terminated"):
        return
    left = limit + 1 if declared is None else declared
    while left:
        try:
            chunk = environ["wsgi.input"].read(min(left, _CHUNK_BYTES))
        except TooSlowError:
            raise
        except Exception as error:  # Each WSGI server raises its own type for a broken body.
            raise MalformedError(
                "The body broke off or was badly chunked. Send it again."
            ) from error
        if not chunk:
            break
        left -= len(chunk)
        yield chunk
    if declared is None and not left:
        raise _too_large(limit)
    if declared is not None and left:
        raise MalformedError("The body is shorter than its Content-Length. Send it again.")


def json_object(environ: WSGIEnvironment, limit: int) -> dict[str, Any]:
    media_type = environ.get("CONTENT_TYPE", "")
    if media_type != "application/json" and not _is_json(media_type):
        raise UnsupportedTypeError("Send JSON, with the header Content-Type: application/json.")
    body = b"".join(chunks(environ, limit))
    write_queue.request_bytes.set(len(body))
    if len(body) > _VALUES_ALWAYS_ALLOWED:
        _limit_values(body, max(limit // _BYTES_PER_VALUE, _VALUES_ALWAYS_ALLOWED))
    try:
        parsed = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        reason = f"is not valid JSON in UTF-8: {error}" if body else "is empty"
        raise MalformedError(f"The body {reason}. Send a JSON object.") from None
    if not isinstance(parsed, dict):
        raise MalformedError("The body must be a JSON object, in braces.")
    return parsed


def _limit_values(body: bytes, limit: int) -> None:
    """Counts separators without parsing. If they are too many, those in strings are left out."""
    if _separators(body) > limit:
        unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
        too_many_strings = unescaped.count(b'"') > 2 * limit
        if too_many_strings or _separators(b"".join(unescaped.split(b'"')[::2])) > limit:
            raise TooLargeError(f"The body holds over {limit:,} JSON values. Send less at a time.")


def _separators(json: bytes) -> int:
    return len(json) - len(json.translate(None, b",[{"))


def _is_json(media_type: str) -> bool:
    essence = media_type.partition(";")[0].strip().lower()
    return essence == "application/json" or (
        essence.startswith("application/") and essence.endswith("+json")
    )


def _too_large(limit: int) -> TooLargeError:
    return TooLargeError(f"The body is larger than {limit:,} bytes. Send less at a time.")
