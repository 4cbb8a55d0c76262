"""The documented rules in plain Python, for the compiled code to be compared with."""

from collections import Counter
from itertools import groupby, pairwise

from service.bayes.text.characters import CLASSES, LETTER, SEPARATOR, UNSPACED

_BITS = (1 << 64) - 1


def _mix(bits):
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & _BITS
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _BITS
    return bits ^ bits >> 31


def _hash(first, *rest):
    value = 0xCBF29CE484222325
    for character in first:
        value = (value ^ ord(character)) * 0x100000001B3 & _BITS
    for word in rest:
        value = _mix(value) + _hash(word) & _BITS
    return value


def _key(kind, *words):
    return kind << 60 | _mix(_hash(*words)) >> 4


def reference_words(normalised):
    words = []
    for character_class, run in groupby(normalised, lambda character: CLASSES[ord(character)]):
        if character_class != SEPARATOR:
            characters = "".join(run)
            words += [characters] if character_class == LETTER else characters
    return words


def reference_terms(normalised):
    """Occurrences by key."""
    words = reference_words(normalised)
    terms = Counter(_key(2, *pair) for pair in pairwise(["", *words, ""]) if words)
    for index, word in enumerate(words):
        stem = words[index : index + 4] if CLASSES[ord(word[0])] == UNSPACED else [word[:4]]
        terms.update([_key(1, word), _key(3, *stem)])
    return terms
