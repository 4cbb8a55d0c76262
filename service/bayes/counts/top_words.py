"""The words that best distinguish a label from the others."""

import numpy as np

from service.bayes.compiled import Floats, Integers, Records
from service.bayes.counts.counts import ALL_LABELS


def top_entries(
    entries: Records, documents: Integers, labels: list[int], limit: int
) -> tuple[Records, Floats]:
    """Each label's best entries, best first, and the log ratio of the word's frequencies.

    `entries` are all the words' counts, and `documents` is by label id. A word ranks by its log
    ratio times the difference in frequency, so it must be both common here and rare elsewhere.
    """
    _, word = np.unique(entries["key"], return_inverse=True)
    # A multi-label model counts a document under several labels, but once under `ALL_LABELS`.
    counts_once = (entries["label"] == ALL_LABELS) | (documents[ALL_LABELS] == 0)
    everywhere = np.bincount(word, entries["documents"] * counts_once)[word]
    total = documents[ALL_LABELS] or documents.sum()
    chosen = np.isin(entries["label"], labels)
    entries, everywhere = entries[chosen], everywhere[chosen]

    own = documents[entries["label"]]
    here = entries["documents"] / own
    elsewhere = (everywhere - entries["documents"] + 0.5) / (total - own + 1)
    log_odds = np.log(here / elsewhere)
    relevance = np.where(log_odds > 0, log_odds * (here - elsewhere), log_odds)

    order = np.lexsort((entries["key"], -relevance, entries["label"]))
    by_label = entries["label"][order]
    place_in_label = np.arange(len(order)) - np.searchsorted(by_label, by_label)
    best = order[place_in_label < limit]
    return entries[best], log_odds[best]
