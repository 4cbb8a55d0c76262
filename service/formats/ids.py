"""Whether a column's values can serve as ids. A wrong id would replace another document."""

from array import array
from collections.abc import Iterable

from service.formats.records import Record


class IdCheck:
    """Keeps eight bytes for each id, not the ids."""

    def __init__(self) -> None:
        self._hashes = array("q")
        self._all_numbers = True
        self._has_first_number = False
        self._highest = 0

    def add(self, id_: str) -> None:
        self._hashes.append(hash(id_))
        if self._all_numbers and id_.isdecimal() and len(id_) < 10:
            self._highest = max(self._highest, int(id_))
            self._has_first_number |= int(id_) <= 1
        else:
            self._all_numbers = False

    @property
    def only_numbers_rows(self) -> bool:
        """Counting from 0 or 1, in any order, even with up to half of the rows deleted."""
        is_dense = self._highest <= 2 * len(self._hashes)
        return self._all_numbers and self._has_first_number and is_dense

    def first_repeat(self, records: Iterable[Record]) -> str | None:
        """Where an id first comes twice. The records are read only if a hash does."""
        import numpy as np  # slow to import

        hashes = np.sort(np.asarray(self._hashes))
        suspects = set(hashes[1:][hashes[1:] == hashes[:-1]].tolist())
        rows: dict[str | None, int] = {}
        for record in records if suspects else ():
            if record.id in rows:
                return f"rows {rows[record.id]} and {record.row} have the same id {record.id!r}"
            if hash(record.id) in suspects:
                rows[record.id] = record.row
        return None
