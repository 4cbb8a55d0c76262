"""The first rows of a file, from which the header and the columns are guessed."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from statistics import fmean

from service.formats.table import Row

MAX_SAMPLE_ROWS, MAX_SAMPLE_CELL_LENGTH = 1000, 300
# As many as a spreadsheet has. Guessing among millions of columns would take minutes.
MAX_SAMPLE_COLUMNS = 16_384
FEW_VALUES = 5
NUMBER = re.compile(r"[+-]?[0-9]+(?:[.,][0-9]+)?")
DATE = re.compile(r"[0-9]{1,4}([-/.])[0-9]{1,2}\1(?:[0-9]{4}|[0-9]{2})(?![0-9.])")


def take_sample(rows: Iterable[Row]) -> list[Row]:
    filled = (row for row in rows if any(map(str.strip, row.cells)))
    return [Row(row.number, clipped(row.cells)) for row in islice(filled, MAX_SAMPLE_ROWS)]


def clipped(cells: Iterable[str]) -> list[str]:
    return [cell.strip()[:MAX_SAMPLE_CELL_LENGTH] for cell in islice(cells, MAX_SAMPLE_COLUMNS)]


def are_few(distinct: int, filled: int) -> bool:
    """Whether so many different values in so many cells are a set to choose from."""
    return distinct < filled and distinct <= max(filled / 2, FEW_VALUES)


class ColumnStats:
    """What the sample shows about one column."""

    def __init__(self, position: int, sample: Sequence[Row]) -> None:
        self.position = position
        self.values = [cell.casefold() for row in sample if (cell := row.cell(position))]
        self.mean_length = fmean(map(len, self.values or [""]))

    @property
    def has_few_values(self) -> bool:
        return are_few(len(set(self.values)), len(self.values))

    @property
    def has_letters(self) -> bool:
        return any(character.isalpha() for value in self.values for character in value)

    @property
    def holds_numbers_or_dates(self) -> bool:
        matches = (NUMBER.fullmatch(value) or DATE.match(value) for value in self.values)
        return bool(self.values) and all(matches)
