"""Splitting normalised texts into words, and hashing each as it is spelt and by its skeleton."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.bayes.compiled import Integers, inlined, kernel
from service.bayes.text.characters import LETTER, SEPARATOR
from service.bayes.text.skeletons import CODE_POINT_BITS, HANGUL_SYLLABLES

STEM_LENGTH = 4
# The columns of the hashes.
EXACT, SKELETON, STEM_OF_SKELETON = range(3)

_FNV_BASIS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_FIRST_SYLLABLE, _LAST_SYLLABLE = HANGUL_SYLLABLES[0], HANGUL_SYLLABLES[-1]
# A Korean word of two syllables is mostly a bare noun, unless it ends in one of these.
PARTICLES = tuple(map(ord, "은는이가을를에의도와과로"))
# So many single letters with the same short gap are also read as one word: "w i n", "w.i.n".
_MIN_SPACED_LETTERS, _MAX_GAP = 3, 2

type Positions = NDArray[np.int32]
type CodePoints = NDArray[np.uint32]
type Classes = NDArray[np.uint8]
type Hashes = NDArray[np.uint64]


@inlined
def _hash_in(value: np.uint64, code_point: Any) -> np.uint64:
    """One step of FNV-1a."""
    return (value ^ np.uint64(code_point)) * _FNV_PRIME


@kernel
def split_words(
    code_points: CodePoints, ends: Integers, classes: Classes
) -> tuple[Positions, Hashes, Integers]:
    """Each word's span; its hashes, were it its own skeleton; the indices of the empty words.

    An empty word stands before and after each text. The loop has no branches, since a mispredicted
    one at each word's edge would cost more than all the rest: a separator writes to a spare row.
    """
    spare = len(code_points) + len(ends) + 1
    spans, hashes = np.empty((spare + 1, 2), np.int32), np.empty((spare + 1, 3), np.uint64)
    edges = np.zeros(len(ends) + 1, np.int64)
    word = begin = 0
    for text in range(len(ends) + 1):
        edges[text] = word
        spans[word, 0] = spans[word, 1] = 0
        hashes[word, EXACT] = hashes[word, SKELETON] = hashes[word, STEM_OF_SKELETON] = _FNV_BASIS
        end = ends[text] if text < len(ends) else begin
        previous, start, value, stem = SEPARATOR, begin, _FNV_BASIS, _FNV_BASIS
        for position in range(begin, end):
            code_point = code_points[np.uint32(position)]
            kind = classes[code_point]
            continues = (kind == LETTER) & (previous == LETTER)
            word += (kind != SEPARATOR) & (not continues)
            start = start if continues else position
            value = _hash_in(value if continues else _FNV_BASIS, code_point)
            stem = value if position - start < STEM_LENGTH else stem
            row = np.uint32(spare if kind == SEPARATOR else word)
            spans[row, 0], spans[row, 1] = start, position + 1
            hashes[row, EXACT] = hashes[row, SKELETON] = value
            hashes[row, STEM_OF_SKELETON] = stem
            previous = kind
        word, begin = word + 1, end
    return spans[:word], hashes[:word], edges


@kernel
def read_skeletons(
    code_points: CodePoints,
    words: tuple[Positions, Hashes, Integers],
    classes: Classes,
    skeletons: Integers,
) -> Positions:
    """Put the skeletons' hashes in place, and return for each word the next one that is read.

    That skips the letters of a spaced word but its first, and words that are only optional marks.
    """
    spans, hashes, edges = words
    following = np.arange(1, len(spans) + 1).astype(np.int32)
    for text in range(len(edges) - 1):
        previous, word, after = edges[text], edges[text] + 1, edges[text + 1]
        highest = np.uint32(0)
        for position in range(np.uint32(spans[word, 0]), np.uint32(spans[after - 1, 1])):
            highest |= code_points[position]
        while word < after:
            end = word + 1
            # For nearly every word this one branch is all there is to do.
            lengths = spans[word, 1] - spans[word, 0], spans[end, 1] - spans[end, 0]
            if (lengths[0] == 1) & (lengths[1] == 1):
                end = _end_of_spaced_word(code_points, spans, classes, word)
            if highest >= 128 or end > word + 1:
                skeleton, stem = _hash_skeleton(code_points, spans, skeletons, word, end)
                hashes[word, SKELETON], hashes[word, STEM_OF_SKELETON] = skeleton, stem
            previous = previous if hashes[word, SKELETON] == _FNV_BASIS else word
            following[previous] = word = end
    return following


@inlined
def _end_of_spaced_word(
    code_points: CodePoints, spans: Positions, classes: Classes, first: int
) -> int:
    """The index after its last letter, or after `first` if no spaced word starts there."""
    gap, end = spans[first + 1, 0] - spans[first, 1], first
    separator = code_points[spans[first, 1]]
    while (
        gap <= _MAX_GAP
        and spans[end, 1] - spans[end, 0] == 1
        and classes[code_points[spans[end, 0]]] == LETTER
        and (end == first or spans[end, 0] - spans[end - 1, 1] == gap)
        and (end == first or code_points[spans[end - 1, 1]] == separator)
    ):
        end += 1
    return end if end - first >= _MIN_SPACED_LETTERS else first + 1


@inlined
def _hash_skeleton(
    code_points: CodePoints, spans: Positions, skeletons: Integers, first: int, end: int
) -> tuple[np.uint64, np.uint64]:
    """The hashes of the skeleton of some words joined, and of its stem.

    Korean attaches particles to a noun, so there the skeleton lacks a long word's last syllable,
    and the stem is two syllables.
    """
    value = stem = without_particle = _FNV_BASIS
    length = 0
    for word in range(first, end):
        for position in range(spans[word, 0], spans[word, 1]):
            code_point = np.int64(code_points[position])
            letters = skeletons[code_point] if code_point < len(skeletons) else code_point
            while letters:
                letter, letters = letters & (1 << CODE_POINT_BITS) - 1, letters >> CODE_POINT_BITS
                is_syllable = _FIRST_SYLLABLE <= letter <= _LAST_SYLLABLE
                longer = _hash_in(value, letter)
                is_particle = is_syllable and (length > 2 or (length > 0 and letter in PARTICLES))
                without_particle = value if is_particle else longer
                value, length = longer, length + 1 + int(is_syllable)
                stem = value if length <= STEM_LENGTH else stem
    return without_particle, stem
