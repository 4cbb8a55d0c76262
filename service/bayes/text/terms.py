"""Normalised texts become terms: words, and what is built from them, each with a 64-bit key."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, pairwise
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
from service.bayes.text.characters import CLASSES, UNSPACED
from service.bayes.text.skeletons import HANGUL_SYLLABLES, SKELETONS, skeleton
from service.bayes.text.words import (
    EXACT,
    SKELETON,
    STEM_LENGTH,
    STEM_OF_SKELETON,
    Classes,
    CodePoints,
    Positions,
    read_skeletons,
    split_words,
)

# Stored with each model. Raise it for any change to the terms that a stored text would get, and
# start-up counts those texts again.
RULES_VERSION = 2

# The kind is the top of the key, so that the words of a model are one range of its primary key.
KIND_SHIFT = 60
# A word is spelt exactly, while pairs and stems are made of skeletons. A variant is the skeleton of
# a word that differs from it, and comes right after that word among a text's terms.
KINDS = WORD, PAIR, STEM, VARIANT = 1, 2, 3, 4
WORD_KEYS = range(WORD << KIND_SHIFT, (WORD + 1) << KIND_SHIFT)
TERM_KEYS = range(WORD << KIND_SHIFT, (max(KINDS) + 1) << KIND_SHIFT)
# Between a field's name and one of its terms, as in `plan:gold`.
FIELD_SEPARATOR = ":"

_NO_SALTS = np.zeros(0, np.int64)


@dataclass(slots=True)
class Terms:
    """The distinct terms of several texts, end to end: text i has those from offsets[i] on."""

    offsets: Integers
    keys: Integers
    occurrences: Integers

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @staticmethod
    def joined(texts: Sequence[Terms]) -> Terms:
        """Put together the terms of single texts."""
        return Terms(
            np.array(list(accumulate((len(text.keys) for text in texts), initial=0))),
            np.concatenate([text.keys for text in texts]),
            np.concatenate([text.occurrences for text in texts]),
        )

    def take(self, texts: Integers) -> Terms:
        """The texts at these indices, which may repeat."""
        starts, sizes = self.offsets[texts], np.diff(self.offsets)[texts]
        offsets = np.append(0, np.cumsum(sizes))
        places = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)
        return Terms(offsets, self.keys[places], self.occurrences[places])

    def one_by_one(self) -> Terms:
        """Each term as a text of its own."""
        return Terms(np.arange(len(self.keys) + 1), self.keys, self.occurrences)

    def fingerprints(self) -> Integers:
        """A hash of each text's terms. Texts with the same fingerprint are duplicates."""
        return _fingerprints(self.offsets, self.keys, self.occurrences)


@dataclass(slots=True)
class SpelledTerms(Terms):
    """Terms that still know where in their texts they came from."""

    characters: str
    names: Sequence[str]  # As given to `extract`.
    word_spans: Positions
    first_words: Positions
    following: Positions  # For each word, the next one that pairs and stems read.
    edges: Integers  # The index of the empty word before each text or field, and of the last one.

    def of_text(self, text: int) -> SpelledTerms:
        span = slice(self.offsets[text], self.offsets[text + 1])
        return replace(
            self,
            offsets=np.array([0, span.stop - span.start]),
            keys=self.keys[span],
            occurrences=self.occurrences[span],
            first_words=self.first_words[span],
        )

    def with_only_words(self, kept: NDArray[np.bool_]) -> SpelledTerms:
        """The terms that the texts would have without the words for which `kept` is false."""
        firsts, words = self.first_words[kept & is_word(self.keys)], defaultdict(set)
        spans = self.word_spans[firsts].tolist()
        for field, (start, end) in zip(self.fields_at(firsts), spans, strict=True):
            words[field].add(self.characters[start:end])
        bounds, fields = pairwise(self.edges.tolist()), self.fields_at(self.edges[:-1])
        texts = [
            " ".join(filter(words[field].__contains__, self._words(*each)))
            for field, each in zip(fields, bounds, strict=True)
        ]
        return extract(texts, self.names)

    def words_of(self, index: int) -> list[str]:
        """The words that a term was built from. The text's start and end are empty words."""
        return [word for read in self._read_for(index) for word in read]

    def spelling(self, index: int) -> str:
        """A term as a person would read it."""
        return self.field_prefix(index) + self._spelling_in_field(index)

    def field_prefix(self, index: int) -> str:
        """Such as `plan:`, or blank for a term of the text."""
        (field,) = self.fields_at(self.first_words[index : index + 1])
        return field and field + FIELD_SEPARATOR

    def fields_at(self, words: Positions | Integers) -> list[str]:
        """The name of the field that each of these words is in. It is blank for the text."""
        if not self.names:
            return [""] * len(words)
        return [self.names[piece - 1] for piece in self.edges.searchsorted(words, "right").tolist()]

    def _spelling_in_field(self, index: int) -> str:
        kind, parts = self.keys[index] >> KIND_SHIFT, list(map("".join, self._read_for(index)))
        if kind == PAIR:
            return f"{parts[0] or '<start>'} {parts[1] or '<end>'}"
        if kind == STEM:
            letters = "".join(filter(skeleton, "".join(parts)))
            return letters[: 2 if ord(letters[0]) in HANGUL_SYLLABLES else STEM_LENGTH] + "…"
        return parts[0]

    def _read_for(self, index: int) -> list[list[str]]:
        """The parts of a term. Each is a word, or the letters of a spaced word."""
        kind, first = self.keys[index] >> KIND_SHIFT, self.first_words[index]
        if kind == WORD:
            return [self._words(first, first + 1)]
        is_run = kind == STEM and CLASSES[ord(self._words(first, first + 1)[0][0])] == UNSPACED
        parts = []
        for _ in range(2 if kind == PAIR else STEM_LENGTH if is_run else 1):
            start, end = self.word_spans[first]
            if start == end:
                parts.append([""])
                if len(parts) > 1:
                    break
            else:
                parts.append(self._words(first, self.following[first]))
            first = self.following[first]
        return parts

    def _words(self, first: int, end: int) -> list[str]:
        return [self.characters[start:stop] for start, stop in self.word_spans[first:end].tolist()]


