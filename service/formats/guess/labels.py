"""What a cell of the label column means: one label, a mark, or several labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from service.formats.guess import lists, names
from service.formats.records import without_zero_fraction
from service.formats.table import ListCell

BLANK_LABEL, SEVERAL_LABELS = "the label is blank", "there are several labels"
NAMES_NO_LABEL = "the label is a list or object that names no label"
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
    """The defaults read what a cell shows by itself. `suited` adds what the others show."""

    is_exact: bool = False  # Whether a text such as `['a']` is a label, and not a list.
    keeps_spelling: bool = False  # Whether `1.0` and `#N/A` are labels as they stand.
    separator: str | None = None
    has_brackets: bool = False
    respells_numbers: bool = False
    takes_only_marks: bool = False

    def suited(self, name: str, counts: Counter[str]) -> LabelReader:
        """`counts` are the column's labels as this reader gave them."""
        if self.keeps_spelling:
            return self
        if lists.are_unquoted_lists(counts):
            return self.splitting(",", has_brackets=True)
        separator, is_named = lists.find_separator(counts), names.MARK.rank(name) is not None
        words = [label for label in counts if not as_mark(label)]
        if sum(counts[word] for word in words) > MAX_SHARE_OF_WORDS * counts.total():
            return LabelReader(separator=separator)
        # Numbers alone do not make marks, since `404`, `500` and `other` are all good labels.
        are_marks = is_named or (bool(words) and NO_MARK.issuperset(map(str.casefold, words)))
        if not are_marks and any(_is_list_of_numbers(label, separator) for label in counts):
            return LabelReader(separator=",")
        return LabelReader(
            separator=None if separator == "," else separator,
            respells_numbers=any(as_mark(label) not in (label, None) for label in counts),
            takes_only_marks=are_marks and bool(words),
        )

    def splitting(self, separator: str, *, has_brackets: bool = False) -> LabelReader:
        return replace(self, separator=separator, has_brackets=has_brackets)

    def read(self, cell: str) -> str:
        """The label, which may be blank, or a `ListCell` if there is no one label."""
        if (labels := self.all_in(cell)) is None or len(labels) > 1:
            return ListCell(cell, labels)
        return labels[0] if labels else ""

    def all_in(self, cell: str) -> list[str] | None:
        """None for a list of something else than labels."""
        values = (
            self._split(cell.strip()) if (given := self.as_list(cell)) is None else given.values
        )
        if values is None:
            return None
        return list(dict.fromkeys(filter(None, map(self._spelt_plainly, values))))

    def as_list(self, cell: str) -> ListCell | None:
        """None unless the cell shows by itself that it is a list."""
        if isinstance(cell, ListCell):
            return cell
        return None if self.is_exact else lists.parse_list(cell.strip())

    def read_and_check(self, cell: str) -> tuple[str, str | None]:
        """The label, and any reason why its row cannot be used."""
        label = self.read(cell)
        return label, self.problem(label)

    def problem(self, label: str) -> str | None:
        if isinstance(label, ListCell):
            return SEVERAL_LABELS if label.values else NAMES_NO_LABEL
        if not label:
            return BLANK_LABEL
        if label in SPREADSHEET_ERRORS and not self.keeps_spelling:
            return f"the label is the spreadsheet error {label}"
        if self.takes_only_marks and not as_mark(label):
            return f"the label {label[:40]!r} is not a mark"
        return None

    def notes(self) -> list[str]:
        return []

    def _split(self, cell: str) -> Sequence[str]:
        if self.is_exact or not self.separator:
            return [cell]
        if self.has_brackets:
            return lists.split_in_brackets(cell)
        return lists.split(cell, self.separator)

    def _spelt_plainly(self, label: str) -> str:
        label = label.strip()
        if self.keeps_spelling:
            return label
        return without_zero_fraction((self.respells_numbers and as_mark(label)) or label)


def as_mark(label: str) -> str | None:
    """`2.5` for `2,5`, `２.５` or `2.5E+00`. None if it is not a number."""
    if not (match := MARK.fullmatch(unicodedata.normalize("NFKC", label))):
        return None
    mark = match[0].replace(",", ".")
    return f"{Decimal(mark).normalize():f}" if match["exponent"] else mark


def _is_list_of_numbers(label: str, separator: str | None) -> bool:
    """`2,5` is a mark. `2,7` is two labels if 2 and 7 are labels too, and `2,5,7` is three."""
    is_pair = separator == "," and TWO_NUMBERS.fullmatch(label)
    return bool(is_pair or THREE_NUMBERS.fullmatch(label))
