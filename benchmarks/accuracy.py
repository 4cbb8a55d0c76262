"""Accuracy and calibration through HTTP, beside scikit-learn's naive Bayes and a linear SVM."""

import random
import string
from statistics import mean

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import cohen_kappa_score, roc_auc_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.common import arguments, bayesd, best_label, labels, load, print_table, texts
from service.bayes.text.characters import normalise
from service.bayes.text.terms import extract
from service.bayes.tuning.metrics import reliability

SETS = ["20news", "banking77", "clinc150", "sms_spam", "mr", "zh_thucnews", "th_wisesight"]
ESSAYS = ["asap1", "asap3"]
TEXTBOOK = ["multinomial", "bernoulli", "complement"]


def our_words(text):
    terms = extract([normalise(text)])
    return [terms.characters[start:end] for start, end in terms.word_spans[1:-1].tolist()]


def naive_bayes(tokenizer=None):
    return make_pipeline(CountVectorizer(analyzer=tokenizer or "word"), MultinomialNB())


def svm():
    terms = TfidfVectorizer(
        tokenizer=our_words,
        token_pattern=None,
        lowercase=False,
        ngram_range=(1, 2),
        sublinear_tf=True,
    )
    return make_pipeline(terms, LinearSVC())


def peer_accuracy(peer, train, test):
    return 100 * peer.fit(texts(train), labels(train)).score(texts(test), labels(test))


def rightness(results, test):
    """Each answer's top probability, and whether it was right."""
    probabilities = np.array([result["scores"][0]["probability"] for result in results])
    return probabilities, np.array(list(map(best_label, results))) == labels(test)


def trained(api, name, documents, **settings):
    model = api.model(name, ordinal=name in ESSAYS, **settings)
    model.learn(documents)
    return model, model.tune()


def whole_sets(api, data):
    figures = {}
    for name in SETS + ESSAYS:
        train, test = load(data, name, "train"), load(data, name, "test")
        model, _ = trained(api, name, train)
        probabilities, right = rightness(model.classify(texts(test)), test)
        figures[name] = [
            peer_accuracy(naive_bayes(), train, test),
            *(model.accuracy(test, method=method) for method in TEXTBOOK),
            peer_accuracy(svm(), train, test),
            100 * right.mean(),
            reliability(probabilities, right, np.ones(len(right))).calibration_error(),
        ]
    figures["mean of the first seven"] = np.mean([figures[name] for name in SETS], axis=0)
    print_table(
        ["set", "`MultinomialNB`", *TEXTBOOK, "SVM", "bayesd", "its calibration error"],
        (
            [name, *(f"{x:.2f}" for x in row[:-1]), f"{row[-1]:.3f}"]
            for name, row in figures.items()
        ),
    )


def little_data(api, data):
    rows = []
    for size, options in ((20, {"method": "tuned"}), (100, {}), (500, {})):
        figures = []
        for name in SETS:
            whole, test = load(data, name, "train"), load(data, name, "test")[::3]
            for train in (whole[draw * size : (draw + 1) * size] for draw in range(3)):
                figures.append(
                    [
                        peer_accuracy(naive_bayes(), train, test),
                        peer_accuracy(naive_bayes(our_words), train, test),
                        trained(api, "small", train)[0].accuracy(test, **options),
                    ]
                )
        rows.append([size, *(f"{figure:.1f}" for figure in np.mean(figures, axis=0))])
    print_table(["documents", "`MultinomialNB`", "the same on our words", "bayesd"], rows)


def essays(api, data):
    posts, letters, rows = texts(load(data, "20news", "test"))[::5], random.Random(0), []
    for name in ESSAYS:
        model, _ = trained(api, name, load(data, name, "train"))
        test = load(data, name, "test")
        nonsense = (
            " ".join("".join(letters.choices(string.ascii_lowercase, k=8)) for _ in range(200))
            for _ in test
        )
        padded = model.classify(
            [f"{text} {more}" for text, more in zip(texts(test), nonsense, strict=True)]
        )
        results = model.classify(texts(test))
        gains = [
            after["expected"] - before["expected"]
            for before, after in zip(results, padded, strict=True)
        ]
        marks = list(map(int, labels(test)))
        kappas = [
            cohen_kappa_score(
                marks, [round(each["expected"]) for each in answers], weights="quadratic"
            )
            for answers in (
                results,
                *(model.classify(texts(test), method=each) for each in TEXTBOOK[:2]),
            )
        ]
        refused = [
            mean(bool(each["abstained"]) for each in answers)
            for answers in (results, model.classify(posts))
        ]
        rows.append(
            [
                name,
                *(f"{kappa:.3f}" for kappa in kappas),
                *(f"{share:.1%}" for share in refused),
                f"{mean(gains):+.3f}, {max(gains):+.3f}",
            ]
        )
    print_table(
        [
            "set",
            "kappa",
            *TEXTBOOK[:2],
            "essays refused",
            "posts refused",
            "padding's gain: mean, most",
        ],
        rows,
    )


def out_of_scope(api, data):
    model, _ = trained(api, "clinc150", load(data, "clinc150", "train"))
    inside, outside = load(data, "clinc150", "test"), load(data, "clinc150", "out_of_scope")
    probabilities, _ = rightness(model.classify(texts(inside + outside)), inside + outside)
    area = roc_auc_score([1] * len(inside) + [0] * len(outside), probabilities)
    print(f"clinc150, out of scope: AUROC {area:.3f}\n")


def self_knowledge(api, data):
    train, test, rows = load(data, "mr", "train"), load(data, "mr", "test"), []
    for times in (1, 2):
        model, evaluation = trained(api, "mr", train * times)
        probabilities, right = rightness(model.classify(texts(test)), test)
        (least,) = (
            each["min_probability"]
            for each in evaluation["thresholds"]
            if each["precision"] == 0.95
        )
        sure = probabilities >= least
        shares = (evaluation["accuracy"], right.mean(), right[sure].mean(), sure.mean())
        rows.append([times, *(f"{share:.1%}" for share in shares)])
    print_table(
        ["times learned", "evaluation", "test", "right above the 95% threshold", "answered"], rows
    )


PARTS = {
    part.__name__: part for part in (whole_sets, little_data, essays, out_of_scope, self_knowledge)
}

if __name__ == "__main__":
    given = arguments(__doc__, parts=list(PARTS))
    with bayesd() as server:
        for part in given.parts:
            PARTS[part](server, given.data)
