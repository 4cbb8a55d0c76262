"""The documented rules in plain Python, for the compiled code to be compared with."""

from collections import Counter
from itertools import groupby, pairwise, takewhile

from service.bayes.text.characters import CLASSES, LETTER, SEPARATOR, UNSPACED
from service.bayes.text.skeletons import HANGUL_SYLLABLES, skeleton
from service.bayes.text.words import PARTICLES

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


def _words(normalised):
    """Each with where it starts."""
    words = []
    for character_class, run in groupby(enumerate(normalised), lambda at: CLASSES[ord(at[1])]):
        run = list(run)
        if character_class == LETTER:
            words.append((run[0][0], "".join(character for _, character in run)))
        elif character_class != SEPARATOR:
            words += run
    return words


def _with_spaced_letters_joined(normalised, words):
    while words:
        letters = list(takewhile(lambda at: len(at[1]) == 1 and _is_letter(at[1]), words))
        gaps = [(b - a, normalised[a + 1]) for (a, _), (b, _) in pairwise(letters)]
        even = list(next(groupby(gaps), (None, []))[1])
        count = len(even) + 1 if len(even) >= 2 and even[0][0] <= 3 else 1
        yield "".join(word for _, word in words[:count]), words[0][1]
        words = words[count:]


def _is_letter(character):
    return CLASSES[ord(character)] == LETTER


def _skeleton_and_stem(word):
    letters = "".join(map(skeleton, word))
    sizes = [1 + (ord(letter) in HANGUL_SYLLABLES) for letter in letters]
    stem = "".join(letter for at, letter in enumerate(letters) if sum(sizes[: at + 1]) <= 4)
    has_particle = sizes[1:][-1:] == [2] and (sum(sizes) > 4 or ord(letters[-1]) in PARTICLES)
    return letters[:-1] if has_particle else letters, stem


def reference_terms(normalised):
    """Occurrences by key."""
    words = _words(normalised)
    terms, read = Counter(_key(1, word) for _, word in words), []
    for word, first_part in _with_spaced_letters_joined(normalised, words):
        letters, stem = _skeleton_and_stem(word)
        if letters:
            read.append((letters, stem, int(CLASSES[ord(word[0])]) == UNSPACED))
            terms.update([_key(4, letters)] * (letters != first_part))
    skeletons = [letters for letters, _, _ in read]
    terms.update(_key(2, *pair) for pair in pairwise(["", *skeletons, ""]) if words)
    for index, (_, stem, is_unspaced) in enumerate(read):
        terms[_key(3, stem, *skeletons[index + 1 : index + 4] * is_unspaced)] += 1
    return terms
