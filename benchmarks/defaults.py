"""Default settings on awkward data: young and lopsided models, corrections, disguises and more."""

import gzip
import random
import time
from collections import defaultdict
from statistics import mean

import numpy as np
import orjson

from benchmarks.accuracy import ESSAYS, SETS, rightness, trained
from benchmarks.common import arguments, bayesd, labels, load, print_table, texts

SMALL_CAPITALS = "ᴀʙᴄᴅᴇғɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱᴛᴜᴠᴡxʏᴢ"
ALPHABET = "abcdefghijklmnopqrstuvwxyz"
SQUARES = "".join(chr(0x1F170 + index) for index in range(26))
DISGUISES = {
    "plain": str,
    "Cyrillic look-alikes": lambda text: text.translate(
        str.maketrans("aceiopxyABCEHKMOPTX", "асеіорхуАВСЕНКМОРТХ")
    ),
    "small capitals": lambda text: text.lower().translate(str.maketrans(ALPHABET, SMALL_CAPITALS)),
    "black squares": lambda text: text.lower().translate(str.maketrans(ALPHABET, SQUARES)),
    "accents": lambda text: text.translate(str.maketrans("aeiou", "àéîöù")),
    "struck through": lambda text: "".join(f"{character}\u0336" for character in text),
    "spaced": " ".join,
}
# Long enough for the background tuner to see that writes have paused, and to finish.
SETTLING_SECONDS = 8


def per_label(documents, count, seed):
    groups = defaultdict(list)
    for document in random.Random(seed).sample(documents, len(documents)):
        groups[document["label"]].append(document)
    return [document for group in groups.values() for document in group[:count]]


def young(api, data):
    rows = []
    for count in (2, 4):
        answered, right = defaultdict(int), defaultdict(int)
        for name in SETS:
            whole, test = load(data, name, "train"), load(data, name, "test")
            for seed in range(5):
                model, _ = trained(api, "young", per_label(whole, count, seed))
                probabilities, is_right = rightness(model.classify(texts(test)), test)
                answered[name] += (probabilities >= 0.95).sum()
                right[name] += is_right[probabilities >= 0.95].sum()
        answered["all"], right["all"] = sum(answered.values()), sum(right.values())
        cells = (f"{right[k] / n:.1%} of {n:,}" if n else "none" for k, n in answered.items())
        rows.append([count, *cells])
    print_table(["examples a label", *SETS, "all"], rows)


def lopsided(api, data):
    def share(model, documents, **options):
        results = model.classify(texts(documents), **options)
        return mean(a["label"] == b for a, b in zip(results, labels(documents), strict=True))

    def compare(case, model, documents, **options):
        time.sleep(SETTLING_SECONDS)
        left_alone = share(model, documents, **options)
        model.tune()
        rows.append([case, f"{left_alone:.1%}", f"{share(model, documents, **options):.1%}"])

    rows, train, test = [], load(data, "sms_spam", "train"), load(data, "sms_spam", "test")
    ham, spam = ([each for each in train if each["label"] == label] for label in ("ham", "spam"))
    model, test_spam = api.model("lopsided"), [each for each in test if each["label"] == "spam"]
    model.learn(ham + spam[:2])
    compare(f"spam caught, after {len(ham):,} ham and 2 spam", model, test_spam)
    for start in range(2, 100, 14):
        model.learn(spam[start : start + 14])
        time.sleep(SETTLING_SECONDS / 2)
    compare("the same, grown to 100 spam", model, test_spam)

    train, test = load(data, "clinc150", "train"), load(data, "clinc150", "test")
    named = sorted(set(labels(train)))[::7][:20]
    own = per_label([each for each in train if each["label"] in named], 2, 0)
    others = [{**each, "label": "other"} for each in train if each["label"] not in named][:200]
    for case, asked in (("their own 40", own), ("new texts", test)):
        model = api.model("lopsided")
        model.learn(others + own)
        asked = [each for each in asked if each["label"] in named]
        compare(f"200 “other” and 20 labels of two: {case}", model, asked)

    train, test = load(data, "sms_spam", "train"), load(data, "sms_spam", "test")
    flipped = [
        {**each, "label": "spam" if each["label"] == "ham" else "ham", "source": "bad"}
        for each in train[1210:1300]
    ]
    model, _ = trained(api, "lopsided", train[:1210] + flipped)
    model.call("DELETE", "/documents", source="bad")
    case = "right at 0.95, after deleting 90 wrong documents of 1,300"
    compare(case, model, test, min_probability=0.95)
    print_table(["case", "left alone", "after `/tune`"], rows)


