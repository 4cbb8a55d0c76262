"""Saying which terms decided an answer."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from msgspec import UNSET
from msgspec.structs import asdict

from service.bayes.compiled import Floats
from service.bayes.counts.vectors import Vectors
from service.bayes.text import SpelledTerms
from service.decision.results import ExplainedTerm, Explanation, Result
from service.usecases.classify.scorer import Scorer
from service.usecases.classify.tenant import Tenant

_MAX_TERMS_EXPLAINED = 20


class WordExplanation(Explanation, kw_only=True):
    words: dict[str, float]  # Each term's log odds, shared out among its words.


def explain(
    result: Result,
    scorer: Scorer | Tenant,
    terms: SpelledTerms,
    vector: Vectors | None,
    log_scores: Floats,
    columns: Mapping[str, int],
    *,
    by_word: bool,
) -> None:
    """Add to a result its log scores, and what speaks for the label that it lists first.

    That is against the next label or, where labels are independent, against not having it.
    `columns` has the place of each of the scorer's names.
    """

    def lead_of(column: int, against: int | None = None) -> Explanation:
        compared = np.array([column] if against is None else [column, against])
        signs = np.array([1, -1])[: len(compared)]
        of_terms, of_meaning = scorer.parts(terms, vector, compared)
        evidence, log_odds = of_terms @ signs, float(log_scores[compared] @ signs)
        meaning = UNSET if of_meaning is None else float(of_meaning @ signs)
        strongest = np.argsort(-np.abs(evidence), kind="stable")[: np.count_nonzero(evidence)]
        listed, others = np.split(strongest, [_MAX_TERMS_EXPLAINED])
        explanation = Explanation(
            against=None if against is None else scorer.names[against],
            log_odds=log_odds,
            baseline=log_odds - float(evidence.sum()) - (meaning or 0),
            terms=[ExplainedTerm(terms.spelling(at), float(evidence[at])) for at in listed],
            other_terms=float(evidence[others].sum()),
            meaning=meaning,
        )
        if by_word:
            return WordExplanation(**asdict(explanation), words=_by_word(terms, evidence))
        return explanation

    result.explanation = None
    if not result.scores or (result.labels is UNSET and np.isfinite(log_scores).sum() < 2):
        return
    for score in result.scores:
        score.log_score = float(log_scores[columns[score.label]])
    first = columns[result.scores[0].label]
    if result.labels is UNSET:
        order = np.argsort(-log_scores, kind="stable")
        result.explanation = lead_of(first, int(order[order != first][0]))
    else:
        explained = result.labels[: scorer.rule.max_explanations]
        result.explanations = {name: lead_of(columns[name]) for name in explained}
        result.explanation = result.explanations.get(scorer.names[first]) or lead_of(first)


def _by_word(terms: SpelledTerms, evidence: Floats) -> dict[str, float]:
    found: dict[str, float] = defaultdict(float)
    for index in np.flatnonzero(evidence).tolist():
        prefix = terms.field_prefix(index)
        words = [prefix + word for word in terms.words_of(index) if word]
        for word in words:
            found[word] += float(evidence[index]) / len(words)
    return found
