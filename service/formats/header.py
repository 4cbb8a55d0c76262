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
    row, *below = sample[start:]
    return Header(_names(row, below), row.number, row.number + 1, _lines(sample[:start]))


def count_known_roles(cells: Sequence[str], options: ReadOptions) -> int:
    """How many of the text and the label these cells name: 0, 1 or 2."""
    # One last word proves nothing: `Where is my message` is a text. It takes a pair.
    return 2 if _roles(cells, options, by_ending=True) == 2 else _roles(cells, options)


def _roles(cells: Sequence[str], options: ReadOptions, by_ending: bool = False) -> int:
    text = _has_name(cells, options.text_columns, names.TEXT, names.SUBJECT, by_ending=by_ending)
    return text + _has_name(cells, [options.label_column or ""], names.LABEL, by_ending=by_ending)


def _has_name(
    cells: Sequence[str], asked: Sequence[str], *usual: names.UsualNames, by_ending: bool = True
) -> bool:
    wanted = {names.plain_name(name) for name in asked if not name.isdigit()} - {""}
    if wanted.intersection(map(names.plain_name, cells)):
        return True
    return any(
        kind.rank(cell, by_ending) is not None
        for cell in cells
        if COLUMN_NAME.fullmatch(names.BRACKETED.sub("", cell).strip())
        for kind in usual
    )


def _row_with_known_names(sample: Sequence[Row], options: ReadOptions) -> int | None:
    """The row that names the most. Details such as `Class, 7B` may stand above it."""
    first = _first_full_row(sample)
    fits = {}
    for start in range(first, min(len(sample), first + MAX_TITLE_LINES)):
        row = sample[start]
        roles = count_known_roles(row.cells, options)
        has_body = _has_name(row.cells, options.text_columns, names.TEXT)
        is_placed = start == first or (row.filled > 1 and (roles == 2 or has_body))
        is_sure = _roles(row.cells, options) == 2
        if roles and is_placed and (is_sure or not _is_data(row, sample[first:])):
            fits[start] = (roles, has_body)
    best = max(fits, key=fits.__getitem__, default=first)
    follows_data = best > first and all(_is_data(row, sample) for row in sample[first:best])
    return best if fits and not follows_data else None


def _first_full_row(sample: Sequence[Row]) -> int:
    usual = median_high(row.filled for row in sample)
    return next(start for start, row in enumerate(sample) if row.filled > usual / 2)


def _is_data(row: Row, sample: Sequence[Row]) -> bool:
    """Whether a value of the row comes again in its column, other than in a repeated header."""
    others = [other for other in sample if other.cells != row.cells]
    return any(cell.casefold() in Profile(at, others).values for at, cell in enumerate(row.cells))


def _reads_as_header(row: Row, below: Sequence[Row]) -> bool:
    """With no usual name to go by, a header is a row unlike the rest."""
    if row.filled < 2 or not below or _is_data(row, below):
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
