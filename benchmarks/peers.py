"""What people would run instead: a model in memory behind Flask or FastAPI."""

import tempfile
from functools import cache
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


@cache
def english_encoder():
    from service.config import Config
    from service.encoders import Encoder, files_of

    return Encoder(*files_of(Config().english_encoder), only_latin=False)


def logistic_regression():
    """Unit vectors have small components, so the default penalty would be far too strong."""
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(alpha=1 / 30, max_iter=300)


def encoder_and_regression(data, name, documents):
    train, encoder, app = load(Path(data), name, "train")[:documents], english_encoder(), _flask()
    regression = logistic_regression().fit(encoder.encode(texts(train)), labels(train))
    names = regression.classes_.tolist()

    @app.post("/classify")
    def classify():
        (probabilities,) = regression.predict_proba(encoder.encode([request.get_json()["text"]]))
        return {"label": names[probabilities.argmax()], "probability": float(probabilities.max())}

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


def fasttext_behind_fastapi(data, name):
    """With word pairs, as bayesd has. The route is `async`, which is the faster kind here."""
    import fasttext
    from fastapi import FastAPI
    from pydantic import BaseModel

    train = load(Path(data), name, "train")
    names = sorted(set(labels(train)))
    with tempfile.NamedTemporaryFile("w") as file:
        for each in train:
            print(
                f"__label__{names.index(each['label'])}", *each["text"].lower().split(), file=file
            )
        file.flush()
        model = fasttext.train_supervised(file.name, epoch=25, lr=1, wordNgrams=2, verbose=0)

    class Text(BaseModel):
        text: str

    class Answer(BaseModel):
        label: str
        probability: float

    app = FastAPI()
    app.get("/healthz")(lambda: "ok")

    @app.post("/classify")
    async def classify(body: Text) -> Answer:
        ((label,),), ((probability,),) = model.predict([body.text.lower().replace("\n", " ")])
        return Answer(label=names[int(label.removeprefix("__label__"))], probability=probability)

    return app


def _flask():
    app = Flask(__name__)
    app.get("/healthz", endpoint="health")(lambda: "ok")
    return app
