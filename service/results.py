"""Describing results to people: in the OpenAPI document, and in sentences."""

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType


def doc(description: str) -> Meta:
    return Meta(description=description)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


Version = Annotated[int, doc("The model's version, which every change raises.")]
Timestamp = Annotated[str, Meta(extra_json_schema={"format": "date-time"})]
NextCursor = Annotated[str | None, doc("The `cursor` of the next page, if there is one.")]


class WithExtras(Struct, kw_only=True):
    """What may have been sent beside a text."""

    format: Annotated[str, doc("`html` or `email`. Left out for plain text.")] | UnsetType = UNSET
    fields: Annotated[dict[str, str], doc("Only if it has any.")] | UnsetType = UNSET
