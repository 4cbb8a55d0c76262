import pytest

from tests.support.mails import mail

MAILS = [mail(f"Text {number}\nFrom 10:00 on\nFrom here\nNote: fine") for number in range(3)]


@pytest.mark.parametrize(
    "line",
    [
        b"From ann at example.org  Mon Jan  4 10:00:00 2027\n",
        b"From  Mon Jan  4 10:00:00 2027\r\n",
        b"From a@example.org 04 Jan 2027 10:00:00 +0000\n",
        b"\nFrom - Mon Jan  4 10:00:00 2027\n",
        b"From \n",
    ],
)
@pytest.mark.parametrize("chunk_bytes", [1, 2**20])
def test_an_mbox_is_split_at_its_own_lines_only(read, monkeypatch, line, chunk_bytes):
    monkeypatch.setattr("service.formats.readers.mail.CHUNK_BYTES", chunk_bytes)
    file = read(b"".join(line + each for each in MAILS), label="ham")
    assert [each.content.text.strip() for each in file] == [x.decode().strip() for x in MAILS]


def test_apple_mails_own_notes_are_left_out(read):
    (record,) = read(b"%d  \n%b<plist/>" % (len(MAILS[0]), MAILS[0]), label="ham")
    assert record.content.text == MAILS[0].decode()
