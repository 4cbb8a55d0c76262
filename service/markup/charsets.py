"""Decoding a mail's bytes, whose declared charset may be missing, unknown or wrong."""

import binascii
import codecs
import re
from contextlib import suppress

from turbohtml.detect import detect

# Browsers lack or refuse these, or ignore their byte order. Others are read as a browser would.
_FOR_PYTHON = re.compile(
    r"(?:unicode-1-1-)?utf-?(?:7|16|32)|iso-2022-kr|hz-gb-2312|(?:cp|ibm)[48]\d\d"
)
_ENCODED_WORD = r"=\?([^?*\s]++)[^?\s]*+\?([bBqQ])\?([^?]*+)\?="
_ONE_WORD = re.compile(_ENCODED_WORD)
_ADJACENT_WORDS = re.compile(rf"(?:{_ENCODED_WORD}(?:\s++(?==\?))?)+")
_ONLY_BASE64 = re.compile(rb"[A-Za-z0-9+/=\r\n]*+")


def decode(data: bytes, charset: str | None) -> str:
    text = data.decode(codec_of(data, charset), "replace")
    # UTF-7 can spell half of a surrogate pair.
    return text.encode(errors="replace").decode() if charset and charset.endswith("7") else text


def codec_of(data: bytes, charset: str | None) -> str:
    # A mail that was sent as JSON or saved as text is in UTF-8, whatever it still declares.
    if not data.isascii() and is_utf8(data):
        return "utf-8"
    if (
        charset in ("utf-8", "utf8")
        and not data.isascii()
        and data.decode(errors="ignore").isascii()
    ):
        charset = None  # Not one character is in UTF-8, so that was only the sender's default.
    if charset and charset != "us-ascii":
        with suppress(LookupError, ValueError):
            codecs.lookup(
                codec := charset if _FOR_PYTHON.fullmatch(charset) else f"whatwg-{charset}"
            )
            return codec
    return detect(data).codec or "ascii"


def is_utf8(data: bytes) -> bool:
    return data.isascii() or data.decode(errors="ignore").encode() == data


def decode_header(value: str) -> str:
    """`value` is as the parser gives it, with its raw bytes as surrogates."""
    if not value.isascii():
        value = decode(value.encode("ascii", "surrogateescape"), None)
    return _ADJACENT_WORDS.sub(_decode_words, value) if "=?" in value else value


def decode_base64(data: bytes) -> bytes:
    """As much as can be read, if it is cut short or has something appended."""
    # Some senders pad each line. Anything else after the padding is taken for a list's footer.
    has_runs = b"=" in data.rstrip(b"=\r\n") and _ONLY_BASE64.fullmatch(data)
    return b"".join(map(_decode_run, filter(None, data.split(b"=")) if has_runs else [data]))


def _decode_run(data: bytes) -> bytes:
    try:
        return binascii.a2b_base64(data + b"==")
    except binascii.Error:
        return binascii.a2b_base64(data + b"A==")


def _decode_words(run: re.Match[str]) -> str:
    """RFC 2047. The standard library's decoder gives up on a whole header for one bad word."""
    pieces: list[tuple[str, bytes]] = []
    for charset, encoding, text in _ONE_WORD.findall(run[0].replace("\n", "")):
        is_base64 = encoding in "bB"
        data = decode_base64(text.encode()) if is_base64 else binascii.a2b_qp(text.encode(), True)
        # Some senders split a character between two words, but ISO-2022 words each stand alone.
        if pieces and pieces[-1][0] == charset and not data.startswith(b"\x1b"):
            data = pieces.pop()[1] + data
        pieces.append((charset, data))
    return "".join(decode(data, charset.lower()) for charset, data in pieces)
