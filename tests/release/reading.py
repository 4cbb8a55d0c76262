"""The requests whose answers are recorded from a release, and asked again of the present code."""

from pathlib import Path

DATA = Path(__file__).with_name("data")
TEXTBOOK_METHODS = ["multinomial", "bernoulli", "complement"]


def read_documents(api, model):
    documents, cursor = [], {}
    while cursor is not None:
        page = api.get(f"/models/{model}/documents", **cursor)
        documents += page["documents"]
        cursor = page["next"] and {"cursor": page["next"]}
    return documents


def read_labels(api, model):
    return api.get(f"/models/{model}/labels")["labels"]


def read_word_counts(api, model, words):
    return {word: api.get(f"/models/{model}/terms", word=word)["labels"] for word in words}


def read_top_words(api, model):
    names = [label["label"] for label in read_labels(api, model)]
    return {name: api.get(f"/models/{model}/terms", label=name)["terms"] for name in names}


def read_review_items(api, model):
    """By id, since the order of ties depends on random numbers that a restore draws again."""
    return sorted(api.get(f"/models/{model}/review")["items"], key=lambda item: item["id"])


def read_keys(api):
    """Without the time of last use, which this very request moves."""
    return [{**key, "last_used_at": None} for key in api.get("/keys")["keys"]]


def classify(api, model, texts, method):
    reply = api.post(f"/models/{model}/classify/batch", texts=texts, method=method)
    return {name: reply[name] for name in ("results", "method", "calibrated")}


def read_model(api, model, texts, words):
    summary = api.get(f"/models/{model}")
    methods = [*TEXTBOOK_METHODS, "tuned", "auto"]
    return {
        "summary": summary,
        "documents": read_documents(api, model),
        "labels": read_labels(api, model),
        "answers": {method: classify(api, model, texts, method) for method in methods},
        "review_items": read_review_items(api, model),
        "word_counts": read_word_counts(api, model, words),
        "top_words": read_top_words(api, model),
        "evaluation": api.get(f"/models/{model}/evaluation"),
    }


def read_everything(api, questions):
    return {
        "keys": read_keys(api),
        "models": {model: read_model(api, model, **asked) for model, asked in questions.items()},
    }
