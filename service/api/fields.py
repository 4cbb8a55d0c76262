"""Strict marshmallow fields, and loading a body or a query string with a schema."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from typing import Any
from urllib.parse import parse_qs

from marshmallow import EXCLUDE, Schema, ValidationError, fields, missing, validate

from service import clock
from service.bayes.one_vs_rest.base import MAX_LABELS_PER_TEXT
from service.bayes.text.content import FORMATS
from service.config import Config
from service.errors import InvalidError, MalformedError
from service.usecases.core import Json, inputs

SHARE = validate.Range(0, 1)

_MAX_ERRORS, _MAX_ERRORS_IN_DETAIL = 50, 3
_MAX_FIELDS = 100
_NO_LABEL = "Missing data for required field. A multi-label model takes `labels` instead."
_MAX_EXACT_FLOAT = 2**53
_JSON_LIST = re.compile(r'\[\s*["\]]')


def about(description: str, **more: Any) -> dict[str, Any]:
    """Metadata for the OpenAPI document."""
    return {"description": description, **more}


class Text(fields.String):
    default_error_messages = {"invalid": "Must be a string."}  # noqa: RUF012


class LabelName(fields.Field[str]):
    """A JSON number or boolean is taken as its text, so `1`, `1.0` and `"1"` are one label."""

    def __init__(self, description: str = "A label.", **options: Any) -> None:
        types = ["string", "number", "boolean"]
        super().__init__(metadata=about(description, type=types), **options)

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> str:
        if isinstance(value, str):
            return value
        if isinstance(value, float) and abs(value) >= _MAX_EXACT_FLOAT:
            raise ValidationError("Too large a number to be exact. Send it as a string.")
        if isinstance(value, float) and value.is_integer():
            return str(int(value))
        if isinstance(value, int | float):
            return str(value).lower()
        raise ValidationError("Must be a string, a number or a boolean.")


class LabelNames(fields.List[str]):
    def __init__(self, description: str, **options: Any) -> None:
        super().__init__(LabelName(), metadata=about(description), **options)

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> Any:
        if not isinstance(value, list):
            raise ValidationError('Must be a list, such as ["billing", "urgent"], or [] for none.')
        # The use case refuses a list of this length, so a longer one need not be validated.
        return super()._deserialize(value[: MAX_LABELS_PER_TEXT + 1], *arguments, **options)


class Format(Text):
    def __init__(
        self, description: str = "How to read the text. The model's `format` unless given."
    ) -> None:
        super().__init__(validate=validate.OneOf(FORMATS), metadata=about(description))


class Fields(fields.Field[dict[str, str]]):
    """Values are taken as labels are. A list is its items, and null is nothing."""

    _value = LabelName()

    def __init__(self) -> None:
        single = ["string", "number", "boolean", "null"]
        value = {"type": [*single, "array"], "items": {"type": single}}
        description = "Facts such as a plan or a subject, each counted apart from the text."
        metadata = about(description, type="object", additionalProperties=value)
        # A schema has an attribute `fields` of its own, so this is declared under another name.
        super().__init__(data_key="fields", attribute="fields", allow_none=True, metadata=metadata)

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> dict[str, str]:
        if not isinstance(value, dict):
            raise ValidationError('Must be an object, such as {"plan": "gold"}.')
        if len(value) > inputs.MAX_FIELDS:
            raise ValidationError(f"There are more than {inputs.MAX_FIELDS} fields.")
        loaded = {}
        for name, given in value.items():
            try:
                items = (
                    x for x in (given if isinstance(given, list) else [given]) if x is not None
                )
                loaded[name] = ", ".join(map(self._value.deserialize, items))
            except ValidationError as error:
                raise ValidationError({name: error.messages}) from None
        return loaded


class Id(fields.Field[str]):
    def __init__(self, description: str = "Your own id.", **options: Any) -> None:
        super().__init__(metadata=about(description, type=["string", "integer"]), **options)

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> str:
        if type(value) not in (str, int):
            raise ValidationError("Must be a string or an integer.")
        return str(value)


class Number(fields.Float):
    """Unlike marshmallow's, it does not accept a string such as "1.5"."""

    def _validated(self, value: Any) -> float:
        if isinstance(value, str):
            raise self.make_error("invalid")
        return super()._validated(value)


class Flag(fields.Boolean):
    def _deserialize(self, value: Any, *_: Any, **__: Any) -> bool:
        if not isinstance(value, bool):
            raise ValidationError("Must be true or false.")
        return value


class Moment(fields.AwareDateTime):
    default_error_messages = {  # noqa: RUF012
        "invalid": "Must be a time such as 2027-01-31T09:00:00Z. In a URL, write + as %2B."
    }

    def __init__(self, description: str, **options: Any) -> None:
        super().__init__(default_timezone=UTC, metadata=about(description), **options)

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> datetime:
        if not isinstance(value, str):
            raise self.make_error("invalid")
        return super()._deserialize(value.upper(), *arguments, **options)


class PastMoment(Moment):
    def _deserialize(self, *arguments: Any, **options: Any) -> datetime:
        if not clock.is_past(
            clock.from_datetime(moment := super()._deserialize(*arguments, **options))
        ):
            raise ValidationError("Must not be before 1970, or in the future.")
        return moment


