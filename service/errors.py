"""The errors that a caller can meet. Each has a stable code, and says what to do about it."""

from typing import ClassVar, Literal, Self

# Programs depend on these, so a code is never renamed. docs/api.md lists them.
ErrorCode = Literal[
    "malformed_request",
    "request_too_slow",
    "key_required",
    "key_invalid",
    "key_expired",
    "local_only",
    "role_too_low",
    "model_not_allowed",
    "form_expired",
    "route_not_found",
    "model_not_found",
    "document_not_found",
    "label_not_found",
    "review_item_not_found",
    "import_not_found",
    "key_not_found",
    "file_not_found",
    "method_not_allowed",
    "id_taken",
    "ids_unrelated",
    "label_changed",
    "label_exists",
    "model_exists",
    "base_in_use",
    "model_untrained",
    "file_exists",
    "schema_too_new",
    "too_large",
    "too_many_rows",
    "unsupported_type",
    "invalid",
    "no_words",
    "label_not_allowed",
    "label_not_numeric",
    "labels_not_numeric",
    "too_many_labels",
    "one_label_only",
    "labels_needed",
    "model_not_empty",
    "file_invalid",
    "column_unclear",
    "label_needed",
    "sheet_unclear",
    "encoding_unclear",
    "internal_error",
    "busy",
    "disk_full",
    "database_unavailable",
    "schema_outdated",
    "encoder_unavailable",
]


class BayesdError(Exception):
    """An error whose message may be shown to the caller.

    `reason` says what was wrong. `advice` says what to do in terms of the API or the commands,
    and `values` are the facts in the reason, so that the console can word both in its own way.
    """

    status: ClassVar[int]
    default_code: ClassVar[ErrorCode]

    def __init__(
        self, reason: str, code: ErrorCode | None = None, *, advice: str = "", **values: object
    ) -> None:
        super().__init__(reason)
        self.reason, self.advice, self.values = reason, advice, values
        self.code = code or self.default_code
        # Where the error is, from the outside in, such as a file and then a field.
        self.location: list[str] = []
        self.fields: dict[str, list[str]] = {}

    @classmethod
    def of(cls, field: str, reason: str, code: ErrorCode | None = None, **values: str) -> Self:
        """An error in one field."""
        error = cls(reason, code, **values)
        error.fields = {field: [error.detail]}
        return error.within(field)

    def within(self, place: str) -> Self:
        self.location.insert(0, place)
        return self

    def with_columns_taken(self, taken: str, advice: str) -> Self:
        """For a fault in a file's rows, whose cause may be that the wrong columns were taken."""
        self.values["taken"], self.advice = taken, f"{taken} {advice}"
        return self

    def after_part(self, what_was_done: str) -> Self:
        """For a job of several commits, where this error stopped one but not those before it."""
        self.reason = self.reason.replace(", so nothing was changed", "")
        self.advice = f"{self.advice} {what_was_done}".lstrip()
        return self

    @property
    def detail(self) -> str:
        return ": ".join([*self.location, f"{self.reason} {self.advice}".rstrip()])

    def __str__(self) -> str:
        return self.detail


class MalformedError(BayesdError):
    status, default_code = 400, "malformed_request"


class UnauthenticatedError(BayesdError):
    status, default_code = 401, "key_required"


class ForbiddenError(BayesdError):
    status, default_code = 403, "role_too_low"


class NotFoundError(BayesdError):
    status, default_code = 404, "route_not_found"


class TooSlowError(BayesdError):
    status, default_code = 408, "request_too_slow"


class ConflictError(BayesdError):
    status, default_code = 409, "id_taken"


class TooLargeError(BayesdError):
    status, default_code = 413, "too_large"


class UnsupportedTypeError(BayesdError):
    status, default_code = 415, "unsupported_type"


class InvalidError(BayesdError):
    status, default_code = 422, "invalid"


class UnavailableError(BayesdError):
    """The database is busy, full or unreachable. The same request may succeed later."""

    status, default_code = 503, "busy"


class EncoderUnavailableError(BayesdError):
    status, default_code = 503, "encoder_unavailable"


class WouldBlock(BaseException):
    """Not an error: code that was told not to block cannot go on, and has changed nothing."""

    def __init__(self, on_mirror: bool = False, is_light: bool = False) -> None:
        """With `is_light`, it needs a thread, but no share of the memory for heavy work."""
        self.on_mirror, self.is_light = on_mirror, is_light
