"""placeholder doc"""

from dataclasses import dataclass
from math import log, log1p, sqrt

import numpy as np

from service.bayes.compiled import SLOT_SEED, Floats, Integers, Records, kernel
from service.bayes.counts import Counts
from service.bayes.method import Method, Scores, find_slots, word_coverage
from service.bayes.terms import KIND_NAMES, KIND_SHIFT, Terms

_SHAPES = 4
STARTING_WEIGHTS = np.array([*[0.15, 0.3, 0.5, 1.0] * len(KIND_NAMES), 0.3])


@dataclass(frozen=True)
class Fit:
    """What tuning found. It is stored as JSON, so it holds only lists and numbers."""

    weights: list[float]
    label_ids: list[int]
    biases: list[float]
    slopes: list[float]
    lengths: list[float]  # The lowest, mean and highest, as `log_length` measures them.
    best_method: str
    least_coverage: float


class Tuned(Method):
    name = "tuned"

    def __init__(self, counts: Counts, labels: Integers, fit: Fit | None = None) -> None:
        super().__init__(counts, labels)
        self.calibrated = fit is not None
        sizes = counts.totals.sizes
        self._scales = sizes.sum() / max(len(labels), 1) / np.maximum(sizes, 1)
        self._log_sizes = np.log(self.documents + 0.5)
        self._weights = np.array(fit.weights) if fit else STARTING_WEIGHTS
        self._baseline = self._weights[-1] * self._log_sizes
        self._slopes = np.zeros(len(labels))
        self._lengths = tuple(fit.lengths) if fit else (0.0, 0.0, 0.0)
        if fit:
            by_id = np.zeros((2, max(len(sizes), *fit.label_ids) + 1))
            by_id[:, fit.label_ids] = fit.biases, fit.slopes
            self._baseline += by_id[0, labels]
            self._slopes = by_id[1, labels]
        self._weighing = counts.begin_weighing()

    def score(self, terms: Terms) -> Scores:
        return Scores(*self._score(terms, self.columns, self._baseline, self._slopes))

    def term_scores(self, terms: Terms, columns: Integers) -> Floats:
        nothing = np.zeros(len(columns))
        chosen = self.columns_of(self.labels[columns])
        alone = self._score(terms.one_by_one(), chosen, nothing, nothing)[0]
        return alone * (_damping(len(terms.keys)) / _damping(1))

    def own_share(self, terms: Terms, labels: Integers, copies: Integers) -> Floats:
        """Roughly what learned texts, just scored, add to their own labels' scores."""
        table = self.counts.terms
        return _own_share(
            (table.slots, table.cells, SLOT_SEED), terms.offsets, terms.keys, labels, copies
        )

    def features(self, terms: Terms) -> tuple[Floats, int]:
        """For one text: per label, what each weight multiplies; and how many terms are known."""
        table = self.counts.terms
        features = np.zeros((len(self.labels) + 1, len(STARTING_WEIGHTS)))
        known = _add_features(
            (table.slots, table.cells, SLOT_SEED), terms.keys, self.columns, self._scales, features
        )
        features[:-1, -1] = self._log_sizes
        return features[:-1], known

    def _score(
        self, terms: Terms, columns: Integers, baseline: Floats, slopes: Floats
    ) -> tuple[Floats, Floats, Integers]:
        table = self.counts.terms
        return _score(
            (table.slots, table.cells, SLOT_SEED),
            (terms.offsets, terms.keys, terms.occurrences),
            (columns, self._scales, baseline, slopes),
            (self._weights, self._weighing, len(self.labels)),
            self._lengths,
        )


@kernel
def _damping(terms: int) -> float:
    return 1 / sqrt(terms + 1)


