"""Making a `Content` of what a user sent: a text, its format and its fields."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from service.bayes.text import Content
from service.bayes.text.content import EMAIL
from service.errors import InvalidError, TooLargeError

type Fields = Mapping[str, str]


def received(
    text: str | bytes, format: str, fields: Fields | None = None, place: str = "text"
) -> Content:
    """Bytes are a mail. `place` is what an error calls the text."""
    filled = fields and {name: value for name, value in fields.items() if value.strip()}
    if isinstance(text, str) and format != EMAIL:
        return Content(text, format, filled or None)
    data = text if isinstance(text, bytes) else text.encode(errors="surrogateescape")
    try:
        return Content.of_mail(data, filled or None)
    except TooLargeError as error:
        raise TooLargeError.of(place, error.reason) from None


def received_batch(
    texts: Sequence[str], format: str, fields: Sequence[Fields | None] | None = None
) -> list[Content]:
    if fields is None and format != EMAIL:
        return [Content(text, format) for text in texts]
    if fields is not None and len(fields) != len(texts):
        raise InvalidError.of("fields", f"There are {len(fields)} objects for {len(texts)} texts.")
    return [
        received(text, format, fields[at] if fields else None, f"texts.{at}")
        for at, text in enumerate(texts)
    ]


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
