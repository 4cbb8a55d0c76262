"""What a user sends to be learned or classified, and the one way from there to terms."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Self

import orjson
from more_itertools import constrained_batches

from service.bayes.text.characters import has_words, normalise
from service.bayes.text.terms import SpelledTerms, extract
from service.markup import html, mail, mime
from service.markup.replies import apart_from_history
from service.markup.visible import Visible

FORMATS = TEXT, HTML, EMAIL = "text", "html", "email"

_MAX_BATCH_CHARACTERS = 1 << 18
_IS_PLAIN, _COUNTED_SIZE = attrgetter("is_plain"), attrgetter("counted_size")


@dataclass(slots=True, init=False)
class Content:
    text: str
    format: str
    fields: Mapping[str, str] | None  # None rather than empty, so that equal means equal.
    # Stored, because a property would add a twentieth to the time of a batch.
    is_plain: bool = field(repr=False, compare=False)
    _visible: Visible | None = field(repr=False, compare=False)
    _normalised: str | None = field(repr=False, compare=False)
    _normalised_fields: Mapping[str, str] | None = field(repr=False, compare=False)

    def __init__(self, text: str, format: str = TEXT, fields: Mapping[str, str] | None = None):
        self.text, self.format, self.fields = text, format, fields
        self.is_plain = format == TEXT and not fields
        self._visible = self._normalised = self._normalised_fields = None

    @classmethod
    def of_mail(cls, data: bytes, fields: Mapping[str, str] | None = None) -> Self:
        """Its text is the mail as Unicode, less its attachments."""
        parsed = mime.parse(data)
        if (changed := mime.as_stored(data, parsed)) is not None:
            return cls(changed, EMAIL, fields)
        content = cls(data.decode(), EMAIL, fields)
        # This saves parsing it again. A large one has to pass the check of its size first.
        if len(data) <= _MAX_BATCH_CHARACTERS:
            content._visible = mail.read(parsed, content.text)
        return content

    @property
    def extras(self) -> dict[str, Any]:
        """The format and the fields by those names, unless they are the defaults."""
        extras: dict[str, Any] = {} if self.format == TEXT else {"format": self.format}
        return extras | {"fields": self.fields} if self.fields else extras

    @property
    def identity(self) -> str:
        """The same for equal contents, and otherwise different."""
        if self.is_plain:
            return self.text
        return f"{self.text}\uffff{orjson.dumps(self.extras, option=orjson.OPT_SORT_KEYS).decode()}"

    @property
    def size(self) -> int:
        """In characters, as it was sent."""
        if not self.fields:
            return len(self.text)
        return len(self.text) + sum(len(name) + len(value) for name, value in self.fields.items())

    @property
    def visible(self) -> Visible:
        """What a reader sees in the text. Its fields are a mail's own."""
        if self._visible is None:
            if self.format == EMAIL:
                self._visible = mail.read(mime.parse(self.text.encode()), self.text)
            elif self.format == HTML:
                self._visible = apart_from_history(html.visible_text(html.parse(self.text)))
            else:
                self._visible = Visible(self.text)
        return self._visible

    @property
    def prose(self) -> str:
        """What an encoder reads: any subject, and then the visible text."""
        if self.is_plain:
            return self.text
        fields = (*self.visible.fields.items(), *(self.fields or {}).items())
        subjects = (value for name, value in fields if normalise(name).strip() == "subject")
        return "\n".join(filter(None, (*subjects, self.visible.text)))

    @property
    def normalised(self) -> str:
        """The visible text. Cached, because checking and counting both need it."""
        if self._normalised is None:
            self._normalised = normalise(self.text if self.format == TEXT else self.visible.text)
        return self._normalised

    @property
    def normalised_fields(self) -> Mapping[str, str]:
        """A mail's own and the given ones. Those with the same name are joined."""
        if self._normalised_fields is None:
            fields = {name: normalise(value) for name, value in self.visible.fields.items()}
            for given, value in (self.fields or {}).items():
                name = normalise(given).strip()
                fields[name] = f"{fields.get(name, '')} {normalise(value)}"
            self._normalised_fields = fields
        return self._normalised_fields

    @property
    def counted_size(self) -> int:
        """The characters that terms are made from."""
        if self.is_plain:
            return len(self.normalised)
        return len(self.normalised) + sum(map(len, self.normalised_fields.values()))

    @property
    def has_words(self) -> bool:
        return has_words(self.normalised) or any(map(has_words, self.normalised_fields.values()))

    def contains(self, normalised: str) -> bool:
        """People erase by searching, so it also looks in the text that is not counted."""
        if self.is_plain:
            return normalised in self.normalised
        text = self.text
        if self.format == EMAIL:
            text = mail.all_text(mime.parse(text.encode()))
        elif self.format == HTML:
            text = html.all_text(html.parse(text))
        return any(normalised in normalise(x) for x in (text, *(self.fields or {}).values()))


def terms_of(contents: Sequence[Content]) -> SpelledTerms:
    if all(map(_IS_PLAIN, contents)):
        return extract([each._normalised or normalise(each.text) for each in contents])
    pieces, names = [], []
    for content in contents:
        fields = content.normalised_fields
        pieces += [content.normalised, *fields.values()]
        names += ["", *fields]
    return extract(pieces, names)


def in_batches(contents: Sequence[Content], max_count: int = 1000) -> Iterable[Sequence[Content]]:
    """Batches that are small enough for their terms and scores to take little memory."""
    # The usual request is one batch of plain ASCII, and splitting would add a tenth to its time.
    sizes = [len(x.text) if x.is_plain and x.text.isascii() else x.counted_size for x in contents]
    if 0 < len(contents) <= max_count and sum(sizes) <= _MAX_BATCH_CHARACTERS:
        return [contents]
    return constrained_batches(
        contents, _MAX_BATCH_CHARACTERS, max_count, _COUNTED_SIZE, strict=False
    )
