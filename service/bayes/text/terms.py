"""Normalised texts become terms: words, and what is built from them, each with a 64-bit key."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.bayes.compiled import (
    SLOT_SEED,
    Integers,
    also_compiled,
    first_slot,
    inlined,
    kernel,
    mix,
)
from service.bayes.text.characters import CLASSES, LETTER, SEPARATOR, UNSPACED

# Stored with each model. A change to the characters, the kinds or the hash raises it, and needs a
# migration that counts the stored texts again.
RULES_VERSION = 1

# The kind is the top of the key, so that the words of a model are one range of its primary key.
KIND_SHIFT = 60
KINDS = WORD, PAIR, STEM = 1, 2, 3
WORD_KEYS = range(WORD << KIND_SHIFT, (WORD + 1) << KIND_SHIFT)
TERM_KEYS = range(WORD << KIND_SHIFT, (max(KINDS) + 1) << KIND_SHIFT)

_STEM_LENGTH = 4
_FNV_BASIS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)

Positions = NDArray[np.int32]
CodePoints = NDArray[np.uint32]
Hashes = NDArray[np.uint64]


@dataclass(slots=True)
class Terms:
    """The distinct terms of several texts, end to end: text i has those from offsets[i] on."""

    offsets: Integers
    keys: Integers
    occurrences: Integers

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @staticmethod
    def joined(texts: Sequence["Terms"]) -> "Terms":
        """Put together the terms of single texts."""
        return Terms(
            np.array(list(accumulate((len(text.keys) for text in texts), initial=0))),
            np.concatenate([text.keys for text in texts]),
            np.concatenate([text.occurrences for text in texts]),
        )

    def one_by_one(self) -> "Terms":
        """Each term as a text of its own."""
        return Terms(np.arange(len(self.keys) + 1), self.keys, self.occurrences)

    def fingerprints(self) -> Integers:
        """A hash of each text's terms. Texts with the same fingerprint are duplicates."""
        return _fingerprints(self.offsets, self.keys, self.occurrences)


@dataclass(slots=True)
class SpelledTerms(Terms):
    """Terms that still know where in their texts they came from."""

    characters: str
    word_spans: Positions
    first_words: Positions

    def of_text(self, text: int) -> "SpelledTerms":
        span = slice(self.offsets[text], self.offsets[text + 1])
        return replace(
            self,
            offsets=np.array([0, span.stop - span.start]),
            keys=self.keys[span],
            occurrences=self.occurrences[span],
            first_words=self.first_words[span],
        )

    def with_only_words(self, kept: NDArray[np.bool_]) -> "SpelledTerms":
        """The terms that the texts would have without the words for which `kept` is false."""
        spans = self.word_spans[self.first_words[kept & is_word(self.keys)]]
        words = {self.characters[start:end] for start, end in spans.tolist()}
        in_order = (self.characters[start:end] for start, end in self.word_spans[1:-1].tolist())
        lines = " ".join(word or "\n" for word in in_order if not word or word in words)
        return extract(lines.split("\n"))

    def words_of(self, index: int) -> list[str]:
        """The words that a term was built from. The text's start and end are empty words."""
        kind, first = self.keys[index] >> KIND_SHIFT, self.first_words[index]
        spans = self.word_spans[first : first + _STEM_LENGTH].tolist()
        words = [self.characters[start:end] for start, end in spans]
        if kind == STEM and CLASSES[ord(words[0][0])] == UNSPACED:
            return words[: words.index("")] if "" in words else words
        return words[: 2 if kind == PAIR else 1]

    def spelling(self, index: int) -> str:
        """A term as a person would read it."""
        kind, words = self.keys[index] >> KIND_SHIFT, self.words_of(index)
        if kind == PAIR:
            return f"{words[0] or '<start>'} {words[1] or '<end>'}"
        if kind == STEM:
            return ("".join(words) if len(words) > 1 else words[0][:_STEM_LENGTH]) + "…"
        return words[0]


def extract(texts: Sequence[str]) -> SpelledTerms:
    """The terms of normalised texts. Outside this package, use `content.terms_of`."""
    characters = "".join(texts)
    code_points = np.frombuffer(characters.encode("utf-32-le"), np.uint32)
    ends = np.array(list(accumulate(map(len, texts))), np.int64)
    offsets, keys, occurrences, spans, first_words = _extract(code_points, ends, CLASSES, SLOT_SEED)
    return SpelledTerms(offsets, keys, occurrences, characters, spans, first_words)


@also_compiled
def is_word(key: Any) -> Any:
    return key >> KIND_SHIFT == WORD


@inlined
def _join(first: np.uint64, second: np.uint64) -> np.uint64:
    return mix(first) + second


@inlined
def _key(kind: int, value: np.uint64) -> Any:
    return (kind << KIND_SHIFT) | np.int64(mix(value) >> np.uint64(64 - KIND_SHIFT))


