"""Describing results to people: in the OpenAPI document, and in sentences."""

from typing import Annotated

from msgspec import Meta


def doc(description: str) -> Meta:
    return Meta(description=description)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


Version = Annotated[int, doc("The model's version, which every change raises.")]
Timestamp = Annotated[str, Meta(extra_json_schema={"format": "date-time"})]
NextCursor = Annotated[str | None, doc("The `cursor` of the next page, if there is one.")]
