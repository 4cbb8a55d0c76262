import base64
import email

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.bayes.text import Content, terms_of
from service.errors import TooLargeError
from service.markup import mime
from service.markup.mail import identify
from tests.support.mails import mail, message, nested, with_attachment, with_parts

TEXTS = {
    "iso-8859-1": "Voilà, votre colis est déjà arrivé à l'entrepôt",
    "koi8-r": "Ваша посылка уже прибыла на склад сегодня утром",
    "gb2312": "您的包裹已经到达仓库，请尽快来领取",
    "shift_jis": "お荷物は既に倉庫に到着しています",
    "iso-2022-jp": "お荷物は既に倉庫に到着しています",
    "euc-kr": "고객님의 소포가 이미 창고에 도착했습니다",
    "cp850": "Voilà, café crème",
    "utf-7": "Voilà, votre colis",
    "utf-8": "Voilà 🎁 посылка",
}


def seen(data):
    return Content.of_mail(data).visible


def fingerprint(content):
    return terms_of([content]).fingerprints()[0]


@pytest.mark.parametrize("cte", ["8bit", "base64", "quoted-printable"])
@pytest.mark.parametrize("charset", TEXTS)
def test_any_charset_and_transfer_encoding_is_decoded(charset, cte):
    content = Content.of_mail(mail(TEXTS[charset], charset=charset, cte=cte))
    assert content.visible.text.strip() == TEXTS[charset]
    assert Content.of_mail(content.text.encode()) == content
    assert Content(content.text, "email").visible == content.visible


def test_a_stray_byte_does_not_overrule_utf_8_but_latin_1_throughout_does():
    head = b"Subject: x\nContent-Type: text/plain; charset=utf-8\n\n"
    assert seen(head + TEXTS["iso-8859-1"].encode("latin-1")).text == TEXTS["iso-8859-1"]
    assert seen(head + "déjà vu ".encode() + b"\xe9").text == "déjà vu \ufffd"


@pytest.mark.parametrize("declared", ["", "us-ascii", "x-made-up", "idna", "a\0b"])
@pytest.mark.parametrize("charset", ["iso-8859-1", "gb2312", "shift_jis", "utf-8"])
def test_a_missing_or_unknown_charset_is_detected(charset, declared):
    head = f"Subject: x\nContent-Type: text/plain; charset={declared}\n\n"
    assert seen(head.encode() + TEXTS[charset].encode(charset)).text == TEXTS[charset]


@pytest.mark.parametrize(
    ("subject", "decoded"),
    [
        (b"=?iso-8859-1?Q?d=E9j=E0_vu?= again", "déjà vu again"),
        (b"=?UTF-8?B?ZMM=?=\n =?UTF-8?B?qWrDoA==?=", "déjà"),
        (b"=?utf-8?B?Z?= and =?utf-8?B?ZnJlZQ?=", "d and free"),
        (b"=?made-up?Q?free?=", "free"),
        ("Посылка".encode("koi8-r"), "Посылка"),
        ("Посылка".encode(), "Посылка"),
        (b"***SPAM*** [spam 7.1] cheap pills", "cheap pills"),
    ],
)
def test_the_subject_is_decoded(subject, decoded):
    data = b"Subject: %b\nContent-Type: text/plain; charset=koi8-r\n\nhello" % subject
    assert seen(data).fields["subject"] == decoded


SECRET = base64.b64encode(b"buy cheap pills now")
BASE64 = b"Subject: x\nContent-Transfer-Encoding: base64\n\n"


@pytest.mark.parametrize(
    "data",
    [
        BASE64 + base64.b64encode(b"buy ") + b"\n" + base64.b64encode(b"cheap pills now"),
        BASE64 + base64.b64encode(b"buy cheap pi" + b"l") + base64.b64encode(b"ls now"),
        BASE64 + SECRET + b"\n-- \nThe list's footer",
        BASE64 + SECRET.rstrip(b"="),
        BASE64 + SECRET[:21],
        BASE64.replace(b"base64", b"BASE64 ") + SECRET,
        b"From: a@example.org\nnot a header\n" + BASE64 + SECRET,
        b"\xef\xbb\xbf\r\n" + BASE64 + SECRET,
        b"From a@example.org Mon Jan  4 09:00:00 2027\n" + BASE64 + SECRET,
        BASE64.replace(b"\n", b"\r") + SECRET,
        b"Subject: x\nbuy cheap pills",
        b"Content-Type: multipart/mixed; boundary=b\n\n--b\n" + BASE64 + SECRET,
        b"Content-Type: multipart/mixed; boundary=b\n\nbuy cheap pills",
        b"Content-Type: multipart/mixed\n\nbuy cheap pills",
        b"Content-Type: text/html charset=x\n\n<p>buy <b>cheap</b> pills",
        b"Content-Type: text/plain; charset*0=a; charset*=b\n\nbuy cheap pills",
        b"Help: buy cheap pills",
        BASE64.replace(b"base64", b'"base64";') + SECRET,
        b"Content-Type: plain/text\n\nbuy cheap pills",
    ],
)
def test_a_damaged_mail_is_read(data):
    assert "buy cheap pills" in seen(data).text


def test_of_alternatives_only_the_one_that_is_shown_counts():
    built = message("innocent filler")
    built.add_alternative(
        '<a href="https://u@Shop.example.net/x?y">cheap pills</a>', subtype="html"
    )
    text, fields, _ = seen(built.as_bytes())
    assert (text, fields["link"]) == ("cheap pills", "Shop.example.net")


