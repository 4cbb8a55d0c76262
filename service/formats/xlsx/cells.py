"""How XLSX spells a cell's position and its content."""

import re
from functools import cache

from service.formats.table import Cell, as_text, cell_text
from service.formats.writers import Mark

MAX_COLUMNS = 2**14
DECIMALS = 4
REFERENCE = re.compile(r"\$?([A-Z]{1,3})\$?([0-9]{1,7})", re.IGNORECASE)
# What XML cannot hold is written as `_x000D_`, and so is the `_` of a text that looks like that.
ESCAPED = re.compile(r"[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def position(reference: str) -> tuple[int, int]:
    """The column and the row of a cell such as `B7`, both from 1."""
    if not (match := REFERENCE.fullmatch(reference)):
        raise ValueError(f"{reference!r} is not a cell")
    return _column_number(match[1]), int(match[2])


def corners(reference: str) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of a range such as `A1:B7`, or of one cell."""
    first, _, last = reference.partition(":")
    return *position(first), *position(last or first)


@cache
def _column_number(letters: str) -> int:
    return sum((int(letter, 36) - 9) * 26**at for at, letter in enumerate(reversed(letters)))


@cache
def column_letters(number: int) -> str:
    rest, last = divmod(number - 1, 26)
    return (column_letters(rest) if rest else "") + chr(ord("A") + last)


def escape_text(text: str) -> str:
    return ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", as_text(text))


def as_stored(answer: Cell) -> Cell:
    """Marks and probabilities become rounded numbers."""
    if isinstance(answer, list):
        return cell_text(answer)
    if isinstance(answer, Mark):
        return float(answer)
    return round(answer, DECIMALS) if isinstance(answer, float) else answer
