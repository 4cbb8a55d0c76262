"""Which words tell a label from the rest."""

import numpy as np

from service.bayes.compiled import Floats, Integers, Records


def telling_words(
    entries: Records, documents: Integers, labels: list[int], limit: int
) -> tuple[Records, Floats]:
    """Each label's best entries, best first, and how much likelier the word is there, as a log.

    `entries` are all the words' counts, and `documents` is by label id. A word ranks by that log
    ratio times how much more often the label has it, so it must be both typical and rare elsewhere.
    """
    _, word = np.unique(entries["key"], return_inverse=True)
    everywhere = np.bincount(word, entries["documents"])[word]
    chosen = np.isin(entries["label"], labels)
    entries, everywhere = entries[chosen], everywhere[chosen]

    own = documents[entries["label"]]
    here = entries["documents"] / own
    elsewhere = (everywhere - entries["documents"] + 0.5) / (documents.sum() - own + 1)
    log_odds = np.log(here / elsewhere)
    merit = np.where(log_odds > 0, log_odds * (here - elsewhere), log_odds)

    order = np.lexsort((entries["key"], -merit, entries["label"]))
    by_label = entries["label"][order]
    place_in_label = np.arange(len(order)) - np.searchsorted(by_label, by_label)
    best = order[place_in_label < limit]
    return entries[best], log_odds[best]
