"""A script that converts a workbook or a Parquet file on standard input to plain values.

It imports nothing from the service, so that it starts in a few milliseconds.
"""

import errno
import json
import pickle
import resource
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, TYPE_CHECKING, Any
from xml.parsers import expat

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

UNREADABLE, TOO_LARGE = 3, 4  # Exit statuses.
# calamine's own limit on a sheet's size, and PyO3's panic when Python has no memory left.
SIZE_ERRORS = ("limit exceeded", "PyObject pointer is null")
MAX_CPU_SECONDS = 120
BATCH_ROWS = 256
MAX_SHEET_ROWS, MAX_SHEET_COLUMNS = 2**20, 2**14
# What each cell within a sheet's outermost values counts towards the limit, even if it is empty.
BYTES_PER_CELL = 8
ODF_TABLE = "urn:oasis:names:tc:opendocument:xmlns:table:1.0 "

# A merged range, as its top row, its bottom row and its left column, counted from 0.
type Merge = tuple[int, int, int]


def write_workbook(source: IO[bytes], output: IO[bytes], max_bytes: int) -> None:
    """Write pickles: for each sheet `(name, is_hidden)`, then lists of `(row number, values)`."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum, load_workbook

    workbook = load_workbook(source)
    ods_merges, cells = _ods_merges(source), 0
    for about in workbook.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=ods_merges is None)
        bottom, right = sheet.end or (0, 0)
        cells += (bottom + 1) * (right + 1)
        if bottom >= MAX_SHEET_ROWS or right >= MAX_SHEET_COLUMNS:
            raise ValueError("more rows or columns than a sheet can have")
        if max_bytes and cells * BYTES_PER_CELL > max_bytes:
            raise MemoryError
        if ods_merges is None:
            merges = [(top, end[0], left) for (top, left), end in sheet.merged_cell_ranges or ()]
        else:
            merges = ods_merges[about.name]
        pickle.dump((about.name, about.visible != SheetVisibleEnum.Visible), output)
        rows = _filled_down(_rows(sheet), merges)
        while batch := list(islice(rows, BATCH_ROWS)):
            pickle.dump(batch, output)
        del sheet, rows  # Or two sheets would be in memory at once.


def _rows(sheet: CalamineSheet) -> Iterator[tuple[int, list[Any]]]:
    """The rows that have values, each from column A to its last value."""
    from python_calamine import CellError

    if sheet.start is None:
        return
    margin: list[Any] = [None] * sheet.start[1]
    for number, values in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True), 1):
        if values.count(None) == len(values):
            continue
        while values and values[-1] in (None, ""):
            values.pop()
        if values:
            yield number, margin + [v.value if isinstance(v, CellError) else v for v in values]


def _filled_down(
    rows: Iterator[tuple[int, list[Any]]], merges: list[Merge]
) -> Iterator[tuple[int, list[Any]]]:
    """Give a merged cell's value to each row beside it. Only its top row stores the value."""
    starting = defaultdict(list)
    for top, bottom, column in merges:
        starting[top + 1].append((bottom + 1, column))
    current: list[tuple[int, int, Any]] = []
    for number, values in rows:
        current = [merge for merge in current if merge[0] >= number]
        for _, column, value in current:
            values += [None] * (column + 1 - len(values))
            values[column] = value
        current += [
            (end, at, values[at]) for end, at in starting.get(number, ()) if at < len(values)
        ]
        yield number, values


def _ods_merges(source: IO[bytes]) -> dict[str, list[Merge]] | None:
    """Each sheet's merged ranges, which calamine does not give for ODS. None for other formats."""
    if not zipfile.is_zipfile(source) or "content.xml" not in zipfile.ZipFile(source).namelist():
        return None
    merges: dict[str, list[Merge]] = defaultdict(list)
    sheet, row, next_row, column = "", 0, 0, 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal sheet, row, next_row, column
        tag = tag.removeprefix(ODF_TABLE)
        if tag == "table":
            sheet, next_row = attributes.get(f"{ODF_TABLE}name", ""), 0
        elif tag == "table-row":
            row, column = next_row, 0
            next_row += int(attributes.get(f"{ODF_TABLE}number-rows-repeated", 1))
        elif tag in ("table-cell", "covered-table-cell"):
            if (height := int(attributes.get(f"{ODF_TABLE}number-rows-spanned", 1))) > 1:
                merges[sheet].append((row, row + height - 1, column))
            column += int(attributes.get(f"{ODF_TABLE}number-columns-repeated", 1))

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler = start
    with zipfile.ZipFile(source).open("content.xml") as content:
        parser.ParseFile(content)
    return merges


def write_parquet(source: IO[bytes], output: IO[bytes], max_rows: int) -> None:
    """Write JSON Lines, and stop soon after `max_rows`, for the caller to refuse the file."""
    import orjson
    from arro3.io import read_parquet

    count, batches = 0, read_parquet(source, batch_size=BATCH_ROWS)
    classes = _class_names(batches.schema.metadata)
    for batch in batches:
        names = batch.column_names
        for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            row = dict(zip(names, values, strict=True))
            for name in classes.keys() & row.keys():
                row[name] = _named(row[name], classes[name])
            output.write(orjson.dumps(row, _as_json, orjson.OPT_APPEND_NEWLINE))
        count += batch.num_rows
        if max_rows and count > max_rows:
            return


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    """Hugging Face stores a label as a number, and each column's names in the file's metadata."""
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
        # A column of lists wraps the description of its items in one of two ways.
        items = {
            name: each[0] if isinstance(each, list) else each.get("feature", each)
            for name, each in features.items()
        }
        return {n: each["names"] for n, each in items.items() if each.get("_type") == "ClassLabel"}
    except AttributeError, LookupError, TypeError, ValueError:
        return {}


def _named(value: object, names: list[str]) -> object:
    if isinstance(value, list):
        return [_named(each, names) for each in value]
    if not isinstance(value, int) or value >= len(names):
        return value
    return names[value] if value >= 0 else None  # A row without a label has -1.


def _as_json(value: object) -> str | None:
    """Older writers store text as bytes. Other bytes, such as an image's, are left out."""
    try:
        return value.decode() if isinstance(value, bytes) else str(value)
    except UnicodeError:
        return None


def _limit(kind: int, value: int) -> None:
    # It fails if the limit is already lower, and on macOS for memory.
    with suppress(ValueError, OSError):
        resource.setrlimit(kind, (value, value))


def main(kind: str, max_bytes: int, max_rows: int, max_memory: int) -> int:
    """With a `max_bytes` of 0, there are no limits."""
    _limit(resource.RLIMIT_CORE, 0)
    if max_bytes:
        _limit(resource.RLIMIT_AS, max_memory)
        _limit(resource.RLIMIT_FSIZE, max_bytes + 1)
        _limit(resource.RLIMIT_CPU, MAX_CPU_SECONDS)
    try:
        if kind == "parquet":
            write_parquet(sys.stdin.buffer, sys.stdout.buffer, max_rows)
        else:
            write_workbook(sys.stdin.buffer, sys.stdout.buffer, max_bytes)
    except ImportError:
        raise
    except BaseException as error:  # A panic in Rust is not an `Exception`.
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise
        is_large = isinstance(error, MemoryError) or any(m in str(error) for m in SIZE_ERRORS)
        return TOO_LARGE if is_large else UNREADABLE
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], *map(int, sys.argv[2:])))
