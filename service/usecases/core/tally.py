"""Counts on their way into `term_counts`, merged in memory so that each row is written once."""

from collections.abc import Sequence

import sqlalchemy as sa

from service.bayes.compiled import Records
from service.bayes.counts.hash_table import HashTable
from service.bayes.text.characters import normalise
from service.bayes.text.spellings import Spellings
from service.bayes.text.terms import extract, in_pieces, in_runs
from service.config import MIB
from service.store import documents, term_counts
from service.store.documents import Document


class Tally:
    def __init__(self) -> None:
        self._table: HashTable | None = None
        self._spellings = Spellings()

    @property
    def nbytes(self) -> int:
        return 0 if self._table is None else self._table.nbytes + self._spellings.nbytes

    def add(self, some: Sequence[Document], spellings: Spellings | None = None) -> None:
        """Count documents by the terms they were stored with. Their texts give only spellings."""
        self.count(some, 1)
        if spellings is not None:
            self._spellings.update(spellings)
            return
        for texts in in_pieces([normalise(document.text) for document in some]):
            self._spellings.note(extract(texts))

    def count(self, some: Sequence[Document], copies: int) -> None:
        """For documents whose words are in the table already. Negative copies subtract."""
        for piece in in_runs(some, lambda document: len(document.terms), MIB):
            entries = documents.counts_of(piece, copies)
            self._table = self._table or HashTable(len(entries))
            self._table.add(entries)

    def write(self, connection: sa.Connection, model_id: int) -> Records:
        """Returns what it added, and is empty again."""
        entries, self._table = (self._table or HashTable()).entries(), None
        spellings, self._spellings = self._spellings.by_key(), Spellings()
        term_counts.add(connection, model_id, entries, spellings)
        return entries
