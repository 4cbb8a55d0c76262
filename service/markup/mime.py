"""A mail's structure: parsing it within limits, and the form in which it is stored."""

import hashlib
import io
import re
from collections.abc import Iterator
from email.generator import BytesGenerator
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32
from functools import cached_property
from itertools import count
from typing import Any, cast

from service.errors import TooLargeError
from service.markup import charsets

MAX_DEPTH, MAX_PARTS, MAX_LINES = 30, 1000, 1_000_000
# Says what an attachment was, so that mails that differed only in it are still told apart.
REMOVED_HEADER = "X-Bayesd-Removed"
# The standard library takes quadratic time to split a header into parameters.
MAX_HEADER_LENGTH = 2000
# The standard library loses the text of damaged base64. Under another name, it leaves that to us.
_UNDECODED_BASE64 = "undecoded-base64"
_READABLE = ("text/plain", "text/html", "text/enriched", "message/rfc822")
_MAIN_TYPES = ("application/", "audio/", "font/", "image/", "message/", "model/", "text/", "video/")
_END_OF_HEADERS = re.compile(rb"\n\r?\n")
_LAST_HEADER = re.compile(rb"(?s:.*)\n[!-9;-~]++:")
_BEFORE_STRAY_LINE = re.compile(rb"\n(?![!-9;-~]++:|[ \t])")


class Part(Message):
    """The parser attaches each part before it reads it, so a limit stops it at once."""

    depth = 0
    _numbers: Iterator[int] | None = None

    def attach(self, payload: Any) -> None:
        payload._numbers = self._numbers = self._numbers or count(1)
        payload.depth = self.depth + 1
        if payload.depth > MAX_DEPTH:
            raise TooLargeError(f"The mail's parts are nested more than {MAX_DEPTH} deep.")
        if next(self._numbers) > MAX_PARTS:
            raise TooLargeError(f"The mail has more than {MAX_PARTS:,} parts.")
        super().attach(payload)

    @property
    def children(self) -> list[Part]:
        return cast(list[Part], self.get_payload()) if self.is_multipart() else []

    @cached_property
    def kind(self) -> str:
        """The media type. Cached, because each look at a header searches all of them."""
        return self.get_content_type()

    @cached_property
    def is_attachment(self) -> bool:
        if self.kind.startswith("multipart/"):
            return False
        if self.get_content_disposition() == "attachment":
            return True
        if self.kind.startswith(_READABLE):
            return "Content-Type" not in self and bool(self.file_name)
        # A type such as `plain/text` is a slip, and mail readers show the text all the same.
        return self.kind.startswith(_MAIN_TYPES) or bool(self.file_name)

    @property
    def charset(self) -> str | None:
        return self.parameter("Content-Type", "charset").lower() or None

    @property
    def file_name(self) -> str:
        name = self.parameter("Content-Disposition", "filename")
        return charsets.decode_header(name or self.parameter("Content-Type", "name"))

    def parameter(self, header: str, name: str) -> str:
        try:
            value = self.get_param(name, "", header)
        except TypeError, ValueError:  # The pieces of an RFC 2231 parameter do not fit together.
            return ""
        return value if isinstance(value, str) else value[2].encode("ascii", "replace").decode()

    def get_boundary(self, failobj: Any = None) -> Any:
        """The standard library would decode it with any codec that the sender names."""
        return self.parameter("Content-Type", "boundary").rstrip() or failobj

    def body(self) -> bytes:
        data = cast(bytes | None, self.get_payload(decode=True)) or b""
        is_base64 = self["Content-Transfer-Encoding"] == _UNDECODED_BASE64
        return charsets.decode_base64(data) if is_base64 else data

    def text(self) -> str:
        return charsets.decode(self.body(), self.charset)

    def leaves(self) -> Iterator[Part]:
        """The texts and the attachments. An attached mail is one attachment."""
        if self.is_multipart() and not self.is_attachment:
            for child in self.children:
                yield from child.leaves()
        else:
            yield self


