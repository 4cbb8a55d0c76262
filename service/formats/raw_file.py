"""A file before it is parsed: its bytes, unpacked if gzipped, and its text."""

import codecs
import gzip
import io
import os
import tempfile
import weakref
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Self, cast

from service.bayes.text.content import TEXT
from service.errors import InvalidError, MalformedError, TooLargeError, UnsupportedTypeError
from service.formats.encoding import bytes_near, detect_encoding
from service.model_settings import ModelSettings

# Room for the longest text, even if JSON writes every character as a six-character escape.
MAX_LINE_LENGTH = 16 * 2**20
HEAD_LENGTH = 100_000
MAX_DETECTED_BYTES = 8 * 2**20
GZIP_SIGNATURE = b"\x1f\x8b"
USE_MULTI_LABEL = (
    "For several labels a text, pass --multi-label when learning into a new model, or give an "
    "empty one the setting multi_label."
)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Whatever is left out is found from the file. A column is a name, or a position from 1."""

    text_columns: Sequence[str] = ()
    label_column: str | None = None  # For a multi-label model, also several: `a,b` or `a..z`.
    id_column: str | None = None
    use_ids: bool = True  # If not, rows are known by their texts, whatever columns there are.
    field_columns: Sequence[str] = ()
    label: str | None = None  # For every row, instead of a column.
    format: str | None = None  # Of the texts.
    blank_is_none: bool = False  # Whether a blank label means that none applies.
    default_format: str = TEXT  # This and the next two are the model's: see `for_model`.
    multi_label: bool = False
    known_labels: Sequence[str] = ()
    sheet: str | None = None
    encoding: str | None = None
    max_unpacked_bytes: int | None = None
    max_rows: int | None = None
    labelled: bool = True

    def for_model(self, settings: ModelSettings, labels: Sequence[str]) -> Self:
        return replace(
            self,
            default_format=settings.format,
            multi_label=settings.multi_label,
            known_labels=labels,
        )


def spell_option(option: str) -> str:
    """An option as a message names it, for the command line and for a URL alike."""
    return f"--{option.replace('_', '-')} (?{option}= in a URL)"


def _suffix(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


class RawFile:
    """Can be opened any number of times, and holds nothing open in between."""

    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        self.path, self.name, self.options = path, name, options
        self.suffix = _suffix(name)

    def temporary(self, inner_name: str = "") -> RawFile:
        """An empty file for this one's unpacked content. It is deleted when no longer used."""
        descriptor, path = tempfile.mkstemp(prefix="bayesd-")
        os.close(descriptor)
        file = RawFile(Path(path), self.name, self.options)
        file.suffix = _suffix(inner_name)
        weakref.finalize(file, file.path.unlink, missing_ok=True)
        return file

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as file:
                gzipped = file.peek().startswith(GZIP_SIGNATURE)
                yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if gzipped else file
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise self.malformed(f"is damaged or cut short: {error}") from error
        except PermissionError as error:
            raise self.invalid("cannot be read: permission denied") from error

    def invalid(self, problem: str) -> InvalidError:
        """The error for a file that cannot be used. `problem` follows the file's name."""
        return InvalidError(f"{self.name} {problem}.", "file_invalid")

    def malformed(self, problem: str) -> MalformedError:
        """The error for a file that cannot be parsed."""
        return MalformedError(f"{self.name} {problem}.", "file_invalid")

    def first_bytes(self, count: int) -> bytes:
        with self.open() as stream:
            return stream.read(count)

    def check_gzip_size(self) -> None:
        """Measure by unpacking up to the limit, because the size that gzip declares can lie."""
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
            raise InvalidError.of("encoding", reason, "encoding_unclear") from error
        return codecs.lookup(name).name

    def _detect_encoding(self) -> str:
        encoding, doubt = detect_encoding(self.first_bytes(MAX_DETECTED_BYTES))
        if encoding is None:
            raise UnsupportedTypeError(
                f"{self.name} does not look like text or a workbook.",
                "encoding_unclear",
                advice=f"If it is text, pass {spell_option('encoding')}.",
            )
        if doubt:
            raise self._undecodable(doubt)
        return encoding

    def _undecodable(self, problem: str) -> MalformedError:
        advice = f"Save it as UTF-8, or pass {spell_option('encoding')}."
        return MalformedError(f"{self.name} {problem}.", "encoding_unclear", advice=advice)

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        """The text after any byte-order mark, with line ends as they are."""
        # UTF-8 may follow a start that was all ASCII.
        codec = "utf-8-sig" if self.encoding in ("ascii", "utf-8") else self.encoding
        try:
            with self.open() as stream, io.TextIOWrapper(stream, codec, newline="") as text:
                yield text
        except UnicodeError as error:
            problem = f"is not valid {codec.removesuffix('-sig')}{bytes_near(error)}"
            raise self._undecodable(problem) from error

    @cached_property
    def head(self) -> str:
        """The start of the text, to tell the format by. It runs past a very long first line."""
        with self.open_text() as text:
            start = text.read(HEAD_LENGTH) + text.readline(MAX_LINE_LENGTH)
            return start + text.readline(HEAD_LENGTH)

    def lines(self) -> Iterator[str]:
        with self.open_text() as text:
            while line := text.readline(MAX_LINE_LENGTH):
                if len(line) == MAX_LINE_LENGTH:
                    raise TooLargeError(f"{self.name} has a line of over {len(line):,} characters.")
                yield line
