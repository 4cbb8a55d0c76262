"""Other spellings of a known word, under default settings."""

import pytest

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

SAME_WORD = {
    "accents": ("échéance", "ECHEANCE"),
    "a ligature": ("œuvre", "oeuvre"),
    "strokes": ("łódź", "lodz"),
    "Vietnamese": ("được", "duoc"),
    "Turkish capitals": ("ılık", "ILIK"),
    "Greek": ("πληρωμή", "ΠΛΗΡΩΜΗ"),
    "Russian": ("счёт", "счет"),
    "Latin letters in Russian": ("скидка", "cкидкa"),
    "Arabic vowels": ("كِتَاب", "كتاب"),
    "Arabic hamza and teh marbuta": ("إعادة", "اعاده"),
    "Arabic tatweel": ("طـــلب", "طلب"),
    "Persian yeh and kaf": ("یک", "يك"),
    "Arabic digits": ("٤٠٤", "404"),
    "Hebrew points": ("חֶשְׁבּוֹן", "חשבון"),
    "the nukta": ("ज़रूर", "जरूर"),
    "nasal signs": ("माँग", "मांग"),
    "kana": ("キャンセル", "きゃんせる"),
    "traditional characters": ("發貨", "发货"),
    "Korean particles": ("계좌를", "계좌는"),
    "a bare Korean noun": ("신용카드가", "신용카드"),
    "a short Korean noun": ("돈을", "돈이"),
    "a long Korean particle": ("은행에서", "은행이"),
    "Cyrillic look-alikes": ("payee", "рауее"),
    "capital look-alikes": ("BANK", "ВАNК"),
    "Greek look-alikes": ("voip", "νοιρ"),
    "small capitals": ("prize", "ᴘʀɪᴢᴇ"),
    "black circles": ("prize", "🅟🅡🅘🅩🅔"),
    "underlined": ("prize", "".join(f"{letter}\u0332" for letter in "prize")),
    "spaced": ("prize", "p r i z e"),
    "dotted look-alikes": ("prize", "р.r.i.z.е"),
}


@pytest.mark.parametrize("case", SAME_WORD)
def test_either_spelling_is_known_by_the_other(api, case):
    for model, (learned, asked) in zip("ab", (SAME_WORD[case], SAME_WORD[case][::-1]), strict=True):
        api.put(f"/models/{model}")
        api.learn([(f"one {learned} two", "right"), ("one other two", "other")], model)

        assert api.classify(asked, model)["label"] == "right"


@pytest.mark.parametrize(
    "spellings", [("año", "ano"), ("pêche", "péché"), ("má", "mà"), ("сор", "cop"), ("کی", "كي")]
)
@pytest.mark.parametrize("method", ["auto", "multinomial"])
def test_spellings_stay_apart_where_both_are_known(api, spellings, method):
    api.learn([(spelling, spelling) for spelling in spellings])

    assert tuple(api.classify(each, method=method)["label"] for each in spellings) == spellings


def test_korean_nouns_that_only_start_alike_are_unknown(api):
    api.learn([("환불 요청", "refund"), ("배송 지연", "delivery")])

    assert api.classify("환자 요리")["abstained"] == "no_known_terms"


def test_a_disguised_text_scores_and_is_explained_as_the_plain_one(taught):
    plain, disguised = (
        taught.classify(text, explain=True) for text in ("win money at noon", "wіn mоnеy àt ɴᴏᴏɴ")
    )

    assert disguised["probability"] == pytest.approx(plain["probability"])
    assert disguised["coverage"] == 1
    assert disguised["explanation"]["baseline"] == pytest.approx(0)
    assert "mоnеy" in [term["term"] for term in disguised["explanation"]["terms"]]


def test_the_textbook_methods_know_only_exact_spellings(taught):
    assert taught.classify("mоnеy", method="multinomial")["abstained"] == "no_known_terms"
