"""Asks chardet for the encoding of some bytes, and says whether its answer can be trusted."""

import re
from typing import NamedTuple

import chardet

# ASCII text can pass for the first two, and a short English text in Windows-1252 for the others.
UNUSED_ENCODINGS = ["utf-7", "hz", "mac-latin2", "hp-roman8", "cp856", "cp862"]
# Another encoding is a rival if chardet gives it this share of the best one's confidence.
RIVAL_SHARE = 0.8
# What other encodings look like when read as Windows-1252.
NOT_WESTERN = re.compile(
    r"""
    [^\0-\x7f\xa0\xad ¡¢£«©®°±´·ºª»¼½¾¿€‘’“”„•–—…™Œœ À-ÏÑ-Üß-ïñ-ü]  # A rare character.
    | [À-ÿ]{4}  # A run of accented letters.
    | [a-z][À-ÖØ-Ü]  # A capital inside a word.
    """,
    re.VERBOSE,
)


class Detected(NamedTuple):
    encoding: str | None  # None if the bytes are not text.
    doubt: str | None = None  # Why not to trust the encoding. It follows the file's name.


def detect_encoding(data: bytes) -> Detected:
    best, *others = chardet.detect_all(
        data,
        ignore_threshold=True,
        max_bytes=len(data) or 1,
        exclude_encodings=UNUSED_ENCODINGS,
        prefer_superset=not data.isascii(),
    )
    encoding, confidence = best["encoding"], best["confidence"]
    if encoding is None or encoding.lower().startswith("utf") or data.isascii():
        return Detected(encoding)
    if error := _damage_in_utf_8(data):
        return Detected(encoding, f"is not valid utf-8{bytes_near(error)}")
    if confidence >= chardet.MINIMUM_THRESHOLD:
        return Detected(encoding)
    text = data.decode(encoding, "replace")
    # English with a few curly quotes, as Excel saves it, always has rivals but is rarely wrong.
    if encoding == "Windows-1252" and not NOT_WESTERN.search(text):
        return Detected(encoding)
    rivals = (each["encoding"] for each in others if each["confidence"] >= RIVAL_SHARE * confidence)
    if any(rival and data.decode(rival, "replace") != text for rival in rivals):
        return Detected(encoding, "is not UTF-8, and could be in several other encodings")
    return Detected(encoding)


def _damage_in_utf_8(data: bytes) -> UnicodeError | None:
    """One bad byte makes chardet rule out UTF-8, and any other encoding garbles the whole text."""
    try:
        data.decode()
    except UnicodeError as error:
        valid = data.decode(errors="ignore")
        bad_bytes = len(data) - len(valid.encode())
        good_characters = len(valid) - len(valid.encode("ascii", "ignore"))
        return error if good_characters >= bad_bytes else None
    return None


def bytes_near(error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return ""
    return f" near {error.object[max(error.start - 20, 0) : error.end + 20]!r}"
