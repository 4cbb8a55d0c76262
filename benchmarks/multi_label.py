"""Multi-label models: F1 beside one SVM for each label, and speed beside a single-label model."""

import random
from collections import Counter

import numpy as np
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.accuracy import svm
from benchmarks.common import arguments, bayesd, load, print_table, texts
from benchmarks.load import post, typical_rate
from service.config import ENGLISH

SETS = ("nlupp_banking", "goemotions")
DRAWS, SECONDS, ROUNDS = 5, 2, 3


class Judge:
    """It knows the labels of both splits, so that a label which the test lacks can be wrong."""

    def __init__(self, train, test):
        self.texts = texts(test)
        self.binarizer = MultiLabelBinarizer().fit(each["labels"] for each in train + test)
        self.truths = self.matrix(each["labels"] for each in test)

    def matrix(self, answers):
        return self.binarizer.transform(answers)

    def f1(self, answered):
        kinds = ("micro", "macro")
        return [100 * f1_score(self.truths, answered, average=x, zero_division=0) for x in kinds]

    def of_bayesd(self, api, train, **settings):
        model = api.model("judged", multi_label=True, **settings)
        model.learn(train)
        model.tune()
        return self.f1(self.matrix(each["labels"] for each in model.classify(self.texts)))


def judge(data, name, limit=None):
    train = load(data, name, "train")
    return train, Judge(train, load(data, name, "test")[:limit])


def cell(figures):
    return "{:.1f}, {:.1f}".format(*figures)


def accuracy(api, data):
    rows = []
    for name in SETS:
        train, test = judge(data, name)
        terms, (_, classifier) = svm().steps
        model = Pipeline([terms, ("each", OneVsRestClassifier(classifier))])
        model.fit(texts(train), test.matrix(each["labels"] for each in train))
        margins = model.decision_function(test.texts)
        found = [test.f1(margins > 0), max(test.f1(margins > x / 20) for x in range(-20, 1))]
        found += [
            test.of_bayesd(api, train, method=x) for x in ("multinomial", "bernoulli", "auto")
        ]
        rows.append([name, *map(cell, found)])
    headings = ["SVM", "the same at its best cut", "`multinomial`", "`bernoulli`", "**`auto`**"]
    print_table(["micro F1, macro F1", *headings], rows)


def sizes(api, data):
    rows = []
    for name in SETS:
        train, test = judge(data, name, limit=1000)
        for size in (20, 100, 500):
            draws = [random.Random(seed).sample(train, size) for seed in range(DRAWS)]
            found = ([test.of_bayesd(api, x, encoder=e) for x in draws] for e in (None, ENGLISH))
            rows.append([name, size, *(cell(np.mean(each, axis=0)) for each in found)])
        train, test = judge(data, name)
        found = (test.of_bayesd(api, train, encoder=each) for each in (None, ENGLISH))
        rows.append([name, "all", *map(cell, found)])
    print_table(["micro F1, macro F1", "documents", "counts alone", "with the encoder"], rows)


def speed(api, data):
    """The single-label model has the same texts, each under its rarest label."""
    rows = []
    for name in (*SETS, "20news"):
        train, test = load(data, name, "train"), load(data, name, "test")
        train = [{"text": x["text"], "labels": x.get("labels", [x.get("label")])} for x in train]
        sizes = Counter(label for each in train for label in each["labels"])
        rarest = [
            {"text": each["text"], "label": min(each["labels"], key=sizes.get)}
            for each in train
            if each["labels"]
        ]
        for model, documents in (("one", rarest), ("several", train)):
            api.model(model, multi_label=model == "several").learn(documents)
            api.call("POST", f"/models/{model}/tune")
        asked = texts(test * 2)
        bodies = {
            "classify": [{"text": text} for text in asked],
            "classify/batch": [{"texts": asked[at : at + 400]} for at in range(0, len(test), 400)],
        }
        for route, some in bodies.items():
            workloads = [
                [post(f"/models/{x}/{route}", y) for y in some] for x in ("one", "several")
            ]
            rates = [
                [typical_rate(api, x, SECONDS, runs=1) for x in workloads] for _ in range(ROUNDS)
            ]
            one, several = np.median(rates, axis=0) * (400 if "batch" in route else 1)
            cells = f"{one:,.0f}", f"{several:,.0f}", f"{several / one:.2f}"
            rows.append([name, len(sizes), f"`/{route}`", *cells])
    print_table(["texts a second", "labels", "", "single-label", "multi-label", "ratio"], rows)


PARTS = {part.__name__: part for part in (accuracy, sizes, speed)}

if __name__ == "__main__":
    given = arguments(__doc__, parts=list(PARTS))
    for part in given.parts:
        with bayesd() as server:
            PARTS[part](server, given.data)
