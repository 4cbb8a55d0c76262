"""How text is normalised, and what each character is to the word splitter.

These rules are part of the stored format: see `terms.RULES_VERSION`.
"""

import sys
import unicodedata

import numpy as np
import regex
from numpy.typing import NDArray

SEPARATOR, LETTER, UNSPACED, SYMBOL = range(4)

_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}™]+")
# NFKC takes quadratic time on a run of combining marks, so long runs are cut. U+FF9E and U+FF9F
# are letters, but NFKC turns them into marks.
_MARK = r"[\p{M}\uff9e\uff9f]"
_LONG_RUN_OF_MARKS = regex.compile(rf"({_MARK}{{30}}){_MARK}+")

_IN_WORDS = r"[\p{L}\p{M}\p{N}]"
_UNSPACED_SCRIPTS = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_SYMBOLS = r"[\p{So}\p{Sc}!?]"
# White letters on black squares and circles, which NFKC leaves as symbols.
_ENCLOSED_LETTERS = r"[\p{So}&&\p{Alphabetic}]"
_ANY_WORD = regex.compile(f"{_IN_WORDS}|{_SYMBOLS}")
_CLASS_PATTERNS = {
    LETTER: f"[{_IN_WORDS}{_ENCLOSED_LETTERS}]",
    UNSPACED: f"[{_IN_WORDS}&&{_UNSPACED_SCRIPTS}]",
    SYMBOL: f"[{_SYMBOLS}--{_ENCLOSED_LETTERS}]",
}


def normalise(text: str) -> str:
    """Remove invisible characters, then apply NFKC and case folding."""
    if text.isascii():
        return text.lower()
    text = _LONG_RUN_OF_MARKS.sub(r"\1", _INVISIBLE.sub("", text))
    # Folding turns the Turkish İ into an i with a second dot.
    folded = unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i")
    return unicodedata.normalize("NFKC", folded)


def has_words(normalised: str) -> bool:
    return _ANY_WORD.search(normalised) is not None


def _classify_every_character() -> NDArray[np.uint8]:
    code_points = np.arange(sys.maxunicode + 1, dtype="<u4")
    characters = code_points.tobytes().decode("utf-32-le", "surrogatepass")
    classes = np.full(len(characters), SEPARATOR, np.uint8)
    for character_class, pattern in _CLASS_PATTERNS.items():
        for run in regex.finditer(f"{pattern}+", characters, flags=regex.VERSION1):
            classes[run.start() : run.end()] = character_class
    return classes


CLASSES = _classify_every_character()
