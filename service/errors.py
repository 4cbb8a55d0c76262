"""The refusals a caller can meet. Each message says what was wrong and what to do."""

from collections.abc import Mapping
from typing import ClassVar


class BayesdError(Exception):
    """A refusal whose message is fit to show to the caller."""

    status: ClassVar[int]

    def __init__(self, detail: str, fields: Mapping[str, list[str]] | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.fields = dict(fields or {})

    @classmethod
    def of(cls, field: str, reason: str) -> "BayesdError":
        """The refusal of one field."""
        return cls(f"{field}: {reason}", {field: [reason]})


class MalformedError(BayesdError):
    status = 400


class UnauthenticatedError(BayesdError):
    status = 401


class ForbiddenError(BayesdError):
    status = 403


class NotFoundError(BayesdError):
    status = 404


class ConflictError(BayesdError):
    status = 409


class TooLargeError(BayesdError):
    status = 413


class UnsupportedTypeError(BayesdError):
    status = 415


class InvalidError(BayesdError):
    status = 422


class UnavailableError(BayesdError):
    """The database is busy, full or away. The same request may succeed later."""

    status = 503