def rare_label(api, data):
    def one_against_rest(split):
        with gzip.open(data / "goemotions" / f"{split}.jsonl.gz") as file:
            return [
                {"text": row["text"], "label": emotion if emotion in row["labels"] else "other"}
                for row in map(orjson.loads, file)
            ]

    def on_test(model):
        said = np.array([each["label"] == emotion for each in model.classify(texts(test))])
        actual = np.array(labels(test)) == emotion
        return f"{actual[said].mean():.0%}, {said[actual].mean():.0%}" if said.any() else "-, 0%"

    rows = []
    for emotion in ("disgust", "annoyance", "fear"):
        test = one_against_rest("test")
        model, _ = trained(api, "rare", one_against_rest("train"))
        curve = model.call("GET", "/evaluation", label=emotion)["curve"]
        best = max(
            curve, key=lambda at: 1 / (1 / (at["precision"] or 1e-9) + 1 / (at["recall"] or 1e-9))
        )
        by_default = on_test(model)
        api.call("PUT", "/models/rare", {"thresholds": {emotion: best["threshold"]}})
        promised = f"{best['precision']:.0%}, {best['recall']:.0%}"
        rows.append([emotion, by_default, best["threshold"], promised, on_test(model)])
    print_table(["label", "by default", "threshold", "the curve there", "on the test split"], rows)


def recommended_cut(api, data):
    model, evaluation = trained(api, "clinc150", load(data, "clinc150", "train"))
    test, outside = load(data, "clinc150", "test"), load(data, "clinc150", "out_of_scope")
    probabilities, right = rightness(model.classify(texts(test)), test)
    stray, _ = rightness(model.classify(texts(outside)), outside)
    rows = []
    for each in evaluation["thresholds"]:
        cut = each["min_probability"]
        passing = np.flatnonzero(probabilities >= cut)
        just_above = passing[np.argsort(probabilities[passing])[:200]]
        shares = right[just_above].mean(), len(passing) / len(test), (stray >= cut).mean()
        rows.append([f"{each['precision']:.0%}", f"{cut:.3f}", *(f"{x:.1%}" for x in shares)])
    print_table(["precision", "cut", "right just above", "answered", "out of scope answered"], rows)


def corrections(api, data):
    train, test = load(data, "banking77", "train"), load(data, "banking77", "test")
    model, _ = trained(api, "banking77", train)
    _, right = rightness(model.classify(texts(test)), test)
    wrong = [each for each, is_right in zip(test, right, strict=True) if not is_right]
    for each in wrong:
        model.call("POST", "/feedback", each)
    print(f"banking77: {model.accuracy(wrong):.1f}% of {len(wrong)} corrected texts hold\n")


def off_topic(api, data, **settings):
    with gzip.open(data / "asap_off_topic.jsonl.gz") as file:
        others = texts(map(orjson.loads, file))
    rows = []
    for name in ESSAYS:
        whole, own, draws = load(data, name, "train"), texts(load(data, name, "test")), []
        for start in range(0, 1200, 300):
            model, _ = trained(api, name, whole[start : start + 300], **settings)
            answers = model.classify(others), model.classify(own)
            draws.append([mean(bool(each["abstained"]) for each in some) for some in answers])
        spans = (f"{mean(x):.1%} ({min(x):.1%} to {max(x):.1%})" for x in zip(*draws, strict=True))
        rows.append([name, *spans])
    print_table(["300 essays of", "other questions refused", "own refused"], rows)


def disguises(api, data):
    model, _ = trained(api, "sms_spam", load(data, "sms_spam", "train"))
    test, rows = load(data, "sms_spam", "test"), []
    for name, disguise in DISGUISES.items():
        disguised = [{**each, "text": disguise(each["text"])} for each in test]
        groups = ([each for each in disguised if each["label"] == kind] for kind in ("spam", "ham"))
        rows.append([name, *(f"{model.accuracy(group):.1f}" for group in groups)])
    print_table(["spelling", "spam caught", "ham passed"], rows)


PARTS = {
    part.__name__: part
    for part in (young, lopsided, rare_label, recommended_cut, corrections, off_topic, disguises)
}

if __name__ == "__main__":
    given = arguments(__doc__, parts=list(PARTS))
    with bayesd() as server:
        for part in given.parts:
            PARTS[part](server, given.data)
