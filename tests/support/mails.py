"""Made-up mails."""

from email.message import EmailMessage

RAW = {"Content-Type": "message/rfc822"}


def message(body="Lunch at noon?", subtype="plain", charset="utf-8", cte=None, **headers):
    built = EmailMessage()
    usual = {"From": "Ann <ann@example.org>", "To": "bob@example.com", "Subject": "Hello"}
    for name, value in {**usual, **headers}.items():
        built[name.replace("_", "-")] = value
    built.set_content(body, subtype=subtype, charset=charset, cte=cte)
    return built


def mail(*given, **named):
    return message(*given, **named).as_bytes()


def with_attachment(content, name="report.pdf", **named):
    built = message(**named)
    built.add_attachment(content, maintype="application", subtype="octet-stream", filename=name)
    built.set_boundary("next-part")
    return built.as_bytes()


def nested(depth):
    opening = (
        b"Content-Type: multipart/mixed; boundary=b%d-\n\n--b%d-\n" % (n, n) for n in range(depth)
    )
    return b"Subject: deep\n" + b"".join(opening) + b"\nat the bottom\n"


def with_parts(count):
    return b"Content-Type: multipart/mixed; boundary=b\n\n" + b"--b\n\nword\n" * count + b"--b--\n"
