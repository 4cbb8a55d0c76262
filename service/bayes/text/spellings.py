"""Words' spellings, which are stored for display because a key is only a hash."""

import numpy as np

from service.bayes.compiled import Integers
from service.bayes.text.terms import SpelledTerms, is_word
from service.bayes.text.words import Positions

# Longer words count like any other; only their spelling is cut.
_MAX_LENGTH = 200


class Spellings:
    """Records where words are in their texts, and slices out each distinct word only once."""

    def __init__(self) -> None:
        self._pieces: list[tuple[str, Integers, Positions]] = []
        self.nbytes = 0

    def note(self, terms: SpelledTerms) -> None:
        words = is_word(terms.keys)
        keys, spans = terms.keys[words], terms.word_spans[terms.first_words[words]]
        self._pieces.append((terms.characters, keys, spans))
        self.nbytes += len(terms.characters) + keys.nbytes + spans.nbytes

    def update(self, other: "Spellings") -> None:
        self._pieces += other._pieces
        self.nbytes += other.nbytes

    def by_key(self) -> dict[int, str]:
        if not self._pieces:
            return {}
        texts, keys, spans = zip(*self._pieces, strict=True)
        all_keys = np.concatenate(keys)
        order = np.argsort(all_keys)
        firsts = order[np.flatnonzero(np.diff(all_keys[order], prepend=0))]
        pieces = np.repeat(np.arange(len(keys)), list(map(len, keys)))[firsts]
        starts, ends = np.concatenate(spans)[firsts].T
        places = pieces.tolist(), starts.tolist(), np.minimum(ends, starts + _MAX_LENGTH).tolist()
        words = (texts[piece][start:end] for piece, start, end in zip(*places, strict=True))
        return dict(zip(all_keys[firsts].tolist(), words, strict=True))
