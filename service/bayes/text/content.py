"""What a user sends to be learned or classified, and the one way from there to terms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from more_itertools import constrained_batches

from service.bayes.text.characters import has_words, normalise
from service.bayes.text.terms import SpelledTerms, extract

_MAX_BATCH_CHARACTERS = 1 << 18


@dataclass(slots=True)
class Content:
    text: str
    _normalised: str | None = field(default=None, init=False, repr=False, compare=False)

    @property
    def normalised(self) -> str:
        """Cached, because checking and counting both need it."""
        if self._normalised is None:
            self._normalised = normalise(self.text)
        return self._normalised

    @property
    def has_words(self) -> bool:
        return has_words(self.normalised)


def terms_of(contents: Sequence[Content]) -> SpelledTerms:
    return extract([content.normalised for content in contents])


def in_batches(contents: Sequence[Content], max_count: int = 1000) -> Iterable[Sequence[Content]]:
    """Batches that are small enough for their terms and scores to take little memory."""
    if 0 < len(contents) <= max_count and sum(map(_length, contents)) <= _MAX_BATCH_CHARACTERS:
        return [contents]  # The usual request, for which splitting would add a tenth to the time.
    return constrained_batches(contents, _MAX_BATCH_CHARACTERS, max_count, _length, strict=False)


def _length(content: Content) -> int:
    return len(content.normalised)
