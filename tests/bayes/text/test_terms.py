import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.bayes.text.characters import CLASSES, SEPARATOR, has_words, normalise
from service.bayes.text.terms import KIND_SHIFT, PAIR, RULES_VERSION, STEM, WORD, extract
from tests.support.reference import reference_terms


def spelled(text, kind):
    terms = extract([normalise(text)])
    return [terms.spelling(index) for index in np.flatnonzero(terms.keys >> KIND_SHIFT == kind)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't_stop, e-mail 3.5x", ["don", "t", "stop", "e", "mail", "3", "5x"]),
        ("Straße STRASSE", ["strasse"]),
        ("İSTANBUL istanbul i\u0307stanbul", ["istanbul"]),
        ("ΟΔΟΣ οδος", ["οδοσ"]),
        ("ｆｒｅｅ 𝐟𝐫𝐞𝐞 fr\u00adee f\u200dree\ufeff", ["free"]),
        ("ﬁne Brand™", ["fine", "brand"]),
        ("résumé re\u0301sume\u0301 resume", ["résumé", "resume"]),
        ("e\u200b\u0301", ["é"]),
        ("£5?! a+b", ["£", "5", "?", "!", "a", "b"]),
        ("❤\ufe0f👍🏽ok", ["❤", "👍", "ok"]),
        ("iPhone手机。", ["iphone", "手", "机"]),
        ("ｺｰﾋｰを", ["コ", "ー", "ヒ", "を"]),
        ("ดีๆ", ["ด", "ี", "ๆ"]),
        ("안녕 하세요", ["안녕", "하세요"]),
        ("🆆🅸🅽 v\u0336e\u0336 w i n", ["🆆🅸🅽", "v\u0336e\u0336", "w", "i", "n"]),
        ("a\0b\x1bc\u2028d", ["a", "b", "c", "d"]),
        (" :) ... ", []),
    ],
)
def test_words(text, words):
    assert spelled(text, WORD) == words


def test_the_ends_of_a_text_are_neighbours():
    assert spelled("free money", PAIR) == ["<start> free", "free money", "money <end>"]


def test_a_stem_is_four_characters_or_four_unspaced_words():
    assert spelled("paying payment pay", STEM) == ["payi…", "paym…", "pay…"]
    assert spelled("免费领取奖", STEM) == ["免费领取…", "费领取奖…", "领取奖…", "取奖…", "奖…"]


def test_a_spaced_word_is_shown_whole():
    assert spelled("w.i.n n.o.w, a b", PAIR)[:3] == ["<start> win", "win now", "now a"]


def test_keys_are_part_of_the_stored_format():
    """If this fails, raise RULES_VERSION, so that stored texts are counted again."""
    terms = extract([normalise("Money 免费")])

    assert RULES_VERSION == 2
    assert sorted(terms.keys.tolist()) == sorted(
        [
            0x2140F33D51714494,
            0x1F690D97F57BD360,
            0x2D50512CEFE23538,
            0x379CD8D38BA9F73E,
            0x1003BB6008A708C7,
            0x216FD707F3E0E1AD,
            0x316FD707F3E0E1AD,
            0x1C0934260DB87242,
            0x2812E24D693EBBEA,
            0x3C0934260DB87242,
        ]
    )
    assert terms.fingerprints().tolist() == [-5855290487470518673]
    assert extract([normalise("Résumé w i n 환불을 發票")]).fingerprints().tolist() == [
        6190819223475141972
    ]


def test_character_classes_are_part_of_the_stored_format():
    """A newer `regex` may class more characters. Those classed before must not change."""
    assert np.bincount(CLASSES[:0x0250]).tolist() == [112, 469, 0, 11]


@pytest.mark.parametrize("mark", ["\u0301", "\uff9e", "\u0316\u200b"])
def test_a_run_of_marks_is_capped(mark):
    assert len(normalise("x" + mark * 100_000)) <= 31


def test_has_words_agrees_with_the_splitter_on_every_character():
    has = [has_words(chr(code_point)) for code_point in range(0, sys.maxunicode + 1, 7)]

    assert has == (CLASSES[::7] != SEPARATOR).tolist()


TRICKY = st.text(
    st.sampled_from("ab c!免發ด👍\0\u0301\u0336\u200b.éœ환불을") | st.characters(codec="utf-8")
) | st.lists(st.sampled_from(["a", "é", "환", "ab", " ", " ", ".", "!", "\u0336"])).map(" ".join)


@settings(max_examples=400)
@given(st.lists(TRICKY, max_size=5))
def test_the_kernel_agrees_with_the_documented_rules(texts):
    texts = list(map(normalise, texts))

    terms = extract(texts)

    for text, start, end in zip(texts, terms.offsets, terms.offsets[1:], strict=False):
        found = dict(
            zip(terms.keys[start:end].tolist(), terms.occurrences[start:end].tolist(), strict=True)
        )
        assert found == reference_terms(text)
    assert all(terms.spelling(index) for index in range(len(terms.keys)))


def test_twins_share_a_fingerprint():
    texts = ["Win money!", "win, MONEY !", "money win!", "win win money!"]

    first, twin, *others = extract(list(map(normalise, texts))).fingerprints()

    assert first == twin
    assert first not in others
