"""Compiling the kernels, or loading them from disk, before any request needs them."""

import numpy as np

from service.bayes.counts.counts import ALL_LABELS, Counts, entries_of
from service.bayes.methods.base import rank
from service.bayes.methods.correction import Correction, ExampleIndex, softmax
from service.bayes.methods.textbook import TEXTBOOK
from service.bayes.methods.tuned import Tuned
from service.bayes.methods.typicality import Typicality
from service.bayes.one_vs_rest.base import select
from service.bayes.one_vs_rest.textbook import Bernoulli
from service.bayes.one_vs_rest.tuned import TunedOneVsRest
from service.bayes.text.terms import extract


def warm_up() -> None:
    terms, labels = extract(["one text", "and another one"]), np.array([1, 2])
    terms.fingerprints()
    counts = Counts()
    counts.apply(entries_of(terms, labels, np.ones_like(labels)))
    counts.terms.entries()
    tuned = Tuned(counts, labels, None, known_only=False)
    for method in (tuned, *(textbook(counts, labels) for textbook in TEXTBOOK.values())):
        rank(method.score(terms).log_scores, 1, np.zeros(len(labels)))
    tuned.own_share(terms, labels, np.ones_like(labels))
    tuned.features(terms)
    tuned.term_scores(terms.of_text(0), np.arange(len(labels)))
    Typicality.of(counts, terms)
    examples, answers = ExampleIndex(terms), softmax(tuned.score(terms).log_scores)
    correction = Correction(examples, labels - 1, answers, answers[0], labels > 0)
    correction.scores(answers, examples.among_themselves)
    counts.apply(entries_of(terms, np.full_like(labels, ALL_LABELS), np.ones_like(labels)))
    for method in (TunedOneVsRest(counts, labels, None), Bernoulli(counts, labels)):
        select(method.score(terms).log_scores, 1, method.cut, np.zeros(0))
