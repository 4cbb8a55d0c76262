"""The rule by which a text has any number of labels: each that reaches its cut."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from msgspec import UNSET

from service.bayes.compiled import Floats, Integers
from service.bayes.counts.counts import Counts
from service.bayes.counts.vectors import Sums, Vectors
from service.bayes.methods.base import Method, Scores
from service.bayes.methods.tuned import Fit
from service.bayes.one_vs_rest.base import select
from service.bayes.one_vs_rest.meaning import OneVsRestMeaning
from service.bayes.one_vs_rest.textbook import TEXTBOOK
from service.bayes.one_vs_rest.tuned import TunedOneVsRest
from service.decision.results import Result, Score
from service.decision.rules import Cutoffs, DecisionRule
from service.results import Target

_NO_THRESHOLDS = np.zeros(0)


class MultiLabel(DecisionRule):
    min_documents, min_sample = 50, 25
    answers_by_names = False
    least_accuracy = 0.05
    max_explanations = 10
    file_columns = ("labels", "abstained")
    needs_to_answer = "documents that differ in their labels"
    textbook_methods = TEXTBOOK
    settings_in_evaluation = ("min_probability",)
    extra_figures = ("micro_f1", "cut")
    refused_settings: ClassVar[Mapping[str, str]] = {
        "ordinal": "A multi-label model cannot have marks for labels.",
        "base": "A multi-label model cannot start from a base.",
        "priors": "A multi-label model has no priors to share out. Use `thresholds` instead.",
    }

    def can_answer(self, sizes: Sequence[int], documents: int) -> bool:
        return any(size < documents for size in sizes)

    def tuned(self, counts: Counts, labels: Integers, fit: Fit | None) -> Method:
        return TunedOneVsRest(counts, labels, fit)

    def meaning(
        self,
        counts: Counts,
        labels: Integers,
        tag: int,
        sums: Sums,
        names: Vectors,
        fit: Fit | None,
    ) -> OneVsRestMeaning:
        return OneVsRestMeaning(counts, labels, tag, sums, names, fit)

    def decide(
        self, scores: Scores, names: Sequence[str], values: Floats, cutoffs: Cutoffs
    ) -> list[Result]:
        coverages, top = scores.coverage.tolist(), cutoffs.top
        if not top:
            return [Result(UNSET, UNSET, "untrained", [], each, []) for each in coverages]
        thresholds = _NO_THRESHOLDS if cutoffs.thresholds is None else cutoffs.thresholds
        cut = cutoffs.min_probability or cutoffs.cut
        listed, probabilities, applying, ends = select(scores.log_scores, top, cut, thresholds)
        ranked_names = map(names.__getitem__, listed.tolist())
        ranked = list(map(Score, ranked_names, probabilities.tolist(), strict=True))
        labels = list(map(names.__getitem__, applying.tolist()))
        results, start, first = [], 0, 0
        each = zip(coverages, scores.known.tolist(), *ends.T.tolist(), strict=True)
        for coverage, known, end, last in each:
            result = Result(UNSET, UNSET, None, ranked[start:end], coverage, labels[first:last])
            if not known or coverage < cutoffs.min_coverage:
                result.labels = []
                result.abstained = "below_min_coverage" if known else "no_known_terms"
            results.append(result)
            start, first = end, last
        return results

    def overrule(self, result: Result, target: Target, top: int) -> None:
        others = [Score(each.label, 0.0) for each in result.scores if each.label not in target]
        result.labels, result.abstained, result.taught = list(target), None, True
        result.scores = [Score(label, 1.0) for label in target] + others[
            : max(top - len(target), 0)
        ]

    def margin(self, scores: Sequence[Score]) -> float:
        """How far from an even chance its most doubtful label is."""
        return min((abs(2 * each.probability - 1) for each in scores), default=0.0)


MULTI_LABEL = MultiLabel()
