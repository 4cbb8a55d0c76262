"""What a sample shows about one column."""

from collections.abc import Sequence
from statistics import fmean

from service.formats.cells import NUMBER
from service.formats.table import Row

ALWAYS_FEW = 5


class Profile:
    def __init__(self, position: int, sample: Sequence[Row]) -> None:
        self.position = position
        self.values = [cell.casefold() for row in sample if (cell := row.cell(position))]
        self.mean_length = fmean(map(len, self.values or [""]))

    @property
    def has_few_values(self) -> bool:
        distinct, filled = len(set(self.values)), len(self.values)
        return distinct < filled and distinct <= max(filled / 2, ALWAYS_FEW)

    @property
    def has_letters(self) -> bool:
        return any(character.isalpha() for value in self.values for character in value)

    @property
    def is_numeric(self) -> bool:
        return bool(self.values) and all(map(NUMBER.fullmatch, self.values))
