"""Skeletons: what is left of a letter without its accents, its variant forms and its disguises.

Spellings with the same skeleton are taken for one word. ASCII is its own skeleton. These rules are
part of the stored format: see `terms.RULES_VERSION`.
"""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import regex
from anyascii import anyascii
from confusable_homoglyphs.confusables import confusables_data
from opencc import OpenCC

from service.bayes.compiled import Integers
from service.bayes.text.characters import CLASSES, LETTER

# A skeleton is up to three code points in one integer, the first in the lowest bits.
CODE_POINT_BITS, _MAX_LENGTH = 21, 3
# The planes beyond hold only rare Chinese characters.
_TABLE_SIZE = 0x20000
HANGUL_SYLLABLES = range(0xAC00, 0xD7A4)
_HAN, _KATAKANA = range(0x3400, 0xA000), range(0x30A1, 0x30F7)

# Marks that writers add or leave out at will: accents, strokes, the nukta, Hebrew and Arabic vowel
# points, and the tatweel that stretches a word. Indic and Thai vowel signs are not among them.
_OPTIONAL_MARKS = regex.compile(
    r"[[\p{M}&&[\p{Inherited}\p{Cyrillic}\p{Hebrew}\p{Arabic}\p{Syriac}\p{ccc=Nukta}]"
    r"--\p{ccc=Kana_Voicing}]\N{ARABIC TATWEEL}]",
    regex.VERSION1,
)
# Taking these out of a letter's Unicode name gives the name of its plain form.
_VARIANT_IN_NAME = regex.compile(r" WITH .*| WASLA| FINAL")
# The letters in circles and squares are Latin in all but their script.
_LATIN = regex.compile(r"[\p{Latin}[\p{So}&&\p{Alphabetic}]]", regex.VERSION1)
_ARABIC_LETTER = regex.compile(r"[\p{Arabic}&&\p{L}]", regex.VERSION1)
# The data wraps right-to-left letters in direction marks.
_LOOK_ALIKES = {
    letter.strip("\u200e"): [glyph["c"].strip("\u200e") for glyph in glyphs]
    for letter, glyphs in confusables_data.items()
}


def skeleton(character: str) -> str:
    """Of one character of normalised text. It is empty for an optional mark."""
    packed = int(SKELETONS[ord(character)]) if ord(character) < _TABLE_SIZE else ord(character)
    code_points = (packed >> CODE_POINT_BITS * place for place in range(_MAX_LENGTH))
    return "".join(chr(each % (1 << CODE_POINT_BITS)) for each in code_points if each)


def _without_marks(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", text)))


def _plain_form(letter: str) -> str:
    name = unicodedata.name(letter, "")
    plain = _VARIANT_IN_NAME.sub("", name).replace("KATAKANA", "HIRAGANA")
    # Indic scripts write a nasal with either sign.
    plain = plain.replace("SIGN CANDRABINDU", "SIGN ANUSVARA")
    with suppress(KeyError):
        return letter if plain == name else unicodedata.lookup(plain)
    return letter


def _look_alike(letter: str) -> str:
    """The ASCII letter that it passes for, in either case. Arabic also has its own look-alikes."""
    for form in (letter, letter.upper()):
        for glyph in map(_without_marks, _LOOK_ALIKES.get(form, ())):
            if len(glyph) == 1 and glyph.isascii() and glyph.isalpha():
                return glyph.lower()
    if _ARABIC_LETTER.match(letter):
        return min([letter, *filter(_ARABIC_LETTER.fullmatch, _LOOK_ALIKES.get(letter, ()))])
    return letter


def _fold(letter: str) -> str:
    if letter.isascii():
        return letter
    if letter.isdecimal():
        return str(int(letter))
    if _LATIN.match(letter):
        spelt = anyascii(letter).lower()
        return spelt if spelt.isalnum() else letter
    return _look_alike(_plain_form(letter))


def _changed_characters() -> Iterator[tuple[int, str]]:
    is_letter = CLASSES[:_TABLE_SIZE] == LETTER
    is_letter[:128] = is_letter[HANGUL_SYLLABLES] = False
    for code_point in np.flatnonzero(is_letter).tolist():
        yield code_point, "".join(map(_fold, _without_marks(chr(code_point))))
    for code_point in _KATAKANA:
        yield code_point, _plain_form(chr(code_point))
    simplified = OpenCC("t2s").convert("\n".join(map(chr, _HAN))).split("\n")
    yield from zip(_HAN, simplified, strict=True)


def _tabulate() -> Integers:
    table = np.arange(_TABLE_SIZE)
    for code_point, letters in _changed_characters():
        if letters != chr(code_point):
            places = enumerate(letters[:_MAX_LENGTH])
            table[code_point] = sum(ord(each) << CODE_POINT_BITS * place for place, each in places)
    return table


SKELETONS = _tabulate()
