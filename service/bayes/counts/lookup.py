"""Finding a text's terms in the counts, with an unknown word read as another spelling of it."""

from service.bayes.compiled import Integers, Records, kernel
from service.bayes.counts.hash_table import FREE, find_slot, find_slots
from service.bayes.text.terms import VARIANT, WORD, is_variant, is_word, with_kind


@kernel
def find_any_spelling(slots: Records, seed: int, keys: Integers) -> Integers:
    """Each term's slot. A word and its variant get one between them, so that they count once.

    That is the word's own if it is known, or else its skeleton's as a word, or else as a variant.
    """
    found = find_slots(slots, seed, keys)
    for index, key in enumerate(keys):
        if is_word(key) & (slots[found[index]]["size"] == 0):
            found[index] = find_slot(slots, seed, with_kind(VARIANT, key))
        elif is_variant(key):
            as_word = find_slot(slots, seed, with_kind(WORD, key))
            if slots[as_word]["size"] > 0:
                found[index] = as_word
            if index > 0 and is_word(keys[index - 1]):
                if slots[found[index - 1]]["size"] == 0:
                    found[index - 1] = found[index]
                found[index] = find_slot(slots, seed, FREE)
    return found
