"""Logs: a JSON object a line on standard error, and never a user's text, a key or a password."""

import logging
import sys
import traceback
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import orjson

_MAX_CAUSES = 10

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def line(level: str, message: str, **details: Any) -> bytes:
    entry = {"time": datetime.now(UTC), "level": level, "message": message, **details}
    return orjson.dumps(entry, option=orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        details: dict[str, Any] = {"logger": record.name, "process": record.process}
        if (current := request_id.get()) is not None:
            details["request_id"] = current
        if record.exc_info and (error := record.exc_info[1]):
            details |= _describe(error)
            if causes := [_describe(cause) for cause in islice(_causes(error), _MAX_CAUSES)]:
                details["causes"] = causes
        message = record.getMessage().encode(errors="replace").decode()
        return line(record.levelname.lower(), message, **details).decode().rstrip("\n")


def _describe(error: BaseException) -> dict[str, Any]:
    """Leaves out the exception's message, which may quote what a user sent."""
    frames = traceback.extract_tb(error.__traceback__)
    codes = {name: getattr(error, name, None) for name in ("sqlstate", "sqlite_errorname", "errno")}
    return {
        "exception": type(error).__qualname__,
        **{name: code for name, code in codes.items() if code},
        "traceback": [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames],
    }


def _causes(error: BaseException) -> Iterator[BaseException]:
    while cause := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
        yield (error := cause)


def send_to_standard_error() -> None:
    """For our own loggers. Does nothing the second time."""
    logger = logging.getLogger("service")
    if not logger.handlers:
        handler = logging.StreamHandler(sys.stderr)
        handler.setFormatter(JsonFormatter())
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        logger.propagate = False
