"""Laying an explanation over the text as it was written."""

from collections.abc import Iterator, Mapping
from itertools import groupby

from service.bayes.text.characters import CLASSES, LETTER, SEPARATOR, normalise


def weighed(text: str, log_odds_by_word: Mapping[str, float]) -> list[tuple[str, float]]:
    """The whole text in pieces, each with its word's evidence. What lies between words has none."""
    return [(piece, log_odds_by_word.get(normalise(piece), 0.0)) for piece in _pieces(text)]


def _pieces(text: str) -> Iterator[str]:
    for character_class, run in groupby(text, lambda character: CLASSES[ord(character)]):
        if character_class in (LETTER, SEPARATOR):
            yield "".join(run)
        else:
            yield from run
