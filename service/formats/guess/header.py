"""Finds the header of a sheet or a delimited file, below any title, if it has one at all."""

import re
from collections.abc import Iterable, Sequence
from statistics import median_high

from service.formats.guess import names
from service.formats.guess.sample import ColumnStats, clipped, take_sample
from service.formats.raw_file import ReadOptions
from service.formats.table import Header, Row

MAX_TITLE_LINES = 20
USUAL_NAMES = (names.TEXT, names.SUBJECT, names.LABEL, names.ID)
DASHES = re.compile(r":?-+:?")
# Up to four words that do not start with a digit or end as a sentence does.
COLUMN_NAME = re.compile(r"(?![\d+-])(?:\S{1,30} ){0,3}\S{1,30}(?<![.!?。])")


def find_header(rows: Iterable[Row], options: ReadOptions) -> Header:
    sample = take_sample(rows)
    if not sample:
        return Header()
    if (start := _row_above_dashes(sample)) is not None:
        row, dashes, *below = sample[start:]
        return Header(_names(row, below), row.number, dashes.number + 1, _lines(sample[:start]))
    start = _row_with_known_names(sample, options)
    if start is None:
        start = _first_full_row(sample)
        if not _looks_like_header(sample[start], sample[start + 1 :]):
            width = median_high(len(row.cells) for row in sample[start:])
            return Header([""] * width, None, sample[start].number, _lines(sample[:start]))
    row, *below = sample[start:]
    return Header(_names(row, below), row.number, row.number + 1, _lines(sample[:start]))


def count_known_roles(cells: Sequence[str], options: ReadOptions) -> int:
    """How many of the two roles, text and label, these cells have a column name for."""
    # A last word alone is no evidence, or the text `Where is my message` would be a header.
    names_both = len(cells) > 1 and all(_roles(cells, options, by_ending=True))
    return 2 if names_both else sum(_roles(cells, options, by_ending=False))


def _roles(cells: Sequence[str], options: ReadOptions, by_ending: bool) -> tuple[bool, bool]:
    """Whether the cells name a text column, and whether they name a label column."""
    text = _has_name(cells, options.text_columns, [names.TEXT, names.SUBJECT], by_ending)
    return text, _has_name(cells, [options.label_column or ""], [names.LABEL], by_ending)


def _has_name(
    cells: Sequence[str], asked: Sequence[str], usual: list[names.UsualNames], by_ending: bool
) -> bool:
    wanted = {names.plain_name(name) for name in asked if not name.isdigit()} - {""}
    return any(
        names.plain_name(cell) in wanted
        or (
            COLUMN_NAME.fullmatch(names.BRACKETED.sub("", cell).strip())
            and any(kind.rank(cell, by_ending) is not None for kind in usual)
        )
        for cell in clipped(cells)
    )


def _row_above_dashes(sample: Sequence[Row]) -> int | None:
    """Markdown and database clients underline the header, which is their first full row."""
    first = _first_full_row(sample)
    below = sample[first + 1].cells if first + 1 < len(sample) else []
    return first if len(below) > 1 and all(map(DASHES.fullmatch, below)) else None


def _row_with_known_names(sample: Sequence[Row], options: ReadOptions) -> int | None:
    """The index of the row that names the most roles. Lines such as `Class, 7B` may be above it."""
    first = _first_full_row(sample)
    scores = {}
    for index, row in enumerate(sample[first : first + MAX_TITLE_LINES], first):
        roles = count_known_roles(row.cells, options)
        names_body = _has_name(row.cells, options.text_columns, [names.TEXT], by_ending=True)
        # Below the first full row, a header needs more evidence than a subject's or label's name.
        is_candidate = index == first or (row.filled_cells > 1 and (roles == 2 or names_body))
        is_certain = roles == 2 and all(_roles(row.cells, options, by_ending=False))
        if roles and is_candidate and (is_certain or not _is_data(row, sample[first:])):
            scores[index] = (roles, names_body)
    best = max(scores, key=scores.__getitem__, default=first)
    follows_data = best > first and all(_is_data(row, sample) for row in sample[first:best])
    return best if scores and not follows_data else None


def _first_full_row(sample: Sequence[Row]) -> int:
    """The index of the first row below the title: one with over half the usual number of cells."""
    usual = median_high(row.filled_cells for row in sample)
    return next(start for start, row in enumerate(sample) if row.filled_cells > usual / 2)


def _is_data(row: Row, sample: Sequence[Row]) -> bool:
    """Whether values of the row come again in their columns, other than in a repeated header."""
    others = [other for other in sample if other.cells != row.cells]
    columns = [(cell, ColumnStats(at, others)) for at, cell in enumerate(row.cells) if cell]
    new = [(cell, column) for cell, column in columns if cell.casefold() not in column.values]
    repeated = len(columns) - len(new)
    if not repeated or not all(COLUMN_NAME.fullmatch(cell) for cell, _ in columns):
        return repeated > 0
    # A column named `Cleared` may hold the value `Cleared`, so the other cells can outvote it.
    return repeated >= sum(_signs_of_a_name(cell, column) for cell, column in new)


def _signs_of_a_name(cell: str, column: ColumnStats) -> int:
    """For a word that is not among the column's values."""
    is_usual = any(usual.rank(cell, by_ending=False) is not None for usual in USUAL_NAMES)
    return is_usual + (column.holds_numbers_or_dates or (is_usual and column.has_few_values))


def _looks_like_header(row: Row, below: Sequence[Row]) -> bool:
    """Without a usual name, a header is words above numbers, or short cells above long text."""
    if row.filled_cells < 2 or not below or _is_data(row, below):
        return False
    columns = [(cell, ColumnStats(at, below)) for at, cell in enumerate(row.cells) if cell]
    if any(
        column.holds_numbers_or_dates and COLUMN_NAME.fullmatch(cell) for cell, column in columns
    ):
        return True
    cell, longest = max(columns, key=lambda pair: pair[1].mean_length)
    stands_out = " " not in cell or len(cell) < longest.mean_length / 2
    return stands_out and all(COLUMN_NAME.fullmatch(cell) for cell, _ in columns)


def _names(header: Row, below: Sequence[Row]) -> list[str]:
    """A blank name at the end counts as a column only if most rows have a value in it."""
    cells = list(header.cells)
    while not cells[-1] and len(ColumnStats(len(cells) - 1, below).values) <= len(below) / 2:
        cells.pop()
    return cells


def _lines(rows: Sequence[Row]) -> list[str]:
    return [" ".join(filter(None, row.cells)) for row in rows]
