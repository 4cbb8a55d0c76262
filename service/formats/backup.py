"""The backup file: gzipped JSON Lines of `[kind, content]`, between a header and an end mark."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import orjson

from service.errors import InvalidError

# Format 2 added imports; keys' `expires_at`; models' `uid`, `term_rules`, `tuned_documents`,
# `merged_names`, `encoder_tag`, `encode_after`, `label_sets` and `last_label_set_id`; and
# documents' `taught_at`, `written_at`, `import_id`, `history`, `format`, `fields` and `vector`.
FORMAT = 2
type Entry = tuple[str, Any]

_HEADER, _END = "bayesd backup", "end"
_START = orjson.dumps([_HEADER])[:-1]


def write(output: IO[bytes], entries: Iterable[Entry]) -> None:
    with gzip.GzipFile("", "wb", compresslevel=3, fileobj=output) as file:
        file.write(_line((_HEADER, {"format": FORMAT})))
        file.writelines(map(_line, entries))
        file.write(_line((_END, None)))


def read(path: Path) -> Iterator[Entry]:
    """Only when the last entry is past has the file proved to be whole."""
    if not is_backup(path):
        raise InvalidError(
            f"{path} is not a bayesd backup, or is damaged from its start.", "file_invalid"
        )
    damaged = InvalidError(
        f"{path} is cut short or damaged, so nothing was restored.", "file_invalid"
    )
    try:
        with gzip.open(path) as file:
            if orjson.loads(file.readline())[1]["format"] > FORMAT:
                raise InvalidError(
                    f"{path} is from a newer release of bayesd. Upgrade first.", "file_invalid"
                )
            for kind, content in map(orjson.loads, file):
                if kind == _END and not file.read(1):  # Reading on makes gzip check its checksum.
                    return
                yield kind, content
    except (EOFError, gzip.BadGzipFile, zlib.error, ValueError, TypeError, LookupError) as error:
        raise damaged from error
    raise damaged


def is_backup(path: Path) -> bool:
    try:
        with gzip.open(path) as file:
            return file.read(len(_START)) == _START
    except EOFError, gzip.BadGzipFile, zlib.error:
        return False


def _line(entry: Entry) -> bytes:
    return orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE)