def extract(texts: Sequence[str], names: Sequence[str] = ()) -> SpelledTerms:
    """The terms of normalised texts. Outside this package, use `content.terms_of`.

    With `names`, each text that has a name is a field of the last one before it that has none.
    """
    characters = "".join(texts)
    code_points = np.frombuffer(characters.encode("utf-32-le"), np.uint32)
    ends = np.array(list(accumulate(map(len, texts))), np.int64)
    salts = np.array(list(map(_salt, names)), np.int64) if names else _NO_SALTS
    counted, (spans, first_words, following, edges) = _extract(
        code_points, ends, salts, CLASSES, SKELETONS, SLOT_SEED
    )
    return SpelledTerms(*counted, characters, names, spans, first_words, following, edges)


@lru_cache(maxsize=1024)
def _salt(field: str) -> int:
    """What makes a field's terms differ from the text's, and from those of other fields."""
    digest = hashlib.blake2b(field.encode(), digest_size=7).digest()
    return int.from_bytes(digest) + 1 if field else 0


@also_compiled
def is_word(key: Any) -> Any:
    return key >> KIND_SHIFT == WORD


@also_compiled
def is_variant(key: Any) -> Any:
    return key >> KIND_SHIFT == VARIANT


@inlined
def with_kind(kind: int, key: int) -> int:
    """A word and a variant of the same letters have keys that differ only in their kind."""
    return kind << KIND_SHIFT | key & (1 << KIND_SHIFT) - 1


@inlined
def _join(first: np.uint64, second: np.uint64) -> np.uint64:
    return mix(first) + second


@inlined
def _key(kind: int, value: np.uint64, salt: int) -> Any:
    mixed = mix(value ^ np.uint64(salt))
    return (kind << KIND_SHIFT) | np.int64(mixed >> np.uint64(64 - KIND_SHIFT))


@kernel
def _extract(
    code_points: CodePoints,
    ends: Integers,
    salts: Integers,
    classes: Classes,
    skeletons: Integers,
    seed: int,
) -> tuple[tuple[Integers, Integers, Integers], tuple[Positions, Positions, Positions, Integers]]:
    spans, hashes, edges = words = split_words(code_points, ends, classes)
    following = read_skeletons(code_points, words, classes, skeletons)
    offsets = np.zeros(len(ends) + 1, np.int64)
    keys = np.empty(len(KINDS) * len(spans), np.int64)
    occurrences = np.empty(len(keys), np.int64)
    first_words = np.empty(len(keys), np.int32)
    texts = total = 0
    for piece in range(len(ends)):
        previous, after, count = edges[piece], edges[piece + 1], total
        salt = salts[piece] if len(salts) else 0
        texts += salt == 0
        for word in range(previous + 1, after):
            exact, skeleton = _key(WORD, hashes[word, EXACT], salt), hashes[word, SKELETON]
            if word != following[previous]:
                keys[count], first_words[count] = exact, word
                count += 1
                continue
            stem, ahead = hashes[word, STEM_OF_SKELETON], following[word]
            if classes[code_points[spans[word, 0]]] == UNSPACED:
                for _ in range(STEM_LENGTH - 1):
                    if ahead < after:
                        stem, ahead = _join(stem, hashes[ahead, SKELETON]), following[ahead]
            keys[count] = _key(PAIR, _join(hashes[previous, SKELETON], skeleton), salt)
            keys[count + 1], keys[count + 2] = _key(STEM, stem, salt), exact
            first_words[count], first_words[count + 1], first_words[count + 2] = (
                previous,
                word,
                word,
            )
            count, previous = count + 3, word
            if skeleton != hashes[word, EXACT]:
                keys[count], first_words[count] = _key(VARIANT, skeleton, salt), word
                if following[word] > word + 1:
                    # A spaced word is no variant of its first letter, so it must not follow it.
                    keys[count - 1], keys[count] = keys[count], exact
                count += 1
        if after > edges[piece] + 1:
            keys[count] = _key(
                PAIR, _join(hashes[previous, SKELETON], hashes[after, SKELETON]), salt
            )
            first_words[count] = previous
            count += 1
        offsets[texts] = total = _merge_repeats(keys, occurrences, first_words, total, count, seed)
    counted = offsets[: texts + 1], keys[:total], occurrences[:total]
    return counted, (spans, first_words[:total], following, edges)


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
