"""Showing where a search matches a document, in the document's own case and width."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple

from service.bayes.text.characters import normalise
from service.bayes.text.content import EMAIL, HTML
from service.console.showing import Shown, shown
from service.markup import html, mail, mime

# A text in pieces, each with whether it is a match.
type Pieces = list[tuple[str, bool]]

_LENGTH, _CONTEXT, _WINDOW = 240, 60, 2000
# Normalising can join this many characters into one, such as a letter and its accents.
_MAX_JOINED = 4


class Excerpt(NamedTuple):
    opening: Pieces
    # Only where the opening has no match: what part of the document has one, and the words there.
    place: str | None = None
    elsewhere: Pieces | None = None


def of(document: Any, words: str) -> Excerpt:
    seen, wanted = shown(document), normalise(words)
    opening = _marked(seen.summary, 0, _LENGTH, wanted)
    if wanted and not any(is_match for _, is_match in opening):
        for place, text in _places(seen, document.format):
            if match := _find(text, wanted):
                start, end = max(match.start - _CONTEXT, 0), match.stop + _CONTEXT
                return Excerpt(opening, place, _marked(text, start, end, wanted))
    return Excerpt(opening)


def _places(seen: Shown, format: str) -> Iterator[tuple[str, str]]:
    """All that `Content.contains` searches, with what a reader sees first."""
    yield "Further on", seen.text
    yield from seen.fields
    yield "What it quotes", seen.history
    if format == EMAIL:
        yield "As it was sent", mail.all_text(mime.parse(seen.source.encode()))
    elif format == HTML:
        yield "As it was sent", html.all_text(html.parse(seen.source))


def _marked(text: str, start: int, end: int, wanted: str) -> Pieces:
    """That part of the text, with an ellipsis where it was cut."""
    pieces, rest = [("…" * (start > 0), False)], text[start:end]
    while wanted and (match := _find(rest, wanted)):
        pieces += [(rest[: match.start], False), (rest[match], True)]
        rest = rest[match.stop :]
    return [*pieces, (rest + "…" * (end < len(text)), False)]


def _find(text: str, wanted: str) -> slice | None:
    """The first match. It looks in overlapping windows, as `_original` is slow on long texts."""
    for offset in range(0, len(text), _WINDOW):
        window = text[offset : offset + _WINDOW + _MAX_JOINED * len(wanted)]
        if (at := normalise(window).find(wanted)) >= 0:
            start, end = _original(window, at, at + len(wanted))
            return slice(offset + start, offset + end)
    return None


def _original(text: str, start: int, end: int) -> tuple[int, int]:
    """Map a span of the normalised text back to the text, where ß is one character and not two."""

    def normalised_length(length: int) -> int:
        return len(normalise(text[:length]))

    lengths = range(len(text) + 1)
    first = bisect_right(lengths, start, key=normalised_length) - 1
    last = bisect_left(lengths, end, key=normalised_length)
    with_accents = bisect_right(lengths, end, key=normalised_length) - 1
    return first, max(last, with_accents)
