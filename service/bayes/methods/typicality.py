"""Telling whether a text is on a model's topic, by its vocabulary and by its meaning."""

from math import log, sqrt
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from service.bayes.compiled import SLOT_SEED, Floats, Integers, Records, kernel
from service.bayes.counts.counts import Counts
from service.bayes.counts.lookup import find_any_spelling
from service.bayes.counts.vectors import Vectors
from service.bayes.text.terms import KIND_SHIFT, STEM, Terms, is_word

# A text is off topic this many standard deviations below the model's own, and somewhat more if
# those are few.
_DEVIATIONS, _DEVIATIONS_IN_MEANING, _FEW_TEXTS = 2.7, 3.0, 3


class Typicality(NamedTuple):
    """Per text, the Bhattacharyya coefficient between its terms' frequencies and the model's."""

    of_words: Floats
    of_stems: Floats
    log_lengths: Floats

    @classmethod
    def of(cls, counts: Counts, terms: Terms) -> Self:
        table = counts.terms.slots, counts.terms.cells, SLOT_SEED
        of_words, of_stems, words = _overlaps(table, terms.offsets, terms.keys, terms.occurrences)
        norm = np.sqrt(np.maximum(words * counts.totals.words.sum(), 1))
        return cls(of_words / norm, of_stems / norm, np.log1p(np.diff(terms.offsets)))


class Topic(Struct, frozen=True):
    """The least typicality of a model's own texts, which rises with their length."""

    # Stems show a topic best, except in scripts without spaces, where texts share few of them.
    by_stems: bool
    intercept: float
    slope: float
    log_lengths: tuple[float, float]  # The range within which the slope is taken to hold.

    @classmethod
    def fitted_to(cls, left_out: Typicality) -> Self:
        of_words, of_stems, log_lengths = left_out
        by_stems = bool(of_stems.mean() >= of_words.mean())
        values, centred = of_stems if by_stems else of_words, log_lengths - log_lengths.mean()
        slope = centred @ values / max(float(centred @ centred), 1)
        residuals = values - slope * log_lengths
        seen = float(log_lengths.min()) - log(2), float(log_lengths.max())
        return cls(by_stems, _least(residuals, _DEVIATIONS), float(slope), seen)

    def excludes(self, texts: Typicality) -> NDArray[np.bool_]:
        least: Floats = self.intercept + self.slope * texts.log_lengths.clip(*self.log_lengths)
        return (texts.of_stems if self.by_stems else texts.of_words) < least


class MeaningTopic(Struct, frozen=True):
    """The direction of the mean of a model's vectors, and the least cosine of its own to that."""

    tag: int
    centre: list[float]
    least: float

    @classmethod
    def fitted_to(cls, tag: int, vectors: Vectors) -> Self:
        total = vectors.sum(axis=0, dtype=np.float64)
        others = total - vectors
        cosines = np.vecdot(vectors, others) / np.linalg.norm(others, axis=1)
        centre = total / np.linalg.norm(total)
        return cls(tag, centre.tolist(), _least(cosines, _DEVIATIONS_IN_MEANING))

    def excludes(self, vectors: Vectors) -> NDArray[np.bool_]:
        is_far: NDArray[np.bool_] = vectors @ self.centre < self.least
        return is_far & vectors.any(axis=1)


def _least(values: Floats, deviations: float) -> float:
    return float(values.mean() - deviations * (1 + _FEW_TEXTS / len(values)) * values.std())


@kernel
def _overlaps(
    table: tuple[Records, Records, int], offsets: Integers, keys: Integers, occurrences: Integers
) -> Floats:
    """Per text: sqrt(occurrences in it * in the model), summed by word and by stem; its length."""
    slots, cells, seed = table
    found, sums = find_any_spelling(slots, seed, keys), np.zeros((3, len(offsets) - 1))
    for text in range(len(offsets) - 1):
        for index in range(offsets[text], offsets[text + 1]):
            is_stem = keys[index] >> KIND_SHIFT == STEM
            if is_stem or is_word(keys[index]):
                row, in_model = slots[found[index]], 0
                for place in range(row["start"], row["start"] + row["size"]):
                    in_model += cells[place]["occurrences"]
                sums[int(is_stem), text] += sqrt(in_model * occurrences[index])
                sums[2, text] += is_stem * occurrences[index]
    return sums
