"""Adding to `term_counts` the documents that were committed ahead of it.

A document touches as many pages of a large table as it has terms, and a thousand together touch
hardly more. So a single document for a large or busy model commits with its counts packed in its
own row, and the table follows within a second or two. Mirrors and totals never wait.
"""

from contextlib import suppress

from service.errors import NotFoundError
from service.store import models
from service.usecases.core.edit import editing
from service.usecases.core.service import Service


def settle(service: Service, only: str | None = None) -> None:
    with service.database.snapshot() as connection:
        behind = models.with_backlog(connection)
    for name in behind:
        if only in (None, name):
            with suppress(NotFoundError), editing(service, name) as edit:
                edit.settle_backlog()
