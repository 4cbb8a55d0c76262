"""Whether advice on traffic stays quiet on a test split, and how soon foreign texts raise it."""

import random

from more_itertools import chunked

from benchmarks.common import arguments, bayesd, labels, load, print_table, texts

SETS = ["banking77", "clinc150", "20news", "zh_thucnews", "th_wisesight", "sms_spam", "mr", "asap1"]
FOREIGN = ["mr", "sms_spam", "banking77", "clinc150"]
STEP, MAX_FOREIGN, MAX_USUAL = 100, 1000, 3000


def alarms(model, some_texts):
    """After each step, whether there is advice."""
    for step in chunked(some_texts, STEP):
        model.classify(step)
        yield bool(model.call("GET", "/traffic")["advice"])


def trained(api, documents, name):
    model = api.model("traffic", ordinal=name.startswith("asap"))
    model.learn(documents)
    model.tune()
    return model


def texts_until_alarm(model, usual, foreign):
    """The foreign texts follow usual ones, on the same day."""
    model.classify(usual[:MAX_FOREIGN])
    steps = enumerate(alarms(model, foreign[:MAX_FOREIGN]), 1)
    return next((step * STEP for step, is_raised in steps if is_raised), "never")


def measure(api, data, name, size):
    shuffled = random.Random(0).sample
    train, test = (load(data, name, split) for split in ("train", "test"))
    train, test = shuffled(train, min(size, len(train))), shuffled(test, len(test))
    model = trained(api, train, name)
    raised = list(alarms(model, texts(test)[:MAX_USUAL]))
    others = (load(data, other, "test") for other in FOREIGN if other != name)
    waits = [texts_until_alarm(model, texts(test), texts(shuffled(x, len(x)))) for x in others]
    row = [name, f"{len(train):,}", f"{sum(raised)} of {len(raised)}"]
    row.append(", ".join(map(str, waits)))
    names = sorted(set(labels(train)))
    if len(names) < 10 or name.startswith("asap"):
        return [*row, ""]
    unseen = set(shuffled(names, len(names) // 4))
    model = trained(api, [each for each in train if each["label"] not in unseen], name)
    usual, foreign = (
        [x["text"] for x in test if (x["label"] in unseen) == is_new] for is_new in (False, True)
    )
    return [*row, texts_until_alarm(model, usual, foreign)]


if __name__ == "__main__":
    given = arguments(__doc__, sets=SETS)
    with bayesd(BAYESD_WORKERS=1) as service:
        headings = ["set", "documents", "false alarms", "texts of other sets", "of unseen labels"]
        rows = (measure(service, given.data, x, size) for x in given.sets for size in (500, 10**9))
        print_table(headings, list(rows))
