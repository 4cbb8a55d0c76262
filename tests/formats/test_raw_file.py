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


@pytest.mark.parametrize("plain_bytes", [100, 50_000, 500_000])
@pytest.mark.parametrize(("text", "encoding"), [(FRENCH, "cp1252"), (RUSSIAN, "cp1251")])
def test_a_code_page_is_read_however_late_its_first_accent(read, text, encoding, plain_bytes):
    assert list(read(late(text, plain_bytes).encode(encoding)))[-1].text == text


def test_one_bad_byte_far_down_does_not_change_how_the_rest_is_decoded(read):
    content = f"text,label\n{FRENCH},1\n{late('end', 500_000)}".encode() + b"caf\xe9,1\n"
    with pytest.raises(MalformedError, match="not valid utf-8 near"):
        read(content)
