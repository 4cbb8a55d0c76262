"""The one way we write CSV, so that no cell goes out as a formula."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from service.formats.cells import as_text, guard_formula
from service.formats.records import Cell

CHUNK_LENGTH = 2**16
# Without the byte-order mark, Excel garbles UTF-8.
SPREADSHEET_ENCODING = "utf-8-sig"


def csv_chunks(
    rows: Iterable[Sequence[Cell]],
    header: Sequence[str] = (),
    delimiter: str = ",",
    encoding: str = SPREADSHEET_ENCODING,
) -> Iterator[bytes]:
    encode = codecs.getincrementalencoder(encoding)().encode
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=delimiter)
    for row in chain([header] if header else [], rows):
        writer.writerow(map(_field, row))
        if buffer.tell() >= CHUNK_LENGTH:
            yield encode(buffer.getvalue())
            buffer.seek(0)
            buffer.truncate()
    yield encode(buffer.getvalue())


def _field(cell: Cell) -> str:
    return guard_formula(as_text(cell)) if isinstance(cell, str) else as_text(cell)
