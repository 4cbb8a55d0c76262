"""The words that mail programs put around what they quote, by language. `|` parts alternatives."""

from typing import NamedTuple


class Words(NamedTuple):
    on: str  # As in "On Monday, Ann wrote:".
    wrote: str
    sender: str  # The names of the headers that Outlook copies above the history.
    sent: str
    date: str
    subject: str
    original: str  # As in "-----Original Message-----".
    forwarded: str
    forward_prefix: str  # In a subject.


# Each has the fields of `Words` in order.
_LANGUAGES = [
    ("On; wrote|writes; From; Sent; Date; Subject; Original Message; Forwarded message; Fwd|Fw"),
    (
        "Am; schrieb; Von; Gesendet; Datum; Betreff; "
        "Ursprüngliche Nachricht; Weitergeleitete Nachricht; WG"
    ),
    "Le; a écrit; De; Envoyé; Date; Objet; Message d'origine; Message transféré; TR",
    (
        "El; escribió; De; Enviado|Enviado el; Fecha; Asunto; "
        "Mensaje original; Mensaje reenviado; RV"
    ),
    (
        "Em; escreveu; De; Enviada|Enviada em; Data; Assunto; "
        "Mensagem original; Mensagem encaminhada; ENC"
    ),
    ("Il; ha scritto; Da; Inviato; Data; Oggetto; Messaggio originale; Messaggio inoltrato; I"),
    (
        "Op; schreef; Van; Verzonden; Datum; Onderwerp; "
        "Oorspronkelijk bericht; Doorgestuurd bericht; Doorst"
    ),
    (
        "Den; skrev; Från; Skickat; Datum; Ämne; "
        "Ursprungligt meddelande; Vidarebefordrat meddelande; VB"
    ),
    "Den; skrev; Fra; Sendt; Dato; Emne; Oprindelig meddelelse; Videresendt; Fwd",
    (
        "; kirjoitti; Lähettäjä; Lähetetty; Päivämäärä; Aihe; "
        "Alkuperäinen viesti; Välitetty viesti; VL"
    ),
    (
        "W dniu; napisał|pisze; Od; Wysłane|Wysłano; Data; Temat; "
        "Wiadomość oryginalna; Przekazana wiadomość; PD"
    ),
    "Dne; napsal; Od; Odesláno; Datum; Předmět; Původní zpráva; Přeposlaná zpráva; Fwd",
    (
        "; пишет|написал; От; Отправлено; Дата; Тема; "
        "Исходное сообщение; Пересылаемое сообщение; Fwd"
    ),
    "在; 写道; 发件人; 发送时间; 日期; 主题; 原始邮件; 转发的邮件; 转发",
    "於; 寫道; 寄件者; 寄件日期; 日期; 主旨; 原始郵件; 轉寄的郵件; 轉寄",
    "; のメール; 差出人; 送信日時; 日付; 件名; 元のメッセージ; 転送メッセージ; 転送",
    "; 작성; 보낸 사람; 보낸 날짜; 날짜; 제목; 원본 메시지; 전달된 메시지; 전달",
]

# Each is a regular expression for that word in any of the languages.
ANY = Words(
    *(
        f"(?:{'|'.join(dict.fromkeys(filter(None, words)))})"
        for words in zip(*(language.split("; ") for language in _LANGUAGES), strict=True)
    )
)