class Batch(fields.List[Any]):
    """A list whose length is checked against the batch limit before its items are validated."""

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> list[Any]:
        if not isinstance(value, list):
            raise self.make_error("invalid")
        if isinstance(self.inner, Text) and set(map(type, value)) <= {str}:
            return value
        loaded, errors = [], {}
        for index, each in enumerate(value):
            try:
                loaded.append(self.inner.deserialize(each, **options))
            except ValidationError as error:
                errors[index] = error.messages
                if len(errors) == _MAX_ERRORS:
                    break
        if errors:
            raise ValidationError(errors)
        return loaded


def fields_of_each_text() -> Batch:
    metadata = about("An object of fields for each text.")
    return Batch(Fields(), data_key="fields", attribute="fields", metadata=metadata)


class RequestSchema(Schema):
    @cached_property
    def _batches(self) -> set[str]:
        return {x.data_key or name for name, x in self.fields.items() if isinstance(x, Batch)}

    def checked(self, data: Json, config: Config | None = None) -> Json:
        """The loaded data, or an error that names the invalid fields."""
        for name, value in data.items():
            if config and isinstance(value, list) and name in self._batches:
                inputs.limit_batch(len(value), config, name)
        try:
            loaded: Json = self.load(data)
        except ValidationError as error:
            errors = dict(islice(_flattened(error.messages), _MAX_ERRORS))
            messages = [f"{name}: {reasons[0]}" for name, reasons in errors.items()]
            invalid = InvalidError(" ".join(messages[:_MAX_ERRORS_IN_DETAIL]))
            invalid.fields = errors
            raise invalid from None
        return loaded

    def load(self, data: Any, **options: Any) -> Any:
        # An error for each of a million unknown fields would take seconds to make.
        if isinstance(data, dict) and len(data) > _MAX_FIELDS and self.unknown != EXCLUDE:
            raise ValidationError({"_schema": ["Has far too many fields."]})
        return super().load(data, **options)


class LabelledSchema(RequestSchema):
    """It loads `labels` as `label`, and `if_labels` as `if_label`."""

    label = LabelName("Its label. Needed, unless the model is multi-label.")
    labels = LabelNames("For a multi-label model: all that apply, which may be none.")

    # Not a hook of marshmallow's, which would slow the loading of a large batch.
    def load(self, data: Any, **options: Any) -> Any:
        if isinstance(data, dict) and not ("label" in data or "labels" in data):
            errors = self.validate(data) if len(data) <= _MAX_FIELDS else {}
            raise ValidationError({"label": [_NO_LABEL], **errors})
        loaded = super().load(data, **options)
        for name in ("label", "if_label"):
            if f"{name}s" in loaded:
                if name in loaded:
                    raise ValidationError({name: [f"Give this or `{name}s`, and not both."]})
                loaded[name] = loaded.pop(f"{name}s")
        return loaded


class Cursor(fields.Field[int]):
    def __init__(self) -> None:
        pattern = "^[0-9]{1,18}$"
        super().__init__(
            metadata=about("`next` from the page before.", type="string", pattern=pattern)
        )

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> int:
        if not (value.isascii() and value.isdigit() and len(value) <= 18):
            raise ValidationError("Must be the `next` of an earlier page.")
        return int(value)


def paged(default: int | None, maximum: int) -> tuple[fields.Integer, Cursor]:
    """The query parameters `limit` and `cursor`."""
    limit = fields.Integer(
        load_default=default or missing,
        validate=validate.Range(1, maximum),
        metadata=about("How many to return at most."),
    )
    return limit, Cursor()


def page_of[Item](items: list[Item], query: Json) -> tuple[list[Item], str | None]:
    """One page of a list that is all in memory, and the cursor of the next."""
    start = query.get("cursor", 0)
    end = start + (query.get("limit") or len(items))
    return items[start:end], str(end) if end < len(items) else None


_NO_PARAMETERS = RequestSchema()


def load_query(schema: RequestSchema | None, query_string: str) -> Json:
    if schema is None and not query_string:
        return {}
    schema = schema or _NO_PARAMETERS
    try:
        # WSGI hands over the bytes as Latin-1.
        decoded = query_string.encode("latin-1").decode()
        parameters = parse_qs(decoded, keep_blank_values=True, errors="strict")
    except UnicodeError:
        raise MalformedError("The query string is not UTF-8.") from None
    data: Json = {}
    for name, values in parameters.items():
        repeatable = isinstance(schema.fields.get(name), fields.List)
        if len(values) > 1 and not repeatable:
            raise InvalidError.of(name, "Given more than once.")
        data[name] = values if repeatable else values[0]
        if isinstance(schema.fields.get(name), LabelNames):
            data[name] = _labels_in_query(name, values)
    return schema.checked(data)


def _labels_in_query(name: str, values: list[str]) -> list[str]:
    if any(map(_JSON_LIST.match, values)):
        reason = (
            "Is not JSON here. Repeat the parameter for each label, or leave it blank for none."
        )
        raise InvalidError.of(name, reason)
    return [] if values == [""] else values


def _flattened(messages: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, list[str]]]:
    if not isinstance(messages, Mapping):
        yield ".".join(path)[:200] or "body", list(messages)
        return
    for name, inner in messages.items():
        yield from _flattened(inner, path if name == "_schema" else (*path, str(name)))
