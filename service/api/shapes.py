"""Short ways to describe a reply. Replies are built by the use cases, and never dumped by these."""

from typing import Any

from marshmallow import Schema, fields

from service.api.fields import about

AnyField = fields.Field[Any]


def shape(name: str, /, **members: AnyField) -> type[Schema]:
    schema: type[Schema] = type(name, (Schema,), members)
    return schema


def _member(kind: Any, *arguments: Any, description: str, null: bool, optional: bool) -> AnyField:
    metadata = about(description) if description else {}
    member: AnyField = kind(*arguments, required=not optional, allow_none=null, metadata=metadata)
    return member


def string(description: str = "", *, null: bool = False, optional: bool = False) -> AnyField:
    return _member(fields.String, description=description, null=null, optional=optional)


def integer(description: str = "", *, null: bool = False, optional: bool = False) -> AnyField:
    return _member(fields.Integer, description=description, null=null, optional=optional)


def number(description: str = "", *, null: bool = False, optional: bool = False) -> AnyField:
    return _member(fields.Float, description=description, null=null, optional=optional)


def boolean(description: str = "") -> AnyField:
    return _member(fields.Boolean, description=description, null=False, optional=False)


def time(description: str = "", *, null: bool = False) -> AnyField:
    return _member(fields.DateTime, description=description, null=null, optional=False)


def one(
    inner: type[Schema], description: str = "", *, null: bool = False, optional: bool = False
) -> AnyField:
    return _member(fields.Nested, inner, description=description, null=null, optional=optional)


def many(
    inner: type[Schema] | AnyField,
    description: str = "",
    *,
    null: bool = False,
    optional: bool = False,
) -> AnyField:
    item = inner if isinstance(inner, fields.Field) else fields.Nested(inner)
    return _member(fields.List, item, description=description, null=null, optional=optional)


def page(name: str, things: str, inner: type[Schema], **more: AnyField) -> type[Schema]:
    following = string("The `cursor` of the next page, if there is one.", null=True)
    return shape(name, **{things: many(inner)}, next=following, **more)


VERSION = "The model's version, which every change raises."
Skipped = shape("Skipped", index=integer(), reason=string())
Score = shape(
    "Score",
    label=string(),
    probability=number(),
    log_score=number("With `explain`.", optional=True),
)
