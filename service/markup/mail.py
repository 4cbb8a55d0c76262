"""What a mail says: its message, and the headers, links and attachments that count as fields."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from service.markup import charsets, html, mime
from service.markup.mime import Part
from service.markup.replies import apart_from_history
from service.markup.visible import Visible

# Only these count, so that no header of a spam filter, a mail reader or ours ever does. A mailing
# list's many headers are left out, since together they would outvote the text of its spam.
COUNTED_HEADERS = (
    *("subject", "from", "to", "cc", "reply-to", "received", "message-id"),
    *("x-mailer", "user-agent", "content-type", "x-priority", "auto-submitted"),
)
# The hosts nearest the sender. The later ones are much the same for all of one person's mail.
_MAX_RECEIVED_HOSTS = 8
_IDENTIFYING_HEADERS = ("message-id", "from", "date", "subject")
_MAX_FIELD_LENGTH = 1000
_HOST_OF_URL = re.compile(r"://(?:[^\s/@?#\\]{0,200}+@)?+([\w.-]{1,200})")
_FILTERS_TAG = re.compile(
    r"\A(?:[\[{*]+ ?(?:possible |suspected )?(?:spam|junk)\b[^\]}*]{0,20}[\]}*]+\s*"
    r"|(?-i:SPAM): *)+",
    re.IGNORECASE,
)


def read(mail: Part, source: str) -> Visible:
    """`source` is the mail unparsed."""
    fields = _headers(mail, COUNTED_HEADERS)
    if not (fields or "date" in mail or "content-transfer-encoding" in mail):
        # It is no mail, and a first line such as "Help: my card is lost" is no header.
        return apart_from_history(source)
    addresses: list[str] = []
    text = _text_of(mail, addresses)
    text, quoted, history = apart_from_history(text, fields.get("subject", ""))
    hosts = dict.fromkeys(word for word in fields.get("received", "").split() if "." in word)
    fields["received"] = " ".join(list(hosts)[-_MAX_RECEIVED_HOSTS:])
    fields["message-id"] = fields.get("message-id", "").partition("@")[2]
    fields["content-type"] = fields.get("content-type", "").partition("boundary")[0]
    fields["link"] = " ".join(dict.fromkeys(_HOST_OF_URL.findall(" ".join([text, *addresses]))))
    fields["attachment"] = " ".join(_attachment_types(mail))
    counted = {name: value[:_MAX_FIELD_LENGTH] for name, value in fields.items() if value}
    return Visible(text, {**counted, **quoted}, history)


def all_text(mail: Part) -> str:
    """Every header and every text, decoded, for searching."""
    found = [charsets.decode_header(value) for part in mail.walk() for _, value in part.raw_items()]
    for part in mail.leaves():
        if part.is_attachment:
            found.append(part.file_name)
        else:
            found.append(html.all_text(html.parse(part.text())) if _is_html(part) else part.text())
    return "\n".join(found)


def identify(text: str) -> tuple[str, str]:
    """A mail's Message-ID, and a hash that filters, mail readers and mailboxes do not change."""
    mail = mime.parse(text.encode())
    headers = _headers(mail, _IDENTIFYING_HEADERS)
    parts = [
        x.parameter(mime.REMOVED_HEADER, "hash") if x.is_attachment else x.text()
        for x in mail.leaves()
    ]
    said = " ".join([*(headers.get(name, "") for name in _IDENTIFYING_HEADERS), *parts])
    # An mbox puts `>` before a line that starts with `From`.
    words = " ".join(said.replace(">", "").split()) if headers else text
    digest = hashlib.sha256(words.encode(errors="replace")).hexdigest()[:32]
    return headers.get("message-id", ""), digest


def _headers(mail: Part, names: tuple[str, ...]) -> dict[str, str]:
    """Those that the mail has, decoded, with repeated ones joined."""
    values = defaultdict(list)
    for name, value in mail.raw_items():
        if (name := name.lower()) in names:
            values[name].append(charsets.decode_header(value[: mime.MAX_HEADER_LENGTH]))
    headers = {name: " ".join(each) for name, each in values.items()}
    if "subject" in headers:
        headers["subject"] = _FILTERS_TAG.sub("", " ".join(headers["subject"].split()))
    return headers


def _text_of(part: Part, addresses: list[str]) -> str:
    """It adds the addresses that HTML links to."""
    if part.is_attachment:
        return ""
    if part.is_multipart():
        if part.kind != "multipart/alternative":
            return "\n".join(_text_of(child, addresses) for child in part.children)
        # A mail reader shows the last alternative that it can.
        texts = (_text_of(child, addresses) for child in reversed(part.children))
        return next(filter(str.strip, texts), "")
    if not _is_html(part):
        return part.text()
    page = html.parse(part.text())
    text = html.visible_text(page)
    addresses += html.addresses(page)
    return text


def _is_html(part: Part) -> bool:
    return part.kind.startswith("text/html")


def _attachment_types(mail: Part) -> Iterator[str]:
    """The file's extension too, since many senders call every file application/octet-stream."""
    for part in mail.leaves():
        if part.is_attachment:
            kind = charsets.decode_header(part.kind)
            yield f"{kind} {PurePosixPath(part.file_name).suffix}".strip()
