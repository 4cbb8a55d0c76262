"""Words' spellings, which are stored for display because a key is only a hash."""

import numpy as np

from service.bayes.compiled import Integers
from service.bayes.text.terms import FIELD_SEPARATOR, SpelledTerms, is_word
from service.bayes.text.words import Positions

# Longer words count like any other; only their spelling is cut.
_MAX_LENGTH = 200
_BYTES_PER_FIELD_WORD = 100


class Spellings:
    """Records where words are in their texts, and slices out each distinct word only once."""

    def __init__(self) -> None:
        self._pieces: list[tuple[str, Integers, Positions]] = []
        self._fields: dict[int, str] = {}  # By the key of a word that is in one.
        self.nbytes = 0

    def note(self, terms: SpelledTerms) -> None:
        words = is_word(terms.keys)
        keys, spans = terms.keys[words], terms.word_spans[terms.first_words[words]]
        self._pieces.append((terms.characters, keys, spans))
        self.nbytes += len(terms.characters) + keys.nbytes + spans.nbytes
        if terms.names:
            fields = zip(keys.tolist(), terms.fields_at(terms.first_words[words]), strict=True)
            in_fields = {key: field for key, field in fields if field}
            self._fields |= in_fields
            self.nbytes += len(in_fields) * _BYTES_PER_FIELD_WORD

    def update(self, other: Spellings) -> None:
        self._pieces += other._pieces
        self._fields |= other._fields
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
        spelled = dict(zip(all_keys[firsts].tolist(), words, strict=True))
        for key, field in self._fields.items():
            spelled[key] = field + FIELD_SEPARATOR + spelled[key]
        return spelled
