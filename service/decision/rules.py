"""Decision rules. All that differs between kinds of model is behind `DecisionRule`."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from service.bayes.compiled import Floats, Integers
from service.bayes.counts.counts import Counts
from service.bayes.counts.vectors import Sums, Vectors
from service.bayes.methods.base import Method, Scores, rank
from service.bayes.methods.meaning import Meaning
from service.bayes.methods.textbook import TEXTBOOK, Textbook
from service.bayes.methods.tuned import Fit, Tuned
from service.bayes.one_vs_rest.meaning import OneVsRestMeaning
from service.bayes.one_vs_rest.textbook import Multinomial as OneVsRestTextbook
from service.bayes.tuning import metrics
from service.bayes.tuning.fitting import Penalties
from service.decision import thresholds
from service.decision.results import Result, Score
from service.errors import InvalidError
from service.results import Target

_NUMBER = re.compile(r"[+-]?([0-9]{1,15}(\.[0-9]{0,15})?|\.[0-9]{1,15})")
# Soft hyphens, zero-width spaces and marks of direction, which come along with pasted text.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")


@lru_cache(maxsize=1 << 14)
def fold_label(name: str) -> str:
    """Remove the differences that never tell two labels apart: case, width and spacing."""
    plain = unicodedata.normalize("NFKC", _INVISIBLE.sub("", name))
    return " ".join(unicodedata.normalize("NFKC", plain.casefold()).split())


class Cutoffs(NamedTuple):
    """How many labels an answer lists, and below what the model abstains."""

    top: int  # 0 for a model that cannot answer.
    min_probability: float
    min_coverage: float
    thresholds: Floats | None = None  # By column, and NaN for a label that has none.
    cut: float = Method.cut


class DecisionRule:
    """The default rule: a text has one label, the most probable. Other rules subclass it."""

    # The distinct documents that tuning needs, and how many of them must be in its sample.
    min_documents, min_sample = 100, 50
    # With fewer in the sample besides the commonest label's, a fit learns to answer only that.
    min_outside_commonest = 10
    penalties = Penalties(weights=0.5, biases=4, slopes=0.3, shrinkage=30)
    # Whether labels lie on a scale, where neighbours are bound to be mixed up.
    is_ordered = False
    # Whether `tuned` disregards unknown words, and the model abstains on a text off its topic.
    known_words_only = False
    # Whether an encoder takes part in the scores, and not only in telling what is off topic.
    scores_meaning = True
    # Whether an encoder can answer a label that has no documents.
    answers_by_names = True
    # A model that works gets at least this share of its answers wholly right.
    least_accuracy = 0.5
    max_explanations = 1  # For one text.
    needs_to_answer = "documents of at least two labels"
    textbook_methods: Mapping[str, type[Textbook | OneVsRestTextbook]] = TEXTBOOK
    # Settings that must keep their defaults, and why.
    refused_settings: ClassVar[Mapping[str, str]] = {}
    # Settings that make an evaluation stale under this rule, beyond those that do under any.
    settings_in_evaluation: Sequence[str] = ()
    # The evaluation's figures that only this rule has.
    extra_figures: Sequence[str] = ()
    # The fields of a `Result` that are added to a classified file.
    file_columns: Sequence[str] = ("label", "probability")

    def can_answer(self, sizes: Sequence[int], documents: int) -> bool:
        """Whether there is anything to tell apart, given each label's documents and the model's."""
        return len(sizes) > 1

    def tuned(self, counts: Counts, labels: Integers, fit: Fit | None) -> Method:
        return Tuned(counts, labels, fit, self.known_words_only)

    def meaning(
        self,
        counts: Counts,
        labels: Integers,
        tag: int,
        sums: Sums,
        names: Vectors,
        fit: Fit | None,
    ) -> Meaning | OneVsRestMeaning:
        """`labels` are the ids of the rows of `sums` and `names`."""
        if not (fit and fit.meaning and fit.meaning.tag == tag):
            return Meaning(sums, names, None, np.zeros(len(labels)))
        biases = dict(zip(fit.label_ids, fit.meaning.biases, strict=True))
        return Meaning(
            sums, names, fit.meaning, np.array([biases.get(x, 0) for x in labels.tolist()])
        )

    def label_key(self, name: str) -> str:
        """Names with the same key mean the same label."""
        return fold_label(name)

    def accepts(self, name: str) -> bool:
        return True

    def new_label_name(self, name: str, field: str) -> str:
        """How a new label is spelt. Raises an error if the rule does not accept it."""
        return name

    def check_labels(self, in_use: Sequence[str], allowed: Sequence[str]) -> None:
        """Raise an error if a model with these labels cannot follow this rule."""

    def label_values(self, names: Sequence[str]) -> Floats:
        """Each label's place on the scale, or zeros if there is none."""
        return np.zeros(len(names))

    def display_order(self, names: Sequence[str]) -> Iterable[int]:
        order: list[int] = np.lexsort((np.array(names), self.label_values(names))).tolist()
        return order

    def decide(
        self, scores: Scores, names: Sequence[str], values: Floats, cutoffs: Cutoffs
    ) -> list[Result]:
        """A result for each text. `names` and `values` describe the columns of the scores."""
        coverages = scores.coverage.tolist()
        top, min_probability, min_coverage, limits, _ = cutoffs
        if not top:
            results = [Result(None, None, "untrained", [], coverage) for coverage in coverages]
            return self._with_expected(results, [None] * len(results))
        depth = top if limits is None else min(max(top, thresholds.depth(limits)), len(names))
        columns, probabilities, means = rank(scores.log_scores, depth, values)
        ranked_names = map(names.__getitem__, columns[:, :top].ravel().tolist())
        ranked = list(
            map(Score, ranked_names, probabilities[:, :top].ravel().tolist(), strict=True)
        )
        results = []
        starts = range(0, len(ranked), top)
        for start, coverage, known in zip(starts, coverages, scores.known.tolist(), strict=True):
            best, listed = ranked[start], ranked[start : start + top]
            if not known:
                result = Result(None, None, "no_known_terms", listed, coverage)
            elif coverage < min_coverage:
                result = Result(None, None, "below_min_coverage", listed, coverage)
            elif best.probability < min_probability and limits is None:
                result = Result(None, None, "below_min_probability", listed, coverage)
            else:
                result = Result(best.label, best.probability, None, listed, coverage)
            results.append(result)
        if limits is not None:
            thresholds.apply(results, names, (columns, probabilities), limits, min_probability)
        return self._with_expected(results, means.tolist())

    def overrule(self, result: Result, target: Target, top: int) -> None:
        """Make it certain of what feedback said of the text."""
        label = str(target)
        others = [Score(each.label, 0.0) for each in result.scores if each.label != label]
        result.label, result.probability, result.abstained, result.taught = label, 1.0, None, True
        result.scores = [Score(label, 1.0), *others[: max(top - 1, 0)]]
        self._with_expected([result], self.label_values([label]).tolist())

    def margin(self, scores: Sequence[Score]) -> float:
        """How sure an answer is, from 0 to 1. Here that is the best label's lead on the second."""
        return scores[0].probability - scores[1].probability if len(scores) > 1 else 0.0

    def agreement(
        self, values: Floats, truths: Integers, means: Floats, weights: Floats
    ) -> dict[str, float | None]:
        """Those of `extra_figures` that compare places on a scale, by name."""
        return {}

    def _with_expected(self, results: list[Result], means: Sequence[float | None]) -> list[Result]:
        return results


