"""Models with an encoder whose labels have very different numbers of examples."""

import pytest

LOST = [
    "I lost my card",
    "someone stole my card",
    "I cannot find my card anywhere",
    "my wallet was taken with the card in it",
    "I left the card in a taxi",
    "please freeze my missing card",
    "a thief has my bank card",
    "my card has vanished",
    "I misplaced my debit card",
    "my purse and cards are gone",
]
FEES = [
    "why was I charged a fee",
    "there is an extra charge on my statement",
    "what is this fee on my card",
    "I paid more than the price",
    "how much do transfers cost",
    "the cash machine took a commission",
    "is there a monthly charge for my account",
    "I was billed for a payment",
    "your fees are too high",
    "I see a surcharge on my account",
]
DELIVERY = [
    "my card has not arrived",
    "when will I get my new card",
    "how long does the card take to come",
    "I am still waiting for my card",
    "has my card been posted",
    "can I track the card that you sent",
    "I ordered a card two weeks ago",
    "when do you ship my card",
    "the card should have come by now",
    "will my card be here by Friday",
]
FRAMES = ["{}", "hello, {}", "{}, please help", "sorry, {}", "{}, thanks", "urgent: {}"]


def examples(texts, label):
    return [(frame.format(text), label) for text in texts for frame in FRAMES]


def share_answered(api, texts, label):
    results = api.post("/classify/batch", texts=texts)["results"]
    return sum(result["label"] == label for result in results) / len(texts)


def test_a_label_is_not_lost_for_having_fewer_examples(api):
    api.put("/models/default", encoder="english")
    api.learn([*((text, "1") for text in LOST[2:]), ("where is the card I was sent", "2")])

    assert share_answered(api, DELIVERY, "2") >= 0.8
    assert share_answered(api, LOST[:2], "1") == 1


@pytest.mark.parametrize("few", [[], ["where is the card I was sent"]], ids=["none", "one"])
def test_a_label_too_small_for_tuning_is_still_answered_after_it(api, few):
    api.put("/models/default", encoder="english", allowed_labels=["lost", "fees", "card_delivery"])
    api.learn(examples(LOST, "lost") + examples(FEES, "fees"))
    api.learn([(text, "card_delivery") for text in few])
    api.post("/tune")

    assert api.classify("hello")["calibrated"]
    assert share_answered(api, DELIVERY, "card_delivery") >= 0.7
    assert share_answered(api, ["my card got stolen", "I dropped my wallet"], "lost") == 1


def test_a_label_with_neither_examples_nor_a_readable_name_is_never_the_answer(api):
    api.put("/models/default", encoder="english", allowed_labels=["1", "2", "3"])
    api.learn([("my parcel has not arrived", "2"), ("I was charged twice", "3")])

    answers = [api.classify(text)["label"] for text in ("courier lost shipment", "overbilled fees")]

    assert answers == ["2", "3"]
