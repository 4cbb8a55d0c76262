"""What a row's label cells mean to a multi-label model: a list of labels, which may be empty."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from os.path import commonprefix

from service.formats.guess import lists
from service.formats.guess.labels import BLANK_LABEL, NAMES_NO_LABEL, LabelReader, as_mark
from service.formats.records import without_zero_fraction
from service.formats.table import listed

MAX_CELLS_KEPT, MAX_KEPT_LENGTH, MAX_CELLS_CITED = 20_000, 1000, 3
# The ways to say whether a label applies. One file keeps to one of them.
YES_AND_NO = [
    ({"1"}, {"0"}),
    ({"true", "t", "wahr", "vrai", "verdadero"}, {"false", "f", "falsch", "faux", "falso"}),
    ({"yes", "y", "ja", "oui", "sí"}, {"no", "n", "nein", "non"}),
    ({"x", "✓", "✔"}, set()),
]
APPLIES = {word: word in yes for yes, no in YES_AND_NO for word in yes | no}


def plain_answer(cell: str) -> str:
    """A cell of yes or no, as `APPLIES` would spell it."""
    answer = cell.strip().casefold()
    return answer if answer in APPLIES else without_zero_fraction(as_mark(answer) or answer)


@dataclass
class ListReader:
    """For cells that name labels. It keeps what it sees, since only all of them show the syntax."""

    labels: LabelReader
    blank_is_none: bool
    known_labels: frozenset[str]
    has_empty_lists: bool = False
    _unquoted: set[str] = field(default_factory=set)  # Cells that are not evidently lists.

    @property
    def has_bare_labels(self) -> bool:
        return bool(self._unquoted)

    def suited(self, name: str, counts: Counter[str]) -> ListReader:
        """A reader for the cells that this one has seen. Numbers are never marks here."""
        cells, labels = self._unquoted, self.labels
        if lists.are_in_brackets(cells):
            labels = labels.splitting(",", has_brackets=True)
        elif separator := lists.likeliest_separator(cells, counts, self.known_labels):
            labels = labels.splitting(separator)
        if labels == self.labels:
            return self
        return ListReader(labels, self.blank_is_none, self.known_labels)

    def read_and_check(self, *cells: str) -> tuple[list[str], str | None]:
        """The labels, and any reason why their row cannot be used."""
        found: list[str] = []
        says_none = self.blank_is_none
        for cell in cells:
            given = self.labels.as_list(cell)
            if (labels := self.labels.all_in(cell if given is None else given)) is None:
                return [], NAMES_NO_LABEL
            found += labels
            if given is not None and not given.values:
                says_none = self.has_empty_lists = True
            elif given is None and labels and len(self._unquoted) < MAX_CELLS_KEPT:
                self._unquoted.add(cell.strip()[:MAX_KEPT_LENGTH])
        if not (found or says_none):
            return [], BLANK_LABEL
        return list(dict.fromkeys(found)), next(filter(None, map(self.labels.problem, found)), None)

    def notes(self) -> list[str]:
        labels = {label for cell in self._unquoted for label in self.labels.all_in(cell) or ()}
        doubtful = lists.doubtful(labels)[:MAX_CELLS_CITED]
        if not doubtful or self.labels.is_exact:
            return []
        return [f'Read as one label: {listed(doubtful)}. For several, write a list: ["a", "b"].']


class FlagReader:
    """For a column for each label, which says whether that label applies."""

    def __init__(self, titles: Sequence[str], blank_is_none: bool) -> None:
        # Nested keys share a prefix, as spaCy's `cats.billing` and `cats.bug` do.
        prefix = commonprefix(list(titles)).rfind(".") + 1  # noqa: RUF071 (They are not paths.)
        self._names, self._blank_is_none = [title[prefix:] for title in titles], blank_is_none
        self.has_empty_lists = False

    def suited(self, name: str, counts: Counter[str]) -> FlagReader:
        return self

    def read_and_check(self, *cells: str) -> tuple[list[str], str | None]:
        answers = list(map(plain_answer, cells))
        for name, cell, answer in zip(self._names, cells, answers, strict=True):
            if answer and answer not in APPLIES:
                return [], f"{name!r} is {cell[:40]!r}, which is neither yes nor no"
        labels = [name for name, x in zip(self._names, answers, strict=True) if APPLIES.get(x)]
        if "" in answers and not self._blank_is_none:
            if not any(answers):
                return [], BLANK_LABEL
            # Beside ticks alone a blank means no. Where noes are written out, it is unanswered.
            if len(labels) + answers.count("") < len(answers):
                return [], f"{self._names[answers.index('')]!r} is blank"
        self.has_empty_lists |= not labels
        return labels, None

    def notes(self) -> list[str]:
        return []
