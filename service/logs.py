"""Logs: a JSON object a line on standard error, and never a user's text, a key or a password."""

import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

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
            # Not the exception's message, which may quote what a user sent.
            details["exception"] = type(error).__qualname__
            details["traceback"] = [
                f"{frame.filename}:{frame.lineno} in {frame.name}"
                for frame in traceback.extract_tb(error.__traceback__)
            ]
        message = record.getMessage().encode(errors="replace").decode()
        return line(record.levelname.lower(), message, **details).decode().rstrip("\n")


def send_to_standard_error() -> None:
    """For our own loggers. Does nothing the second time."""
    logger = logging.getLogger("service")
    if not logger.handlers:
        handler = logging.StreamHandler(sys.stderr)
        handler.setFormatter(JsonFormatter())
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        logger.propagate = False
