"""SQL, a module for each table. Functions take the connection of a running transaction.

Callers write `store.documents.insert(...)`, which tells these from the use cases of like names.
"""

from service.store import (
    changes,
    documents,
    examples,
    filters,
    imports,
    keys,
    label_sets,
    labels,
    models,
    review_items,
    revisions,
    sessions,
    stagings,
    term_counts,
    tombstones,
    traffic,
    tunings,
)

__all__ = [
    "changes",
    "documents",
    "examples",
    "filters",
    "imports",
    "keys",
    "label_sets",
    "labels",
    "models",
    "review_items",
    "revisions",
    "sessions",
    "stagings",
    "term_counts",
    "tombstones",
    "traffic",
    "tunings",
]
