"""Files for a multi-label model that give each of a text's labels a row, as an SQL join does."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from service.formats.records import Joins, Record, SkippedRow


class LabelRows:
    """Finds the rows that belong together. To save memory, it keeps only hashes of their texts."""

    def __init__(self) -> None:
        self._hashes = array("q")
        self._has_lists = False

    def add(self, record: Record) -> None:
        if isinstance(record.label, list) and record.label:
            self._has_lists |= len(record.label) > 1
            self._hashes.append(hash(record.text))

    def joins(self, rows: Iterable[Record | SkippedRow | None], by_id: bool) -> Joins:
        """`rows` are read only if a text is repeated, in a file where no row has several labels.

        A text's second row with some label goes to its second document, so every row counts.
        """
        wanted = set() if self._has_lists else repeated(self._hashes)
        seen: Counter[tuple[int, str]] = Counter()
        firsts: dict[tuple[int, int], int] = {}
        labels: dict[int, list[str]] = {}
        joined: set[int] = set()
        for place, row in enumerate(rows if wanted else ()):
            if isinstance(row, Record) and row.label and hash(row.text) in wanted:
                key, label = hash((row.content.identity, by_id and row.id)), row.label[0]
                seen[key, label.casefold()] += 1
                first = firsts.setdefault((key, seen[key, label.casefold()]), place)
                labels.setdefault(first, []).append(label)
                if first != place:
                    joined.add(place)
        return Joins(labels, joined)


def repeated(hashes: Sequence[int]) -> set[int]:
    ordered = np.sort(np.asarray(hashes))
    return set(ordered[1:][ordered[1:] == ordered[:-1]].tolist())
