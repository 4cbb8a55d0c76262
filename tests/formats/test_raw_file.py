import pytest

from service.errors import MalformedError

FRENCH = "Le café était très cher et j’ai déjà payé"
RUSSIAN = "Где моя карта? Я жду её уже третью неделю"


def late(text, plain_bytes):
    """A file whose first character outside ASCII comes after about so many bytes."""
    return "text,label\n" + "plain words only,1\n" * (plain_bytes // 19) + f"{text},2\n" * 5


@pytest.mark.parametrize("plain_bytes", [50_000, 500_000])
def test_utf_8_is_read_however_late_its_first_accent(read, plain_bytes):
    file = read(late(FRENCH, plain_bytes))
    assert (list(file)[-1].text, file.report.notes) == (FRENCH, [])


@pytest.mark.parametrize("plain_bytes", [0, 50_000, 500_000])
@pytest.mark.parametrize("text", [FRENCH, "I didn’t get the £5 – why?", "It cost €5 – too much"])
def test_windows_1252_is_read_however_late_its_first_accent(read, text, plain_bytes):
    assert list(read(late(text, plain_bytes).encode("cp1252")))[-1].text == text


FEW_ACCENTS = [
    (FRENCH, "mac-roman"),
    ("Przesyłka nie dotarła i proszę o zwrot pieniędzy", "cp1250"),
]
OTHER_SCRIPTS = [
    (RUSSIAN, "cp1251"),
    ("請求書の金額が間違っています", "cp932"),
    ("我的包裹还没有到请帮我查一下", "gbk"),
]


@pytest.mark.parametrize(
    ("text", "encoding"), [*FEW_ACCENTS, *OTHER_SCRIPTS, (RUSSIAN, "utf-16-le")]
)
@pytest.mark.parametrize("rows", [2, 400])
def test_other_encodings_are_detected(pairs, text, encoding, rows):
    assert pairs(("text,label\n" + f"{text},a\n" * rows).encode(encoding)) == [(text, "a")] * rows


@pytest.mark.parametrize(("text", "encoding"), OTHER_SCRIPTS)
def test_another_script_is_detected_after_many_plain_rows(read, text, encoding):
    assert list(read(late(text, 50_000).encode(encoding)))[-1].text == text


@pytest.mark.parametrize(("text", "encoding"), FEW_ACCENTS)
def test_an_encoding_that_shows_too_little_to_detect_must_be_named(read, text, encoding):
    content = late(text, 50_000).encode(encoding)
    with pytest.raises(MalformedError, match=r"several other encodings.*--encoding"):
        read(content)
    assert list(read(content, encoding=encoding))[-1].text == text


@pytest.mark.parametrize("start", [FRENCH, "ab" + "好" * 300, "a" + "好" * 300, "好" * 300])
def test_utf_8_goes_on_past_the_bytes_that_detection_sees(read, monkeypatch, start):
    monkeypatch.setattr("service.formats.raw_file.MAX_DETECTED_BYTES", 500)
    plain, accented = late(RUSSIAN, 1000), f"text,label\n{start},1\n{RUSSIAN * 9},2\n"
    assert list(read(plain))[-1].text == RUSSIAN
    assert next(iter(read(accented))).text == start


@pytest.mark.parametrize("text", [FRENCH, RUSSIAN, "Het pakket is nog niet geïnd of verzonden"])
def test_utf_8_with_a_bad_byte_is_not_read_as_another_encoding(read, text):
    with pytest.raises(MalformedError, match=r"not valid utf-8 near .*caf.*--encoding"):
        read(("text,label\n" + f"{text},1\n" * 100).encode() + b"caf\xe9,1\n")


def test_one_bad_byte_far_down_does_not_change_how_the_rest_is_decoded(read):
    content = f"text,label\n{FRENCH},1\n{late('end', 500_000)}".encode() + b"caf\xe9,1\n"
    with pytest.raises(MalformedError, match="not valid utf-8 near"):
        read(content)
