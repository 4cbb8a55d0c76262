"""Making a `Content` of what a user sent: a text, its format and its fields."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from service import store
from service.bayes.text import Content
from service.bayes.text.characters import normalise
from service.bayes.text.content import EMAIL
from service.errors import InvalidError, TooLargeError, WouldBlock
from service.usecases.core.service import Service

MAX_FIELDS, MAX_FIELD_NAME_LENGTH = 100, 100

Fields = Mapping[str, str]

_NOT_IN_NAMES = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def default_format(
    service: Service, model_name: str, stamp: int | None = None, may_block: bool = True
) -> str:
    """The model's setting. With its present stamp, a mirror can say so without a query."""
    if model := service.mirrors.model_at(model_name, stamp):
        return model.settings.format
    if not may_block:
        raise WouldBlock(on_mirror=True)
    return store.models.settings_of(service.database, model_name).format


def received(
    text: str | bytes, format: str, fields: Fields | None = None, place: str = ""
) -> Content:
    """Bytes are a mail. `place` goes before a name in an error, as `documents.3.` does."""
    return _content(text, format, fields, f"{place}text", f"{place}fields")


def received_batch(
    texts: Sequence[str], format: str, fields: Sequence[Fields | None] | None = None
) -> list[Content]:
    if fields is None and format != EMAIL:
        return [Content(text, format) for text in texts]
    if fields is not None and len(fields) != len(texts):
        raise InvalidError.of("fields", f"There are {len(fields)} objects for {len(texts)} texts.")
    return [
        _content(text, format, fields[at] if fields else None, f"texts.{at}", f"fields.{at}")
        for at, text in enumerate(texts)
    ]


def check_field_names(names: Sequence[str], place: str = "fields") -> None:
    if len(names) > MAX_FIELDS:
        raise TooLargeError.of(place, f"There are more than {MAX_FIELDS} fields.")
    for name in names:
        if len(name) > MAX_FIELD_NAME_LENGTH:
            raise InvalidError.of(place, f"A name is over {MAX_FIELD_NAME_LENGTH} characters long.")
        if _NOT_IN_NAMES.search(name) or not normalise(name).strip():
            raise InvalidError.of(place, f"The name {name!r} is blank or has a control character.")


def parse_fields(lines: Iterable[str]) -> Fields:
    """Fields as a person types them: `plan: gold` or `plan=gold`. A repeated name is a list."""
    values = defaultdict(list)
    for line in lines:
        name, *value = re.split("[=:]", line, maxsplit=1)
        if not value:
            raise InvalidError(
                f"A field needs a name and a value, as in plan=gold, unlike {line!r}."
            )
        values[name.strip()].append(value[0].strip())
    return {name: ", ".join(each) for name, each in values.items()}


def _content(
    text: str | bytes, format: str, fields: Fields | None, text_place: str, fields_place: str
) -> Content:
    if fields:
        check_field_names(list(fields), fields_place)
        fields = {name: value for name, value in fields.items() if value.strip()}
    if isinstance(text, str) and format != EMAIL:
        return Content(text, format, fields or None)
    data = text if isinstance(text, bytes) else text.encode(errors="surrogateescape")
    try:
        return Content.of_mail(data, fields or None)
    except TooLargeError as error:
        raise TooLargeError.of(text_place, error.reason) from None
