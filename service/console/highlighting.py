"""Highlighting the words of a text by how much each counted for or against the answer."""

from collections.abc import Iterator, Mapping
from itertools import groupby

from service.bayes.text.characters import CLASSES, LETTER, SEPARATOR, normalise

# A word's strength is how many of these it reaches, as a share of the strongest word's log odds.
_THRESHOLDS = (0.12, 0.35, 0.7)


def highlight(text: str, log_odds_by_word: Mapping[str, float]) -> list[tuple[str, int]]:
    """The whole text in pieces, each with a strength from -3 (against the answer) to 3 (for it)."""
    pieces = [(piece, log_odds_by_word.get(normalise(piece), 0.0)) for piece in _split(text)]
    strongest = max((abs(log_odds) for _, log_odds in pieces), default=0) or 1
    return [(piece, _strength(log_odds / strongest)) for piece, log_odds in pieces]


def _split(text: str) -> Iterator[str]:
    for character_class, run in groupby(text, lambda character: CLASSES[ord(character)]):
        if character_class in (LETTER, SEPARATOR):
            yield "".join(run)
        else:  # The tokeniser takes each of these as a word by itself.
            yield from run


def _strength(share: float) -> int:
    strength = sum(abs(share) >= threshold for threshold in _THRESHOLDS)
    return strength if share > 0 else -strength
