"""Files that give each of a text's labels a row, as an SQL join does."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from service.formats.records import Joins, Record, SkippedRow
from service.results import labels_of


class LabelRows:
    """Finds the rows that belong together. To save memory, it keeps only hashes of their texts."""

    def __init__(self) -> None:
        self._hashes, self._with_label = array("q"), array("q")
        self._has_lists = False

    def add(self, record: Record) -> None:
        if record.label:
            labels = labels_of(record.label)
            self._has_lists |= len(labels) > 1
            self._hashes.append(hash(record.text))
            self._with_label.append(hash((record.text, labels[0].casefold())))

    def count_further_labels(self) -> int:
        """How many rows give the text of an earlier row a label that it has not had yet."""
        return len(np.unique(self._with_label)) - len(np.unique(self._hashes))

    def joins(self, rows: Iterable[Record | SkippedRow | None], by_id: bool) -> Joins:
        """`rows` are read only if a text is repeated, in a file where no row has several labels.

        Without an id, a text's second row with the same label goes to a second document.
        """
        wanted = set() if self._has_lists else repeated(self._hashes)
        repeats: Counter[tuple[int, str]] = Counter()  # By text and label.
        firsts: dict[tuple[int, int], int] = {}  # By text and repeat, its document's first row.
        labels: dict[int, list[str]] = {}
        joined: set[int] = set()
        for place, row in enumerate(rows if wanted else ()):
            if isinstance(row, Record) and row.label and hash(row.text) in wanted:
                id_, label = row.id if by_id else None, row.label[0]
                key = hash((row.content.identity, id_))
                if not id_:
                    repeats[key, label.casefold()] += 1
                first = firsts.setdefault((key, repeats[key, label.casefold()]), place)
                labels.setdefault(first, []).append(label)
                if first != place:
                    joined.add(place)
        return Joins({at: list(dict.fromkeys(each)) for at, each in labels.items()}, joined)


def repeated(hashes: Sequence[int]) -> set[int]:
    ordered = np.sort(np.asarray(hashes))
    return set(ordered[1:][ordered[1:] == ordered[:-1]].tolist())
