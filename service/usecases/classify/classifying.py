"""Classifying texts with a model as it is now."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from service import prometheus
from service.bayes.compiled import Floats
from service.bayes.methods.posterior import rank
from service.bayes.text.terms import in_pieces
from service.errors import TooLargeError
from service.usecases.classify.scoring import DEFAULT_OPTIONS, Options, Scoring
from service.usecases.core import inputs
from service.usecases.core.service import Json, Service

MAX_SCORES = 1_000_000
_TERMS_EXPLAINED = 20
_NO_LABEL = {"label": None, "probability": None}


def classify(
    service: Service,
    model: str,
    text: str,
    options: Options = DEFAULT_OPTIONS,
    stamp: int | None = None,
) -> Json:
    """`stamp` is the model's, if the caller has just read it. That saves a query."""
    texts = [inputs.normalised(text, service.config)]
    (answer,), shared = answer_normalised(service, model, texts, options, stamp)
    _count_abstentions([answer])
    answer.update(shared)
    return answer


def classify_batch(
    service: Service,
    model: str,
    texts: Sequence[str],
    options: Options = DEFAULT_OPTIONS,
    stamp: int | None = None,
) -> Json:
    texts = inputs.all_normalised(texts, service.config, "texts.{}")
    answers, shared = answer_normalised(service, model, texts, options, stamp)
    _count_abstentions(answers)
    return {"results": answers, **shared}


def answer_normalised(
    service: Service, model: str, texts: Sequence[str], options: Options, stamp: int | None
) -> tuple[list[Json], Json]:
    """An answer per text, all from one version, and what the answers have in common."""
    with service.mirrors.using(model, stamp) as mirror:
        scoring = Scoring.of(mirror, options)
        if len(texts) * scoring.top > MAX_SCORES:
            raise TooLargeError.of(
                "top",
                f"The reply would hold over {MAX_SCORES:,} scores. Lower it, or send fewer texts.",
            )
        answers = [
            answer for piece in in_pieces(texts) for answer in _answer(scoring, piece, options)
        ]
    method = scoring.method
    version = mirror.model.version
    return answers, {"method": method.name, "calibrated": method.calibrated, "version": version}


def _count_abstentions(answers: list[Json]) -> None:
    for answer in answers:
        if answer["abstained"]:
            prometheus.abstentions.labels(answer["abstained"]).inc()


def _answer(scoring: Scoring, texts: Sequence[str], options: Options) -> list[Json]:
    _, (log_scores, coverages, known) = scoring.score(texts)
    names = scoring.names
    if len(names) < 2:
        return [_untrained(coverage, scoring, options) for coverage in coverages.tolist()]
    columns, probabilities, means = rank(log_scores, scoring.top, scoring.values)
    ranked = [
        {"label": names[column], "probability": chance}
        for column, chance in zip(
            columns.ravel().tolist(), probabilities.ravel().tolist(), strict=True
        )
    ]

    answers: list[Json] = []
    top, min_coverage, min_probability = scoring.top, scoring.min_coverage, scoring.min_probability
    for first, coverage, any_known in zip(
        range(0, len(ranked), top), coverages.tolist(), known.tolist(), strict=True
    ):
        best: Json = ranked[first]
        if not any_known:
            abstained, best = "no_known_terms", _NO_LABEL
        elif coverage < min_coverage:
            abstained, best = "below_min_coverage", _NO_LABEL
        elif best["probability"] < min_probability:
            abstained, best = "below_min_probability", _NO_LABEL
        else:
            abstained = None
        scores = ranked[first : first + top]
        answers.append(
            {
                "label": best["label"],
                "probability": best["probability"],
                "abstained": abstained,
                "scores": scores,
                "coverage": coverage,
            }
        )

    if scoring.ordinal:
        for answer, mean in zip(answers, means.tolist(), strict=True):
            answer["expected"] = mean
    if options.explain:
        for answer, text, row, listed in zip(answers, texts, log_scores, columns, strict=True):
            for score, log_score in zip(answer["scores"], row[listed].tolist(), strict=True):
                score["log_score"] = log_score
            answer["explanation"] = _explain(scoring, text, row, options.explain_words)
    return answers


def _untrained(coverage: float, scoring: Scoring, options: Options) -> Json:
    return {
        **_NO_LABEL,
        "abstained": "untrained",
        "scores": [],
        "coverage": coverage,
        **({"expected": None} if scoring.ordinal else {}),
        **({"explanation": None} if options.explain else {}),
    }


def _explain(scoring: Scoring, text: str, log_scores: Floats, by_word: bool) -> Json:
    """Why the best label beat the second."""
    terms, _ = scoring.score([text])
    best_two = np.argsort(-log_scores, kind="stable")[:2]
    for_best, for_second = scoring.method.term_scores(terms, best_two).T
    evidence = for_best - for_second
    telling = np.flatnonzero(evidence)
    telling = telling[np.argsort(-np.abs(evidence[telling]), kind="stable")]
    log_odds = float(log_scores[best_two[0]] - log_scores[best_two[1]])
    explanation: Json = {
        "against": scoring.names[best_two[1]],
        "log_odds": log_odds,
        "baseline": log_odds - float(evidence.sum()),
        "terms": [
            {"term": terms.spelling(index), "log_odds": float(evidence[index])}
            for index in telling[:_TERMS_EXPLAINED]
        ],
        "other_terms": float(evidence[telling[_TERMS_EXPLAINED:]].sum()),
    }
    if by_word:
        shares: dict[str, float] = defaultdict(float)
        explanation["words"] = shares
        for index in telling.tolist():
            words = [word for word in terms.words_of(index) if word]
            for word in words:
                shares[word] += float(evidence[index]) / len(words)
    return explanation
