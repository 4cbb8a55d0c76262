import pytest

from service.errors import MalformedError

FRENCH = "Le café était très cher et j’ai déjà payé"


def late(text, plain_bytes):
    """A file whose first character outside ASCII comes after about so many bytes."""
    return "text,label\n" + "plain words only,1\n" * (plain_bytes // 19) + f"{text},2\n" * 5


@pytest.mark.parametrize("plain_bytes", [50_000, 500_000])
def test_utf_8_is_read_however_late_its_first_accent(read, plain_bytes):
    file = read(late(FRENCH, plain_bytes))
    assert (list(file)[-1].text, file.report.notes) == (FRENCH, [])


def test_a_code_page_with_an_early_accent_needs_no_note(read):
    file = read(late(FRENCH, 100).encode("cp1252"))
    assert (list(file)[-1].text, file.report.notes) == (FRENCH, [])


@pytest.mark.parametrize(("text", "encoding"), [(FRENCH, "cp1252"), ("Где моя карта", "cp1251")])
def test_a_code_page_guessed_from_a_late_accent_is_reported_as_a_guess(read, text, encoding):
    content = late(text, 50_000).encode(encoding)
    file = read(content)
    assert "is only a guess" in file.plain_notes[0]
    assert "--encoding" in file.report.notes[0]
    assert read(content, encoding=encoding).report.notes == []


def test_a_code_page_that_shows_only_after_the_sample_has_to_be_named(read):
    content = late(FRENCH, 500_000).encode("cp1252")
    with pytest.raises(MalformedError, match=r"not valid utf-8 near .* pass --encoding"):
        read(content)
    assert list(read(content, encoding="cp1252"))[-1].text == FRENCH


def test_one_bad_byte_far_down_does_not_change_how_the_rest_is_decoded(read):
    content = f"text,label\n{FRENCH},1\n{late('end', 500_000)}".encode() + b"caf\xe9,1\n"
    with pytest.raises(MalformedError, match="not valid utf-8 near"):
        read(content)
