"""Telling a reply's new message from the history that it quotes."""

import re

from service.markup.visible import Visible

_WROTE = (
    r"(?:wrote|writes|schrieb[^:\n]{0,120}|a écrit|escribió|ha scritto|schreef[^:\n]{0,120}|"
    r"escreveu|skrev[^:\n]{0,120}|napisał\S{0,4}|пишет|написал\S{0,3}|写道|寫道)\s?[:：]"
)
_ON = r"(?:On|Am|Le|El|Il|Op|Em|Den|W dniu|在)"
_FROM = r"(?:From|Von|De|Da|Van|Od|Från|Fra|От|发件人|寄件者|差出人)"
_SENT = (
    r"(?:Sent|Date|Gesendet|Datum|Envoyé|Enviado|Inviato|Verzonden|Отправлено|发送时间|送信日時)"
)
# Each pattern starts with the line break before it, which is much faster to search for than `^`.
_START_OF_HISTORY = re.compile(
    r"\n[ \t*]{0,8}+(?:"
    r"-{2,20} ?(?i:Original Message|Ursprüngliche Nachricht|Message d'origine|Mensaje original)"
    r"|##- .{0,100} -##"
    rf"|{_FROM}\s?[:：].{{0,300}}+\n(?:.{{0,300}}+\n){{0,2}}?"
    rf"[ \t*]{{0,8}}+{_SENT}[^:：\n]{{0,4}}[:：]"
    rf"|{_ON} (?=.{{0,60}}\d).{{0,200}}\n?.{{0,120}}?{_WROTE}[ \t\r]*+\n(?!\s*+>)"
    r")"
)
# An mbox puts `>` before a line that starts with `From`, and that quotes nothing.
_QUOTED_LINES = re.compile(r"((?:\n[ \t]{0,8}+>(?!From ).*+)++)")
_INTRODUCTION = re.compile(rf"(?:\n{_ON} .*)?\n.*{_WROTE}\Z")
_MAX_INTRODUCTION_LENGTH = 300
_FORWARDED = re.compile(r"-- ?Forwarded message|Begin forwarded message|Weitergeleitete Nachricht")
_ANY_WORD = re.compile(r"\w")


def apart_from_history(text: str) -> Visible:
    """The text is left whole if it is all quotation, or if what it quotes is being forwarded."""
    text = f"\n{text}"
    start = _START_OF_HISTORY.search(text)
    end = start.start() if start else len(text)
    pieces = _QUOTED_LINES.split(text[:end])
    if not start and len(pieces) == 1:
        return Visible(text[1:])
    new = "".join([*map(_without_introduction, pieces[:-1:2]), pieces[-1]])
    history = "".join([*pieces[1::2], text[end:]])
    if not _ANY_WORD.search(new) or _FORWARDED.search(new + history[:100]):
        return Visible(text[1:])
    new, history = new.strip(), history.strip()
    # As a field of at most half the length, the history cannot outweigh the new message.
    quoted = " ".join(history.replace(">", " ")[: len(new) // 2].split()[:-1])
    return Visible(new, {"quoted": quoted} if quoted else {}, history)


def _without_introduction(text: str) -> str:
    """Without a last line such as "On Monday, Ann wrote:"."""
    text = text.rstrip()
    found = text.endswith((":", "：")) and _INTRODUCTION.search(
        text, max(len(text) - _MAX_INTRODUCTION_LENGTH, 0)
    )
    return text[: found.start()] if found else text
