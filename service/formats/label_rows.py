"""Files that give each of a text's labels a row, as an SQL join does."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from service.formats.records import Joins, Record, SkippedRow
from service.results import labels_of

# Any file has a few texts whose labels contradict each other. More suggest that both labels apply.
_MIN_FURTHER_LABELS, _MIN_SHARE_OF_FURTHER_LABELS = 3, 0.1
# With more lists than this for each further label, each row is taken to name all of its labels.
_MAX_STRAY_LISTS = 0.1


class LabelRows:
    """Finds the rows that belong together. To save memory, it keeps only hashes of their texts."""

    def __init__(self) -> None:
        self._hashes, self._with_labels = array("q"), array("q")
        self._lists = 0

    def add(self, record: Record) -> None:
        if record.label:
            labels = labels_of(record.label)
            self._lists += len(labels) > 1
            self._hashes.append(hash(record.text))
            self._with_labels.append(hash((record.text, _folded(labels))))

    @cached_property
    def further_labels(self) -> int:
        """Once all are added: how many rows give the text of an earlier row other labels."""
        return len(np.unique(self._with_labels)) - len(np.unique(self._hashes))

    @property
    def has_many_further_labels(self) -> bool:
        share = _MIN_SHARE_OF_FURTHER_LABELS * len(self._hashes)
        return self.further_labels >= max(_MIN_FURTHER_LABELS, share)

    def joins(self, rows: Iterable[Record | SkippedRow | None], by_id: bool) -> Joins:
        """`rows` are read only if a text is repeated, in a file where hardly a row has a list.

        Without an id, a text's second row with the same label goes to a second document.
        """
        has_lists = self._lists > _MAX_STRAY_LISTS * self.further_labels
        wanted = set() if has_lists else repeated(self._hashes)
        repeats: Counter[tuple[int, frozenset[str]]] = Counter()  # By text and label.
        firsts: dict[tuple[int, int], int] = {}  # By text and repeat, its document's first row.
        labels: dict[int, list[str]] = {}
        joined: set[int] = set()
        for place, row in enumerate(rows if wanted else ()):
            if isinstance(row, Record) and row.label and hash(row.text) in wanted:
                id_, given = row.id if by_id else None, _folded(row.label)
                key = hash((row.content.identity, id_))
                if not id_:
                    repeats[key, given] += 1
                first = firsts.setdefault((key, repeats[key, given]), place)
                labels.setdefault(first, []).extend(row.label)
                if first != place:
                    joined.add(place)
        return Joins({at: list(dict.fromkeys(each)) for at, each in labels.items()}, joined)


def _folded(labels: Iterable[str]) -> frozenset[str]:
    return frozenset(map(str.casefold, labels))


def repeated(hashes: Sequence[int]) -> set[int]:
    ordered = np.sort(np.asarray(hashes))
    return set(ordered[1:][ordered[1:] == ordered[:-1]].tolist())
