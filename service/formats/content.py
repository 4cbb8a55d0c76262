"""A file's bytes, unpacked if gzipped, and its text."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, cast

import chardet

from service.errors import InvalidError, MalformedError, TooLargeError, UnsupportedTypeError
from service.formats.records import ReadOptions, spell_option

# Room for the longest text even when JSON spells each of its characters with six.
MAX_LINE_LENGTH = 16 * 2**20
BLOCK_SIZE = 100_000
GZIP_SIGNATURE = b"\x1f\x8b"


class Content:
    """Can be opened any number of times, and holds nothing open in between."""

    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        self.path = path
        self.name = name
        self.options = options
        self.suffix = Path(name.lower().removesuffix(".gz")).suffix

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as file:
                gzipped = file.peek().startswith(GZIP_SIGNATURE)
                yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if gzipped else file
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise MalformedError(f"{self.name} is damaged or cut short: {error}.") from error
        except PermissionError as error:
            raise InvalidError(f"{self.name} cannot be read: permission denied.") from error

    def starts_with(self, signature: bytes) -> bool:
        with self.open() as stream:
            return stream.read(len(signature)) == signature

    def check_gzip_size(self) -> None:
        """Unpack no further than the limit. The size that gzip declares can be false."""
        limit = self.options.max_unpacked_bytes
        with self.open() as stream:
            if limit is not None and isinstance(stream, gzip.GzipFile):
                self.check_unpacked_size(stream.seek(limit + 1))

    def check_unpacked_size(self, size: int) -> None:
        limit = self.options.max_unpacked_bytes
        if limit is not None and size > limit:
            raise TooLargeError(f"{self.name} unpacks to more than {limit:,} bytes. Split it.")

    @cached_property
    def encoding(self) -> str:
        name = self.options.encoding or self._detect_encoding()
        try:
            "a".encode(name)
        except (LookupError, ValueError) as error:
            reason = f"{name!r} is not an encoding; try utf-8, utf-16 or windows-1252"
            raise InvalidError.of("encoding", reason) from error
        return codecs.lookup(name).name

    def _detect_encoding(self) -> str:
        encoding = chardet.detect(
            self._telling_block(),
            max_bytes=2 * BLOCK_SIZE,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            exclude_encodings=["utf-7"],
            prefer_superset=False,
        )["encoding"]
        if encoding is None:
            raise UnsupportedTypeError(
                f"{self.name} does not look like text or an XLSX workbook. "
                f"If it is text, pass {spell_option('encoding')}."
            )
        return encoding

    def _telling_block(self) -> bytes:
        """The first accent may come after megabytes of ASCII, which says nothing."""
        with self.open() as stream:
            block = first = stream.read(3 * BLOCK_SIZE)
            while block and block[:BLOCK_SIZE].isascii():
                block = block[BLOCK_SIZE:] + stream.read(BLOCK_SIZE)
        return block or first

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        """The text after any byte-order mark, with line ends as they are."""
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        try:
            with self.open() as stream, io.TextIOWrapper(stream, encoding, newline="") as text:
                yield text
        except UnicodeError as error:
            raise MalformedError(
                f"{self.name} is not valid {self.encoding}{_place_of(error)}. "
                f"Save it as UTF-8, or pass {spell_option('encoding')}."
            ) from error

    @cached_property
    def head(self) -> str:
        """Enough to tell the format by, even where the first line is very long."""
        with self.open_text() as text:
            return (
                text.read(BLOCK_SIZE) + text.readline(MAX_LINE_LENGTH) + text.readline(BLOCK_SIZE)
            )

    def lines(self) -> Iterator[str]:
        with self.open_text() as text:
            while line := text.readline(MAX_LINE_LENGTH):
                if len(line) == MAX_LINE_LENGTH:
                    raise TooLargeError(
                        f"{self.name} has a line of over {MAX_LINE_LENGTH:,} characters."
                    )
                yield line


def _place_of(error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return ""
    return f" near {error.object[max(error.start - 20, 0) : error.end + 20]!r}"
