"""What a cell of the label column means: one label, a mark, or several labels."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal

from service.formats.guess import lists, names
from service.formats.records import without_zero_fraction
from service.formats.table import SeveralValues

BLANK_LABEL = "the label is blank"
SPREADSHEET_ERRORS = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
# `1,000` is left out, because its comma may be a decimal point or group thousands.
MARK = re.compile(r"[+-]?[0-9]+(?:\.[0-9]+|,[0-9]{1,2})?(?P<exponent>[eE][+-][0-9]{1,2})?")
THREE_NUMBERS = re.compile(r"[0-9]+(?:, ?[0-9]+){2,}")
TWO_NUMBERS = re.compile(r"[0-9]+, ?(?!(?:5|25|50|75)$)[0-9]+")
# What teachers write where there is no mark.
NO_MARK = {"absent", "abs", "missing", "excused", "exempt", "ill", "sick", "n/a", "-", "–", "?"}
MAX_SHARE_OF_WORDS = 1 / 3


@dataclass(frozen=True)
class LabelReader:
    """The defaults read what a cell shows by itself. `for_column` adds what the others show."""

    is_exact: bool = False
    separator: str | None = None
    has_brackets: bool = False
    respells_numbers: bool = False
    takes_only_marks: bool = False

    @classmethod
    def for_column(cls, name: str, counts: Counter[str]) -> "LabelReader":
        """`counts` are the column's labels as the default reader gives them."""
        if lists.are_unquoted_lists(counts):
            return cls(separator=",", has_brackets=True)
        separator, is_named = lists.find_separator(counts), names.MARK.rank(name) is not None
        words = [label for label in counts if not _as_mark(label)]
        if sum(counts[word] for word in words) > MAX_SHARE_OF_WORDS * counts.total():
            return cls(separator=separator)
        # Numbers alone do not make marks, since `404`, `500` and `other` are all good labels.
        are_marks = is_named or (bool(words) and NO_MARK.issuperset(map(str.casefold, words)))
        if not are_marks and any(_is_list_of_numbers(label, separator) for label in counts):
            return cls(separator=",")
        return cls(
            separator=None if separator == "," else separator,
            respells_numbers=any(_as_mark(label) not in (label, None) for label in counts),
            takes_only_marks=are_marks and bool(words),
        )

    def read(self, cell: str) -> str:
        """The label, which may be blank, or `SeveralValues`."""
        values = cell.values if isinstance(cell, SeveralValues) else self._values(cell.strip())
        labels = list(dict.fromkeys(filter(None, map(self._spelt_plainly, values))))
        if len(labels) > 1 or (isinstance(cell, SeveralValues) and not values):
            return SeveralValues(cell, labels)
        return labels[0] if labels else ""

    def read_and_check(self, cell: str) -> tuple[str, str | None]:
        """The label, and any reason why its row cannot be used."""
        label = self.read(cell)
        return label, self._problem(label)

    def _problem(self, label: str) -> str | None:
        if isinstance(label, SeveralValues):
            unnamed = "the label is a list or object that names no label"
            return "there are several labels" if label.values else unnamed
        if not label:
            return BLANK_LABEL
        if label in SPREADSHEET_ERRORS and not self.is_exact:
            return f"the label is the spreadsheet error {label}"
        if self.takes_only_marks and not _as_mark(label):
            return f"the label {label[:40]!r} is not a mark"
        return None

    def _values(self, cell: str) -> list[str]:
        if self.is_exact:
            return [cell]
        if (values := lists.parse_list(cell)) is not None:
            return values
        if self.separator:
            return lists.split(cell[1:-1] if self.has_brackets else cell, self.separator)
        return [cell]

    def _spelt_plainly(self, label: str) -> str:
        label = label.strip()
        if self.is_exact:
            return label
        return without_zero_fraction((self.respells_numbers and _as_mark(label)) or label)


def _as_mark(label: str) -> str | None:
    """`2.5` for `2,5`, `２.５` or `2.5E+00`. None if it is not a number."""
    if not (match := MARK.fullmatch(unicodedata.normalize("NFKC", label))):
        return None
    mark = match[0].replace(",", ".")
    return f"{Decimal(mark).normalize():f}" if match["exponent"] else mark


def _is_list_of_numbers(label: str, separator: str | None) -> bool:
    """`2,5` is a mark. `2,7` is two labels if 2 and 7 are labels too, and `2,5,7` is three."""
    is_pair = separator == "," and TWO_NUMBERS.fullmatch(label)
    return bool(is_pair or THREE_NUMBERS.fullmatch(label))
