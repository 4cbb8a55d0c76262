"""The documents by which a model corrects its base: the newest of each label, within limits."""

from collections.abc import Mapping
from itertools import accumulate

import sqlalchemy as sa
from more_itertools import interleave_longest

from service.store import documents
from service.store.documents import DocumentRow
from service.store.schema import documents as table

# The work of correcting grows with the cube of the first, and is done again after every change.
MAX_EXAMPLES, _MAX_CHARACTERS = 256, 1 << 20

_NEWEST = (
    sa.select(table.c.position, sa.func.length(sa.type_coerce(table.c.content, sa.Text)))
    .where(table.c.model_id == sa.bindparam("model"))
    .order_by(table.c.position.desc())
    .limit(sa.bindparam("limit"))
)
_NEWEST_OF_LABEL = _NEWEST.where(table.c.label_id == sa.bindparam("label"))


def read(connection: sa.Connection, model_id: int, sizes: Mapping[int, int]) -> list[DocumentRow]:
    """`sizes` are the labels' numbers of documents, by id. The documents come oldest first."""
    if sum(sizes.values()) <= MAX_EXAMPLES:
        found = list(connection.execute(_NEWEST, {"model": model_id, "limit": MAX_EXAMPLES}))
    else:
        of_each = [
            connection.execute(
                _NEWEST_OF_LABEL, {"model": model_id, "label": label_id, "limit": limit}
            ).all()
            for label_id, limit in _quotas(sizes).items()
            if limit
        ]
        found = list(interleave_longest(*of_each))
    before = accumulate((length for _, length in found), initial=0)
    positions = [row[0] for row, used in zip(found, before, strict=False) if used < _MAX_CHARACTERS]
    pages = documents.at_positions(connection, model_id, positions)
    return sorted((row for page in pages for row in page), key=lambda row: row.position)


def _quotas(sizes: Mapping[int, int]) -> dict[int, int]:
    """Equal shares, by label id. What a small label leaves goes to the larger ones."""
    quotas, left = {}, MAX_EXAMPLES
    for done, label_id in enumerate(sorted(sizes, key=sizes.__getitem__)):
        quotas[label_id] = min(sizes[label_id], left // (len(sizes) - done))
        left -= quotas[label_id]
    return quotas
