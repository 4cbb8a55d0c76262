"""Files of mail: a single one, or an mbox of many."""

import re
from collections.abc import Iterator
from typing import IO

from service.bayes.text.content import EMAIL
from service.formats.raw_file import RawFile
from service.markup import mime

MAIL_SUFFIXES = (".eml", ".emlx", ".mbox")
HEAD_BYTES, CHUNK_BYTES = 2**16, 2**20
# It has a time or nothing, and a header follows. A sentence that starts with `From` has not both.
MBOX_LINE = re.compile(rb"(?m)^From (?:.{0,200}\d\d:\d\d.{0,60}|-?[ \r]*)\n(?=>?[\w-]+:|>From )")
# Apple Mail puts the mail's length before it, and its own notes after it.
EMLX_LENGTH = re.compile(rb"(\d{1,10}) *\n")
ESCAPED_FROM = re.compile(rb"\n>(?=>*From )")
HEADER = re.compile(rb"(?:\xef\xbb\xbf)?[A-Za-z][\w-]*:")
SENDER = re.compile(rb"(?im)^(?:from|received|return-path):")
# A news article or a memo has a sender too, but none of these.
ONLY_IN_MAIL = re.compile(rb"(?im)^(?:received|return-path|delivered-to|mime-version):")
# Thunderbird's flag for a deleted mail, and the record that some IMAP servers keep in an mbox.
NOT_SHOWN = re.compile(rb"(?im)^(?:X-Mozilla-Status: ...[89a-f]|X-IMAP: )")


def holds_mail(file: RawFile) -> bool:
    """A `.txt` file is taken at its word, unless the caller has given a format."""
    if file.options.format not in (None, EMAIL):
        return False
    head = file.first_bytes(HEAD_BYTES)
    if file.suffix in MAIL_SUFFIXES or MBOX_LINE.match(head.lstrip()) or _is_emlx(head):
        return True
    headers = head[: mime.end_of_headers(head)]
    if not (HEADER.match(headers) and SENDER.search(headers)):
        return False
    is_expected = (file.options.format or file.options.default_format) == EMAIL
    return is_expected or (file.suffix != ".txt" and bool(ONLY_IN_MAIL.search(headers)))


def mails_in(file: RawFile, *, may_be_mbox: bool = True) -> Iterator[bytes]:
    head = file.first_bytes(HEAD_BYTES)
    with file.open() as stream:
        if _is_emlx(head):
            length = int(stream.readline())
            yield stream.read()[:length]
        elif may_be_mbox and MBOX_LINE.match(head.lstrip()):
            for data in filter(bytes.strip, _split(stream)):
                if not NOT_SHOWN.search(data, 0, mime.end_of_headers(data)):
                    yield ESCAPED_FROM.sub(b"\n", data)
        else:
            yield stream.read()


def _is_emlx(head: bytes) -> bool:
    length = EMLX_LENGTH.match(head)
    return bool(length and HEADER.match(head, length.end()) and ONLY_IN_MAIL.search(head))


def _split(stream: IO[bytes]) -> Iterator[bytes]:
    """The standard library's `mailbox` splits at every `From`, and cannot read a gzipped file."""
    pieces: list[bytes] = []
    while chunk := stream.read(CHUNK_BYTES) + stream.readline(HEAD_BYTES):
        if chunk.startswith(b"From ", chunk.rfind(b"\n", 0, -1) + 1):
            chunk += stream.readline(HEAD_BYTES)  # Only the next line shows whether a mail starts.
        rest, *starts = MBOX_LINE.split(chunk)
        pieces.append(rest)
        for start in starts:
            yield b"".join(pieces)
            pieces = [start]
    yield b"".join(pieces)
