"""Finding the header of a sheet or a delimited file, below any title, if it has one at all."""

import re
from collections.abc import Sequence
from statistics import median_high

from service.formats import names
from service.formats.profile import Profile
from service.formats.records import ReadOptions
from service.formats.table import Header, Row

MAX_TITLE_LINES = 20
# Up to four words that do not start with a digit or end as a sentence does.
COLUMN_NAME = re.compile(r"(?![\d+-])(?:\S{1,30} ){0,3}\S{1,30}(?<![.!?。])")


def find_header(sample: Sequence[Row], options: ReadOptions) -> Header:
    if not sample:
        return Header()
    start = _row_with_known_names(sample, options)
    if start is None:
        start = _first_full_row(sample)
        if not _reads_as_header(sample[start], sample[start + 1 :]):
            width = median_high(len(row.cells) for row in sample[start:])
            return Header([""] * width, None, sample[start].number, _lines(sample[:start]))
    row = sample[start]
    return Header(
        _names(row, sample[start + 1 :]), row.number, row.number + 1, _lines(sample[:start])
    )


def count_known_roles(cells: Sequence[str], options: ReadOptions) -> int:
    """How many of the text and the label these cells name: 0, 1 or 2."""
    plain = {names.plain_name(cell) for cell in cells}
    asked_texts = {names.plain_name(name) for name in options.text_columns if not name.isdigit()}
    asked_label = "" if (options.label_column or "").isdigit() else options.label_column
    short = [cell for cell in cells if COLUMN_NAME.fullmatch(names.BRACKETED.sub("", cell).strip())]
    has_text = bool(asked_texts & plain) or any(map(_names_a_text, short))
    has_label = any(cell in names.LABEL for cell in short) or bool(
        asked_label and names.plain_name(asked_label) in plain
    )
    return has_text + has_label


def _names_a_text(cell: str) -> bool:
    return cell in names.TEXT or cell in names.SUBJECT


def _row_with_known_names(sample: Sequence[Row], options: ReadOptions) -> int | None:
    """Below the first full row it takes both names, as a label or a text may be `question`."""
    first_full = _first_full_row(sample)
    for start, row in enumerate(sample[:MAX_TITLE_LINES]):
        if start >= first_full and count_known_roles(row.cells, options) == 2:
            return None if start > first_full and _is_data(sample[start - 1 :]) else start
    below = sample[first_full + 1 :]
    unique = [
        cell
        for position, cell in enumerate(sample[first_full].cells)
        if cell.casefold() not in Profile(position, below).values
    ]
    is_known = count_known_roles(unique, options) and not _is_data(sample[first_full:])
    return first_full if is_known else None


def _first_full_row(sample: Sequence[Row]) -> int:
    usual = median_high(row.filled for row in sample)
    return next(start for start, row in enumerate(sample) if row.filled > usual / 2)


def _is_data(rows: Sequence[Row]) -> bool:
    """Whether a value of the first row comes again below it, other than in a repeated header."""
    first, *rest = rows
    below = [row for row in rest if row.cells != first.cells]
    return any(
        cell.casefold() in Profile(position, below).values
        for position, cell in enumerate(first.cells)
    )


def _reads_as_header(row: Row, below: Sequence[Row]) -> bool:
    """With no usual name to go by, a header is a row unlike the rest."""
    if row.filled < 2 or not below or _is_data([row, *below]):
        return False
    columns = [(cell, Profile(at, below)) for at, cell in enumerate(row.cells) if cell]
    if any(column.is_numeric and COLUMN_NAME.fullmatch(cell) for cell, column in columns):
        return True
    cell, longest = max(columns, key=lambda pair: pair[1].mean_length)
    stands_out = " " not in cell or len(cell) < longest.mean_length / 2
    return stands_out and all(COLUMN_NAME.fullmatch(cell) for cell, _ in columns)


def _names(header: Row, below: Sequence[Row]) -> list[str]:
    """Past the last name, only what most rows fill is a column. The rest is spill."""
    cells = list(header.cells)
    while not cells[-1] and len(Profile(len(cells) - 1, below).values) <= len(below) / 2:
        cells.pop()
    return cells


def _lines(rows: Sequence[Row]) -> list[str]:
    return [" ".join(filter(None, row.cells)) for row in rows]