class Mark(DecisionRule):
    """Ordinal classification: labels are numbers on a scale, and answers have an expected value."""

    min_documents, min_sample, min_outside_commonest = 20, 10, 2
    # An essay's mark depends much on its length, so the slopes are penalised less. Shrinking
    # would pull every expected mark towards the middle.
    penalties = Penalties(weights=10, biases=4, slopes=0.01, shrinkage=0)
    is_ordered = True
    # Otherwise padding an essay with made-up words would change its mark.
    known_words_only = True
    # An encoder reads only an essay's start, and says what it is about, not how good it is.
    scores_meaning = answers_by_names = False
    extra_figures = ("kappa", "adjacent_agreement")
    file_columns = (*DecisionRule.file_columns, "expected", "abstained")

    def label_key(self, name: str) -> str:
        return _as_number(fold_label(name)) or fold_label(name)

    def accepts(self, name: str) -> bool:
        return _as_number(name) is not None

    def new_label_name(self, name: str, field: str) -> str:
        if (number := _as_number(fold_label(name))) is None:
            reason = f"The model is ordinal, and {name!r} is not a number."
            raise InvalidError.of(field, reason, "label_not_numeric", label=name)
        return number

    def check_labels(self, in_use: Sequence[str], allowed: Sequence[str]) -> None:
        for name in (*in_use, *allowed):
            if not self.accepts(name):
                reason = f"Needs numeric labels, and {name!r} is not one."
                raise InvalidError.of("ordinal", reason, "labels_not_numeric", label=name)
        by_key: dict[str, str] = {}
        for name in in_use:
            if (other := by_key.setdefault(self.label_key(name), name)) != name:
                raise InvalidError.of("ordinal", f"Merge the labels {other!r} and {name!r} first.")

    def label_values(self, names: Sequence[str]) -> Floats:
        return np.array(names, np.float64)

    def agreement(
        self, values: Floats, truths: Integers, means: Floats, weights: Floats
    ) -> dict[str, float | None]:
        """Compares the true marks with `expected`, rounded to the nearest mark of the model."""
        scale = np.unique(values)
        true_steps, steps = metrics.nearest(scale, values[truths]), metrics.nearest(scale, means)
        return {
            "kappa": metrics.quadratic_kappa(scale[true_steps], scale[steps], weights),
            "adjacent_agreement": float(
                np.average(np.abs(true_steps - steps) <= 1, weights=weights)
            ),
        }

    def _with_expected(self, results: list[Result], means: Sequence[float | None]) -> list[Result]:
        for result, mean in zip(results, means, strict=True):
            result.expected = mean
        return results


ONE_LABEL, MARK = DecisionRule(), Mark()


def _as_number(name: str) -> str | None:
    """The plain spelling of a numeric label, such as 3 for 03.0, or None for any other label."""
    return f"{Decimal(name).normalize() + 0:f}" if _NUMBER.fullmatch(name) else None