def test_headers_links_and_attachments_are_fields():
    received = "from mx.example.net ([192.0.2.1]) by in.example.com id 4F2; Mon, 4 Jan 2027"
    data = with_attachment(b"MZ", "é.exe", body="See http://a.example/x", Received=received)
    fields = seen(data).fields
    assert fields["from"] == "Ann <ann@example.org>"
    assert fields["received"] == "mx.example.net ([192.0.2.1]) in.example.com"
    assert fields["link"] == "a.example"
    assert fields["attachment"] == "application/octet-stream .exe"


def test_what_filters_and_mailboxes_add_changes_neither_the_terms_nor_the_hash():
    original = mail("Lunch?\nFrom noon on.", Message_ID="<1@example.org>")
    added = (
        b"From ann@example.org Mon Jan  4 09:00:00 2027\nX-Bayesd-Result: spam; probability=1\n"
        b"X-Spam-Status: Yes\nX-Bogosity: Spam\nAuthentication-Results: x; spf=fail\nStatus: RO\n"
    )
    changed = original.replace(b"Hello", b"[SPAM] Hello").replace(b"\nFrom noon", b"\n>From noon")
    one, other = (
        Content.of_mail(original),
        Content.of_mail((added + changed).replace(b"\n", b"\r\n")),
    )
    assert fingerprint(one) == fingerprint(other)
    assert identify(one.text) == identify(other.text)


@pytest.mark.parametrize(
    "pair",
    [
        [mail(f'<a href="http://{host}/">Pay</a>', "html") for host in ("a.example", "b.example")],
        [with_attachment(b"one"), with_attachment(b"two")],
        [mail(), mail(From="eve@example.net")],
    ],
)
def test_a_look_alike_has_another_hash(pair):
    assert len({identify(Content.of_mail(data).text)[1] for data in pair}) == 2


def test_line_ends_in_an_attachment_that_is_not_encoded_do_not_change_the_hash():
    built = message()
    built.add_attachment("a line\nanother\n", filename="signature.asc")
    copies = (built.as_bytes().replace(b"\n", line_end) for line_end in (b"\n", b"\r\n"))
    assert len({identify(Content.of_mail(data).text) for data in copies}) == 1


@pytest.mark.parametrize(
    "headers", [b"Content-Type: text/csv", b"Content-Disposition: inline; filename=a.pdf"]
)
def test_a_file_that_is_not_called_an_attachment_is_one_all_the_same(headers):
    data = with_parts(1).replace(b"--b--", b"--b\n%b\n\nsecret\n--b--" % headers)
    assert "secret" not in Content.of_mail(data).text


def test_a_search_reaches_the_end_of_a_long_header_and_those_of_a_forwarded_mail():
    built = message(To=", ".join(f"user{n}@example.org" for n in range(200)))
    built.add_attachment(message(From="zed@example.net"), disposition="inline")
    content = Content.of_mail(built.as_bytes())
    assert content.contains("user199@")
    assert content.contains("zed@")


def test_a_mail_is_stored_as_it_was_sent():
    data = mail("Voilà", X_Long="word " * 50).replace(b"\n", b"\r\n")
    assert Content.of_mail(data).text.encode() == data


def test_attachments_are_not_stored():
    built = message("See the files.")
    built.add_attachment(b"secret" * 1000, maintype="image", subtype="png", filename="a.png")
    built.add_attachment("secret notes", filename="notes.txt")
    built.add_attachment(message("secret mail", Subject="secret"))
    content = Content.of_mail(built.as_bytes())
    stored = email.message_from_string(content.text)
    assert stored.get_payload(0).get_payload() == "See the files.\n"
    assert [part.get_filename() for part in stored.get_payload()] == [
        None,
        "a.png",
        "notes.txt",
        None,
    ]
    assert "secret" not in content.text
    assert len(content.text) < 1500
    assert Content.of_mail(content.text.encode()) == content


def test_nesting_and_parts_are_limited():
    assert seen(nested(mime.MAX_DEPTH)).text.strip() == "at the bottom"
    assert seen(with_parts(mime.MAX_PARTS)).text.count("word") == mime.MAX_PARTS
    for data, reason in [
        (nested(mime.MAX_DEPTH + 1), "nested more than 30 deep"),
        (b"Content-Type: message/rfc822\n\n" * 5000, "nested more than 30 deep"),
        (with_parts(mime.MAX_PARTS + 1), "more than 1,000 parts"),
        (b"Subject: x" + b"\n" * (mime.MAX_LINES + 1), "more than 1,000,000 lines"),
    ]:
        with pytest.raises(TooLargeError, match=reason):
            Content.of_mail(data)


PIECES = [
    *(b"\n", b"\n\n", b"\r", b" ", b"\xe9", b"\0", b"word", b"<p>", b"> ", b"=?", b"?=", b"=E9"),
    *(b"\n--b\n", b"\n--b--\n", b"Subject: ", b"From ", b"=?utf-7?Q?+2AA-?=", b"; name*=x''%ff"),
    *(b"\nContent-Type: " + kind for kind in (b"text/html", b"image/png", b"message/rfc822")),
    *(b"\nContent-Type: multipart/%b; boundary=b" % x for x in (b"mixed", b"digest", b"signed")),
    *(b"\nContent-Transfer-Encoding: " + x for x in (b"base64", b"quoted-printable", b"uuencode")),
    *(b"; charset=" + x for x in (b"utf-16", b"utf-7", b"idna", b"\xe9", b"unicode_escape")),
    b"\nContent-Type: message/delivery-status",
    b"\nContent-Type: multipart/mixed; boundary*=idna''%ff",
    b"\nContent-Disposition: attachment",
]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map(b"".join))
def test_any_bytes_are_read_and_then_stored_as_what_was_read(data):
    content = Content.of_mail(data)
    assert fingerprint(Content(content.text, "email")) == fingerprint(content)
    assert identify(content.text)[1]
    assert not content.contains("absent")