@kernel
def _split_words(
    code_points: CodePoints, ends: Integers, classes: NDArray[np.uint8]
) -> tuple[Positions, Hashes, Integers]:
    """Each word's span; the FNV-1a hashes of it and its stem; the indices of the empty words.

    An empty word stands before and after each text. The loop has no branches, since a mispredicted
    one at each word's edge would cost more than all the rest: a separator writes to a spare row.
    """
    spare = len(code_points) + len(ends) + 1
    spans, hashes = np.empty((spare + 1, 2), np.int32), np.empty((spare + 1, 2), np.uint64)
    edges = np.zeros(len(ends) + 1, np.int64)
    word = begin = 0
    for text in range(len(ends) + 1):
        edges[text] = word
        spans[word, 0] = spans[word, 1] = 0
        hashes[word, 0] = hashes[word, 1] = _FNV_BASIS
        end = ends[text] if text < len(ends) else begin
        previous, start, value, stem = SEPARATOR, begin, _FNV_BASIS, _FNV_BASIS
        for position in range(begin, end):
            code_point = code_points[np.uint32(position)]
            kind = classes[code_point]
            continues = (kind == LETTER) & (previous == LETTER)
            word += (kind != SEPARATOR) & (not continues)
            start = start if continues else position
            value = ((value if continues else _FNV_BASIS) ^ np.uint64(code_point)) * _FNV_PRIME
            stem = value if position - start < _STEM_LENGTH else stem
            row = np.uint32(spare if kind == SEPARATOR else word)
            spans[row, 0], spans[row, 1] = start, position + 1
            hashes[row, 0], hashes[row, 1] = value, stem
            previous = kind
        word, begin = word + 1, end
    return spans[:word], hashes[:word], edges


@kernel
def _extract(
    code_points: CodePoints, ends: Integers, classes: NDArray[np.uint8], seed: int
) -> tuple[Integers, Integers, Integers, Positions, Positions]:
    spans, both_hashes, edges = _split_words(code_points, ends, classes)
    hashes, stems = both_hashes[:, 0], both_hashes[:, 1]
    offsets = np.zeros(len(ends) + 1, np.int64)
    keys = np.empty(len(KINDS) * len(spans), np.int64)
    occurrences = np.empty(len(keys), np.int64)
    first_words = np.empty(len(keys), np.int32)
    for text in range(len(ends)):
        before, after = edges[text], edges[text + 1]
        count = offsets[text]
        if after > before + 1:
            keys[count], first_words[count] = (
                _key(PAIR, _join(hashes[0], hashes[before + 1])),
                before,
            )
            count += 1
        for word in range(before + 1, after):
            stem = stems[word]
            if classes[code_points[spans[word, 0]]] == UNSPACED:
                for following in range(word + 1, min(word + _STEM_LENGTH, after)):
                    stem = _join(stem, hashes[following])
            keys[count] = _key(WORD, hashes[word])
            keys[count + 1] = _key(PAIR, _join(hashes[word], hashes[word + 1]))
            keys[count + 2] = _key(STEM, stem)
            first_words[count] = first_words[count + 1] = first_words[count + 2] = word
            count += 3
        offsets[text + 1] = _merge_repeats(
            keys, occurrences, first_words, offsets[text], count, seed
        )
    total = offsets[-1]
    return offsets, keys[:total], occurrences[:total], spans, first_words[:total]


@kernel
def _merge_repeats(
    keys: Integers, occurrences: Integers, first_words: Positions, start: int, end: int, seed: int
) -> int:
    """Keep the first of each key from start to end, count its repeats, and return the new end."""
    kept_at = np.full(4 * (end - start) + 1, -1, np.int32)
    kept = start
    for index in range(start, end):
        slot = first_slot(keys[index], seed, len(kept_at))
        while (kept_at[slot] >= 0) & (keys[max(kept_at[slot], 0)] != keys[index]):
            slot = slot + 1 if slot + 1 < len(kept_at) else 0
        # The key is written as though it were new, and that place is kept only if it is.
        is_new = kept_at[slot] < 0
        keys[kept], first_words[kept], occurrences[kept] = keys[index], first_words[index], 0
        kept_at[slot] = kept if is_new else kept_at[slot]
        occurrences[kept_at[slot]] += 1
        kept += is_new
    return kept


@kernel
def _fingerprints(offsets: Integers, keys: Integers, occurrences: Integers) -> Integers:
    sums = np.zeros(len(offsets) - 1, np.uint64)
    for text in range(len(sums)):
        for index in range(offsets[text], offsets[text + 1]):
            sums[text] += mix(_join(np.uint64(keys[index]), np.uint64(occurrences[index])))
    return sums.view(np.int64)
