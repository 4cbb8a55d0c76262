"""Describing results to people: in the OpenAPI document, and in sentences."""

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType


def doc(description: str) -> Meta:
    return Meta(description=description)


def labels_of(target: Target) -> list[str]:
    return [target] if isinstance(target, str) else target


def optional(description: str) -> Meta:
    """For a field that may be UNSET but has no default. msgspec would call it required."""
    return Meta(description=description, extra_json_schema={"optional": True})


def quoted(target: Target) -> str:
    """Such as "the labels 'a' and 'b'", for a message."""
    names = list(map(repr, labels_of(target)))
    if len(names) > 1:
        return f"the labels {', '.join(names[:-1])} and {names[-1]}"
    return f"the label {names[0]}" if names else "no labels"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


# What a text is labelled with: a label or, in a multi-label model, a list of them.
Target = str | list[str]
Version = Annotated[int, doc("The model's version, which every change raises.")]
Timestamp = Annotated[str, Meta(extra_json_schema={"format": "date-time"})]
NextCursor = Annotated[str | None, doc("The `cursor` of the next page, if there is one.")]


class WithExtras(Struct, kw_only=True):
    """What may have been sent beside a text."""

    format: Annotated[str, doc("`html` or `email`. Left out for plain text.")] | UnsetType = UNSET
    fields: Annotated[dict[str, str], doc("Only if it has any.")] | UnsetType = UNSET


OneLabel = (
    Annotated[str, optional("As the model spells it. Not in a multi-label model.")] | UnsetType
)
SeveralLabels = Annotated[list[str], optional("Only in a multi-label model.")] | UnsetType


def label_fields(target: Target) -> tuple[OneLabel, SeveralLabels]:
    """The values of a result's `label` and `labels`, of which it shows one."""
    return (target, UNSET) if isinstance(target, str) else (UNSET, target)


def target_of(label: OneLabel, labels: SeveralLabels) -> Target:
    if labels is not UNSET:
        return labels
    assert label is not UNSET
    return label
