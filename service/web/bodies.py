"""Reading a request's body within its limit. gunicorn would truncate it without an error."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from wsgiref.types import WSGIEnvironment

import orjson
import regex

from service.errors import MalformedError, TooLargeError, UnsupportedTypeError
from service.usecases.core import budget

# Stands in `wsgi.input` for a body that the server will receive only if it is asked for.
NOT_RECEIVED = object()

_CHUNK_BYTES = 1 << 20
# How much memory a request takes for each byte of its body.
_MEMORY_PER_BYTE = 16
# A tiny JSON value takes thirty times its size once parsed, so the number of values is limited too.
# A full batch has about 50,000 values, well under the number that is always allowed.
_VALUES_ALWAYS_ALLOWED, _BYTES_PER_VALUE = 1 << 20, 32
# Skips escaped backslashes and whole pairs, and matches what is left of the surrogates' escapes.
_LONE_SURROGATE = regex.compile(
    rb"(?i)(?:\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)(*SKIP)(*FAIL)|\\ud[89a-f][0-9a-f]{2}"
)


class BodyNeeded(BaseException):
    """Asks the server to receive the body, and then to make the same request again."""

    def __init__(self, limit: int) -> None:
        self.limit = limit


def chunks(environ: WSGIEnvironment, limit: int) -> Iterator[bytes]:
    """The body, unpacked if it is gzipped. Waits first until there is memory to work on it."""
    encoding = environ.get("HTTP_CONTENT_ENCODING", "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise UnsupportedTypeError("Send the body as it is, or with Content-Encoding: gzip.")
    length = environ.get("CONTENT_LENGTH")
    declared = int(length) if length and length.isdecimal() and len(length) < 20 else None
    if declared is not None and declared > limit:
        raise _too_large(limit, declared)
    if environ["wsgi.input"] is NOT_RECEIVED:
        raise BodyNeeded(limit)
    budget.reserve((limit if declared is None else declared) * _MEMORY_PER_BYTE)
    received = _read(environ, declared, limit)
    return _gunzipped(received, limit) if encoding == "gzip" else received


def json_object(environ: WSGIEnvironment, limit: int) -> dict[str, Any]:
    if not is_json(environ):
        raise UnsupportedTypeError("Send JSON, with the header Content-Type: application/json.")
    body = b"".join(chunks(environ, limit))
    if len(body) > _VALUES_ALWAYS_ALLOWED:
        _limit_values(body, max(limit // _BYTES_PER_VALUE, _VALUES_ALWAYS_ALLOWED))
    try:
        parsed = orjson.loads(body)
    except orjson.JSONDecodeError:
        parsed = _parse_leniently(body)
    if not isinstance(parsed, dict):
        raise MalformedError("The body must be a JSON object, in braces.")
    return parsed


def _parse_leniently(body: bytes) -> Any:
    """Half an emoji, as left by cutting a string in JavaScript, is read as U+FFFD."""
    if body.startswith(b"\x1f\x8b"):
        raise MalformedError("The body is gzipped. Send it with Content-Encoding: gzip.")
    try:
        return orjson.loads(_LONE_SURROGATE.sub(rb"\\ufffd", body).decode())
    except UnicodeDecodeError as error:
        reason = f"is not UTF-8 at byte {error.start:,}"
    except orjson.JSONDecodeError as error:
        reason = f"is not valid JSON: {error}" if body else "is empty"
    raise MalformedError(f"The body {reason}. Send a JSON object.")


def _read(environ: WSGIEnvironment, declared: int | None, limit: int) -> Iterator[bytes]:
    if declared is None and not environ.get("wsgi.input_terminated"):
        return
    left = limit + 1 if declared is None else declared
    while left:
        try:
            chunk = environ["wsgi.input"].read(min(left, _CHUNK_BYTES))
        except Exception as error:  # Each WSGI server raises its own type for a broken body.
            reason = "The body broke off or was badly chunked. Send it again."
            raise MalformedError(reason) from error
        if not chunk:
            break
        left -= len(chunk)
        yield chunk
    if declared is None and not left:
        raise _too_large(limit)
    if declared is not None and left:
        raise MalformedError("The body is shorter than its Content-Length. Send it again.")


def _gunzipped(packed: Iterator[bytes], limit: int) -> Iterator[bytes]:
    unpacker, left = zlib.decompressobj(16 + zlib.MAX_WBITS), limit
    with suppress(zlib.error):
        for chunk in packed:
            while unpacked := unpacker.decompress(chunk, _CHUNK_BYTES):
                if (left := left - len(unpacked)) < 0:
                    raise _too_large(limit)
                budget.reserve(len(unpacked) * _MEMORY_PER_BYTE)
                yield unpacked
                chunk = unpacker.unconsumed_tail
    if not unpacker.eof or unpacker.unused_data:
        raise MalformedError("The body is not one whole gzip stream. Send it again.")


def _limit_values(body: bytes, limit: int) -> None:
    """Counts separators without parsing. If they are too many, those in strings are left out."""
    if _separators(body) > limit:
        unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
        too_many_strings = unescaped.count(b'"') > 2 * limit
        if too_many_strings or _separators(b"".join(unescaped.split(b'"')[::2])) > limit:
            raise TooLargeError(f"The body holds over {limit:,} JSON values. Send less at a time.")


def _separators(json: bytes) -> int:
    return len(json) - len(json.translate(None, b",[{"))


def is_json(environ: WSGIEnvironment) -> bool:
    media_type: str = environ.get("CONTENT_TYPE", "")
    if media_type == "application/json":
        return True
    essence = media_type.partition(";")[0].strip().lower()
    return essence == "application/json" or (
        essence.startswith("application/") and essence.endswith("+json")
    )


def _too_large(limit: int, size: int | None = None) -> TooLargeError:
    reason = f"The body is larger than {limit:,} bytes. Send less at a time."
    return TooLargeError(reason, body_limit=limit, body_size=size)
