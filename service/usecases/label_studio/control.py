"""A Label Studio labelling configuration: which control gives the label, and about which text."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring  # type: ignore[import-untyped]

from service.errors import InvalidError
from service.formats.readers.label_studio import LABEL_KINDS, answers_of, text_at
from service.formats.records import TEXT_SEPARATOR
from service.formats.table import as_text, listed

_TEXT_TAGS = ("text", "hypertext")
# As in `parseValue` of Label Studio's editor.
_VARIABLE = re.compile(r"\$([\w\[\].{}]+)")
# Where Label Studio puts the lines of a plain text file.
_UNNAMED_FIELD = "$undefined$"
_DEFAULT_STARS, _MAX_STARS = 5, 1000
_MAX_FIELDS, _MAX_FIELD_SHOWN = 16, 100


@dataclass(frozen=True)
class Control:
    """A `Choices` or `Rating` tag. Texts and labels come out as they do from an export."""

    kind: str
    name: str
    to_name: str
    fields: list[str]
    labels: list[str]
    is_multiple: bool
    is_required: bool

    def text_of(self, data: Mapping[str, Any]) -> str:
        texts = [text_at(data, field) for field in self.fields]
        joined = TEXT_SEPARATOR.join(filter(str.strip, texts))
        return joined or text_at(data, _UNNAMED_FIELD)

    @property
    def listed_fields(self) -> str:
        """For a message."""
        return listed([f"${field[:_MAX_FIELD_SHOWN]}" for field in self.fields])

    @property
    def may_be_empty(self) -> bool:
        """Whether ticking nothing is an answer."""
        return self.is_multiple and not self.is_required

    def labels_of(self, annotation: dict[str, Any]) -> list[str] | None:
        """None if it was not answered. Label Studio leaves out a control with nothing ticked."""
        answer = answers_of(annotation).get(self.name)
        given = [] if answer is None else answer if isinstance(answer, list) else [answer]
        if not given:
            return [] if self.may_be_empty else None
        return [label for each in given if (label := _scalar_text(each).strip())] or None

    def result(self, labels: Sequence[str]) -> dict[str, Any]:
        """The item of a prediction's `result` that selects these, or the first if it takes one."""
        chosen = list(labels if self.is_multiple else labels[:1])
        value = {self.kind: chosen if self.kind == "choices" else int(chosen[0])}
        return {"from_name": self.name, "to_name": self.to_name, "type": self.kind, "value": value}


def find_control(configuration: str, model_name: str) -> Control:
    """The only control that labels a text or, among several, the one named like the model."""
    tags = _tags(configuration)
    fields = {tag.get("name", ""): _fields(tag) for tag in tags if tag.tag in _TEXT_TAGS}
    # A repeated control gives a task a label for each item of a list.
    repeated = _repeated(tags)
    controls = [
        tag
        for tag in tags
        if tag.tag in LABEL_KINDS
        and tag.get("perregion") != "true"
        and tag not in repeated
        and _text_fields_of(tag, fields)
    ]
    if not controls:
        raise InvalidError(
            "The labelling configuration needs a <Choices> or <Rating> whose toName is a <Text> "
            'that holds the text itself, as in <Text name="text" value="$text"/>. '
            "It must not be in a <Repeater>."
        )
    tag = controls[0] if len(controls) == 1 else _named(controls, model_name)
    text_fields = _text_fields_of(tag, fields)[:_MAX_FIELDS]
    return Control(
        tag.tag,
        tag.get("name", ""),
        tag.get("toname", ""),
        text_fields,
        _labels(tag),
        is_multiple=tag.tag == "choices" and tag.get("choice") == "multiple",
        is_required=tag.get("required") == "true",
    )


def _tags(configuration: str) -> list[Element]:
    """With tag and attribute names in lower case, since Label Studio ignores their case."""
    try:
        tags: list[Element] = list(fromstring(configuration, forbid_dtd=True).iter())
    except (ParseError, ValueError) as error:
        raise InvalidError(
            "The labelling configuration must be well-formed XML with no DOCTYPE."
        ) from error
    for tag in tags:
        tag.tag = tag.tag.lower()
        tag.attrib = {name.lower(): value for name, value in tag.attrib.items()}
    return tags


def _repeated(tags: list[Element]) -> set[Element]:
    found: set[Element] = set()
    for tag in tags:
        if tag.tag == "repeater" and tag not in found:
            found.update(tag.iter())
    return found


def _fields(text: Element) -> list[str]:
    is_link = text.get("valuetype") == "url"
    return [] if is_link else _VARIABLE.findall(text.get("value", ""))[:_MAX_FIELDS]


def _text_fields_of(control: Element, fields: Mapping[str, list[str]]) -> list[str]:
    names = control.get("toname", "").split(",")
    return [field for name in names for field in fields.get(name.strip(), ())]


def _named(controls: list[Element], model_name: str) -> Element:
    names = [control.get("name", "") for control in controls]
    for control, name in zip(controls, names, strict=True):
        if name.lower() == model_name:
            return control
    raise InvalidError(
        f"Each of the controls {listed(names)} could be the label. Give the one that is meant "
        f"the name of the model, {model_name!r}, or connect a model that has its name."
    )


def _labels(control: Element) -> list[str]:
    if control.tag == "choices":
        return [tag.get("alias") or tag.get("value", "") for tag in control.iter("choice")]
    stars = control.get("maxrating", "")
    stars_allowed = int(stars) if re.fullmatch("[0-9]{1,9}", stars) else _DEFAULT_STARS
    return [str(rating) for rating in range(1, min(stars_allowed, _MAX_STARS) + 1)]


def _scalar_text(value: Any) -> str:
    return "" if isinstance(value, list | dict) else as_text(value)