@kernel
def _shapes(
    cells: Records, start: int, size: int, scales: Floats, labels: int, shapes: Floats
) -> None:
    total = spread = 0.0
    for offset in range(size):
        cell = cells[start + offset]
        rate = cell["documents"] * scales[cell["label"]]
        total += rate
        spread += rate * log(rate)
        shapes[offset, 0], shapes[offset, 2] = log1p(rate / 0.1), log1p(rate / 2)
    focus = 1 - (log(total) - spread / total) / log(max(labels, 2))
    for offset in range(size):
        shapes[offset, 1], shapes[offset, 3] = focus * shapes[offset, 0], focus * shapes[offset, 2]


@kernel
def _score(
    table: tuple[Records, Records, int],
    terms: tuple[Integers, Integers, Integers],
    labels: tuple[Integers, Floats, Floats, Floats],
    weighing: tuple[Floats, int, int],
    lengths: tuple[float, ...],
) -> tuple[Floats, Floats, Integers]:
    slots, cells, seed = table
    offsets, keys, occurrences = terms
    columns, scales, baseline, slopes = labels
    weights, weighing_number, label_count = weighing
    texts = len(offsets) - 1
    log_scores = np.empty((texts, len(baseline)))
    coverage, known = np.empty(texts), np.zeros(texts, np.int64)
    sums, shapes = np.empty(len(baseline) + 1), np.empty((label_count, _SHAPES))
    found = find_slots(slots, seed, keys)

    for text in range(texts):
        start, end = offsets[text], offsets[text + 1]
        sums[:] = 0
        for index in range(start, end):
            row = slots[found[index]]
            if row["size"] == 0:
                continue
            known[text] += 1
            if row["weighed"] != weighing_number:
                row["weighed"] = weighing_number
                _shapes(cells, row["start"], row["size"], scales, label_count, shapes)
                first = ((keys[index] >> KIND_SHIFT) - 1) * _SHAPES
                for offset in range(row["size"]):
                    weight = 0.0
                    for shape in range(_SHAPES):
                        weight += weights[first + shape] * shapes[offset, shape]
                    cells[row["start"] + offset]["weight"] = weight
            for place in range(row["start"], row["start"] + row["size"]):
                sums[columns[cells[place]["label"]]] += cells[place]["weight"]
        damping = _damping(end - start)
        length = min(max(log1p(known[text]), lengths[0]), lengths[2]) - lengths[1]
        for column in range(len(baseline)):
            log_scores[text, column] = (
                damping * sums[column] + baseline[column] + slopes[column] * length
            )
        coverage[text] = word_coverage(slots, found, keys, occurrences, start, end)
    return log_scores, coverage, known


@kernel
def _add_features(
    table: tuple[Records, Records, int],
    keys: Integers,
    columns: Integers,
    scales: Floats,
    features: Floats,
) -> int:
    slots, cells, seed = table
    label_count = len(features) - 1
    shapes = np.empty((label_count, _SHAPES))
    damping, known = _damping(len(keys)), 0
    for index, slot in enumerate(find_slots(slots, seed, keys)):
        row = slots[slot]
        if row["size"] > 0:
            known += 1
            _shapes(cells, row["start"], row["size"], scales, label_count, shapes)
            first = ((keys[index] >> KIND_SHIFT) - 1) * _SHAPES
            for offset in range(row["size"]):
                column = columns[cells[row["start"] + offset]["label"]]
                for shape in range(_SHAPES):
                    features[column, first + shape] += damping * shapes[offset, shape]
    return known


@kernel
def _own_share(
    table: tuple[Records, Records, int],
    offsets: Integers,
    keys: Integers,
    labels: Integers,
    copies: Integers,
) -> Floats:
    slots, cells, seed = table
    found = find_slots(slots, seed, keys)
    shares = np.zeros(len(labels))
    for text, label in enumerate(labels):
        for index in range(offsets[text], offsets[text + 1]):
            row = slots[found[index]]
            for place in range(row["start"], row["start"] + row["size"]):
                if cells[place]["label"] == label:
                    shares[text] += (
                        cells[place]["weight"] * copies[text] / cells[place]["documents"]
                    )
                    break
        shares[text] *= _damping(offsets[text + 1] - offsets[text])
    return shares
