"""Raw mail as a request's body, and the same mail as the reply, for use as a filter."""

import re
from email.header import Header
from email.utils import quote
from wsgiref.types import WSGIEnvironment

from werkzeug.datastructures import MIMEAccept
from werkzeug.http import parse_accept_header

from service.decision.results import Result
from service.markup import mime
from service.web.replies import Reply

MEDIA_TYPE = "message/rfc822"
RESULT_HEADER = "X-Bayesd-Result"

_MAX_UNFOLDED = 900  # A line of a mail may have 998 characters.
_BEFORE_HEADERS = re.compile(rb"(?:\xef\xbb\xbf)?(?:From .*\n)?")
_EARLIER_RESULT = re.compile(rf"(?im)^{RESULT_HEADER}[ \t]*:.*\n?(?:[ \t].*\n?)*+".encode())


def is_sent(environ: WSGIEnvironment) -> bool:
    return str(environ.get("CONTENT_TYPE", "")).partition(";")[0].strip().lower() == MEDIA_TYPE


def is_wanted(environ: WSGIEnvironment) -> bool:
    accept = environ.get("HTTP_ACCEPT", "")
    if MEDIA_TYPE not in accept.lower():
        return False
    best = parse_accept_header(accept, MIMEAccept).best_match(["application/json", MEDIA_TYPE])
    return best == MEDIA_TYPE


def with_result(data: bytes, result: Result) -> Reply:
    """Byte for byte, except that a result header goes first and any forged one is dropped."""
    start = found.end() if (found := _BEFORE_HEADERS.match(data)) else 0
    end = max(mime.end_of_headers(data), start)
    line_end = mime.line_end(data[start:end])
    header = f"{RESULT_HEADER}: {_value(result, line_end)}{line_end}".encode()
    body = b"".join([data[:start], header, _EARLIER_RESULT.sub(b"", data[start:end]), data[end:]])
    return Reply(body, 200, [("Content-Type", MEDIA_TYPE), ("Content-Length", str(len(body)))])


def _value(result: Result, line_end: str) -> str:
    if (target := result.target) is None:
        return f"(none); abstained={result.abstained}"
    if isinstance(target, list):
        labels = [_encoded(_in_list(label), line_end) for label in target]
        gap = " " if len(", ".join(labels)) <= _MAX_UNFOLDED else f"{line_end} "
        return f",{gap}".join(labels) or "(none)"
    return f"{_encoded(target, line_end)}; probability={result.probability:.4f}"


def _in_list(label: str) -> str:
    """In quotes, if it could be taken for two labels or for none."""
    return f'"{quote(label)}"' if re.search(r'[,;"(]', label) else label


def _encoded(label: str, line_end: str) -> str:
    # RFC 2047 wants a space after an encoded word.
    return label if label.isascii() else Header(label, "utf-8").encode(linesep=line_end) + " "
