"""What people would run instead: a model in memory behind Flask. gunicorn calls these factories."""

from pathlib import Path

from flask import Flask, request

from benchmarks.common import labels, load, texts


def empty():
    """The ceiling for any Flask service."""
    app = _flask()
    app.post("/classify")(lambda: {"label": request.get_json()["text"][:1]})
    return app


def scikit_learn(data, name):
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    train = load(Path(data), name, "train")
    pipeline = make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts(train), labels(train))
    names, app = pipeline.classes_.tolist(), _flask()

    def answers(some_texts):
        probabilities = pipeline.predict_proba(some_texts)
        best = zip(probabilities.argmax(1).tolist(), probabilities.max(1).tolist(), strict=True)
        return [{"label": names[column], "probability": chance} for column, chance in best]

    app.post("/classify", endpoint="one")(lambda: answers([request.get_json()["text"]])[0])
    app.post("/classify/batch")(lambda: {"results": answers(request.get_json()["texts"])})
    return app


def river(data, name):
    from river.feature_extraction import BagOfWords
    from river.naive_bayes import MultinomialNB

    model, app = BagOfWords() | MultinomialNB(), _flask()
    for document in load(Path(data), name, "train"):
        model.learn_one(document["text"], document["label"])

    @app.post("/classify")
    def classify():
        probabilities = model.predict_proba_one(request.get_json()["text"])
        best = max(probabilities, key=probabilities.get)
        return {"label": best, "probability": probabilities[best]}

    return app


def _flask():
    app = Flask(__name__)
    app.get("/healthz", endpoint="health")(lambda: "ok")
    return app
