"""The feedback loop through HTTP: suspects, the review queue's order, and corrections only."""

import random

import numpy as np

from benchmarks.common import arguments, bayesd, load, print_table, texts

# Per set: how many labels to start with at random, and where to measure.
CURVES = {
    "banking77": (300, [500, 1000, 1500]),
    "20news": (100, [250, 500, 1000]),
    "sms_spam": (20, [100, 250, 500]),
}
SHUFFLES = 3
PAGE = 10


def suspects(api, data):
    chance, train = random.Random(0), load(data, "banking77", "train")
    names = sorted({document["label"] for document in train})
    flipped = set(chance.sample(range(len(train)), len(train) // 20))
    for index in flipped:
        train[index]["label"] = chance.choice([n for n in names if n != train[index]["label"]])
    model = api.model("flipped")
    model.learn([{**document, "id": index} for index, document in enumerate(train)])
    model.tune()
    found = sum(int(each["id"]) in flipped for each in model.call("GET", "/suspects")["suspects"])
    print(
        f"banking77 with 5% of its labels flipped: {found} of the top 100 suspects were flipped\n"
    )


def at_random(api, train, test, stops):
    model, learned = api.model("random"), 0
    for stop in stops:
        model.learn(train[learned:stop])
        learned = stop
        model.tune()
        yield model.accuracy(test)


def by_queue(api, train, test, start, stops):
    model, learned = api.model("queue"), start
    model.learn(train[:start])
    for first in range(start, len(train), 5000):
        waiting = train[first : first + 5000]
        ids = list(range(first, first + len(waiting)))
        model.call("POST", "/review", {"texts": texts(waiting), "ids": ids})
    for stop in stops:
        while learned < stop:
            # Stands in for the background tuning, which has time to run between a person's labels.
            model.call("GET", "/evaluation")
            for item in model.call("GET", "/review", limit=PAGE)["items"]:
                label = train[int(item["id"])]["label"]
                model.call("POST", "/feedback", {"id": item["id"], "label": label})
            learned += PAGE
        model.tune()
        yield model.accuracy(test)


def queue_order(api, data):
    rows = []
    for name, (start, stops) in CURVES.items():
        train, test, runs = load(data, name, "train"), load(data, name, "test"), []
        for seed in range(SHUFFLES):
            random.Random(seed).shuffle(train)
            runs.append(
                [
                    list(at_random(api, train, test, stops)),
                    list(by_queue(api, train, test, start, stops)),
                ]
            )
        for stop, (plain, queued) in zip(stops, np.mean(runs, axis=0).T, strict=True):
            rows.append([name, stop, f"{plain:.1f}", f"{queued:.1f}", f"{queued - plain:+.1f}"])
    print_table(["set", "labelled", "at random", "in the queue's order", "gain"], rows)


def corrections_only(api, data):
    rows = []
    for name in ("banking77", "20news", "mr", "sms_spam"):
        train, model = load(data, name, "train"), api.model("corrected")
        model.learn(train[:500])
        for first in range(500, len(train), 50):
            model.call("GET", "/evaluation")
            arrivals = train[first : first + 50]
            for document, result in zip(arrivals, model.classify(texts(arrivals)), strict=True):
                if result["label"] != document["label"] and result["coverage"]:
                    model.call("POST", "/feedback", document)
        evaluation = model.tune()
        accuracy = evaluation["accuracy"]
        rows.append(
            [
                name,
                evaluation["live"]["feedback"],
                "cannot tell" if accuracy is None else f"{100 * accuracy:.1f}",
                f"{model.accuracy(load(data, name, 'test')):.1f}",
            ]
        )
    print_table(["set", "corrections", "evaluation", "test"], rows)


PARTS = {part.__name__: part for part in (suspects, corrections_only, queue_order)}

if __name__ == "__main__":
    given = arguments(__doc__, parts=list(PARTS))
    with bayesd(BAYESD_HOUSEKEEPING_SECONDS=0) as server:
        for part in given.parts:
            PARTS[part](server, given.data)
