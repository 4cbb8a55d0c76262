"""Finding suspects among many long documents."""

from more_itertools import chunked

from service.usecases.quality import contradictions
from tests.support.corpus import topics


def test_sampling_the_terms_of_long_documents_finds_the_same_suspects(api, monkeypatch):
    def long(label):
        return [" ".join(text for text, _ in some) for some in chunked(topics(3000, [label]), 50)]

    cards, loans = long("cards"), long("loans")
    documents = [(text, "cards") for text in cards[2:]] + [(text, "loans") for text in loans]
    api.learn(documents)
    wrong = {"long": cards[0], "short": cards[1][:150], "confirmed": cards[1]}
    for id_, text in wrong.items():
        api.post("/documents", id=id_, text=text, label="loans")
    api.post("/suspects/confirm", id="confirmed", label="loans")
    from_all_terms = api.get("/suspects")["suspects"]
    assert [each["id"] for each in from_all_terms] == ["long", "short"]

    monkeypatch.setattr(contradictions, "_LONGLIST", 2)
    assert api.get("/suspects")["suspects"] == from_all_terms
