"""Telling whether a model is a small English one, which the `english` encoder would help."""

import numpy as np

from service import store
from service.bayes.text import Content, is_word, terms_of
from service.store import packing, schema
from service.usecases.core import ModelView, Service, reading

# Words that are common in English and rare in other languages.
_COMMON_WORDS = Content("the and you your my what with this that have are it how not of for")
_MIN_SHARE_WITH_ONE = 0.4
_MAX_DOCUMENTS_PER_LABEL = 100


def would_gain(service: Service, model_name: str) -> bool:
    with reading(service, model_name) as view:
        return is_small_and_english(view)


def is_small_and_english(view: ModelView) -> bool:
    """False if it has an encoder already, or one would take no part in its answers."""
    settings, labels = view.model.settings, view.labels
    if (
        settings.encoder
        or settings.base
        or not settings.rule.scores_meaning
        or settings.is_textbook
    ):
        return False
    if not 0 < labels.documents <= _MAX_DOCUMENTS_PER_LABEL * len(labels.in_use()):
        return False
    pages = store.filters.scan(view.connection, schema.documents, view.model.id, ["terms"])
    terms, common = (
        packing.unpack_terms([row.terms for row in next(pages)]),
        terms_of([_COMMON_WORDS]).keys,
    )
    found = np.flatnonzero(np.isin(terms.keys, common[is_word(common)]))
    texts = np.unique(terms.offsets.searchsorted(found, "right"))
    return len(texts) >= _MIN_SHARE_WITH_ONE * len(terms)