class _Lenient(Compat32):
    """Headers are neither parsed nor refolded. The modern policy takes ten times as long."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        value = value[:MAX_HEADER_LENGTH].strip()
        if name.lower() != "content-transfer-encoding":
            return value
        encoding = value.strip('";').lower()
        return _UNDECODED_BASE64 if encoding == "base64" else encoding

    def fold_binary(self, name: str, value: str) -> bytes:
        return f"{name}: {value}{self.linesep}".encode("ascii", "surrogateescape")


_PARSER = BytesParser(policy=_Lenient(message_factory=Part))


def parse(data: bytes) -> Part:
    if len(data) > MAX_LINES and max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        raise TooLargeError(f"The mail has more than {MAX_LINES:,} lines.")
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip(b"\r\n")
    end = end_of_headers(data)
    headers = data[:end].lower()
    if b"multipart/" not in headers and b"message/" not in headers:
        # The parser goes through a body line by line, which a mail of one part does not need.
        mail = _PARSER.parsebytes(data[:end])
        if not mail.defects and not mail.get_payload():
            mail.set_payload(data[end:].partition(b"\n")[2])
            return cast(Part, mail)
    mail = _PARSER.parsebytes(data)
    if mail.defects and mail.keys() and (mended := _with_stray_lines_folded(data)) != data:
        mail = _PARSER.parsebytes(mended)
    return cast(Part, mail)


def end_of_headers(data: bytes) -> int:
    end = _END_OF_HEADERS.search(data)
    return end.start() + 1 if end else len(data)


def line_end(data: bytes) -> str:
    return "\r\n" if data[: data.find(b"\n")].endswith(b"\r") else "\n"


def as_stored(data: bytes, mail: Part) -> str | None:
    """The mail as Unicode and without its attachments, or None if it is so already.

    It changes `mail`, which is `data` parsed.
    """
    is_unicode, has_changed = charsets.is_utf8(data), False
    charset = None if is_unicode else next(filter(None, (x.charset for x in mail.leaves())), None)
    for part in mail.leaves():
        if part.is_attachment:
            has_changed |= _empty(part)
        elif not is_unicode and (part.kind.startswith("multipart/") or not part.body().isascii()):
            _transcode(part)
    if is_unicode and not has_changed:
        return None
    policy, output = _Lenient(linesep=line_end(data), mangle_from_=False), io.BytesIO()
    BytesGenerator(output, policy=policy).flatten(mail, unixfrom=bool(mail.get_unixfrom()))
    # Headers may still hold raw bytes, most likely in the charset of the text.
    lines = output.getvalue().splitlines(keepends=True)
    codec = charsets.codec_of(b"".join(x for x in lines if not charsets.is_utf8(x)), charset)
    text = "".join(x.decode("utf-8" if charsets.is_utf8(x) else codec, "replace") for x in lines)
    return text.encode(errors="replace").decode()


def _with_stray_lines_folded(data: bytes) -> bytes:
    """The parser would take a broken line among the headers, and all after it, for the body."""
    last = _LAST_HEADER.match(data, 0, end_of_headers(data))
    end = last.end() if last else 0
    return _BEFORE_STRAY_LINE.sub(b"\n ", data[:end]) + data[end:]


def _empty(attachment: Part) -> bool:
    """Says whether there was anything to remove."""
    parts = [each for each in cast(Iterator[Part], attachment.walk()) if not each.is_multipart()]
    content = b"".join(each.body() for each in parts)
    if not content.strip() and not any(each.keys() for each in parts if each is not attachment):
        return False
    # Mailboxes and mail servers change line ends, and `>` before `From`, in what is not encoded.
    digest = hashlib.sha256(content.translate(None, b"\r\n>")).hexdigest()[:32]
    del attachment[REMOVED_HEADER]
    attachment[REMOVED_HEADER] = f"{len(content)} bytes; hash={digest}"
    attachment.set_payload("")
    return True


def _transcode(part: Part) -> None:
    """A multipart whose parts could not be found has been read as plain text, and becomes that."""
    content_type = f"{part.kind if part.kind.startswith('text/') else 'text/plain'}; charset=utf-8"
    part.set_payload(part.text().encode())
    del part["Content-Type"], part["Content-Transfer-Encoding"]
    part["Content-Type"], part["Content-Transfer-Encoding"] = content_type, "8bit"
