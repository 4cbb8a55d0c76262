import pytest

from service.bayes.text import Content
from tests.support.mails import mail

NEW, OLD = "My parcel has not arrived.", "Your invoice was refunded in full. " * 20
WROTE = "On Mon, 4 Jan 2027 at 09:00, Help Desk <help@example.com> wrote:"
OUTLOOK = "From: Help Desk\nSent: Monday, 4 January 2027\nTo: Ann\nSubject: Invoice"


@pytest.mark.parametrize(
    "body",
    [
        f"{NEW}\n\n{WROTE}\n> {OLD}\n>> {OLD}",
        f"{NEW}\n\n{WROTE.replace(' <', chr(10) + '<')}\n\n> {OLD}",
        f"{WROTE}\n> {OLD}\n\n{NEW}",
        f"{NEW}\n\n{WROTE}\n\n{OLD}",
        f"{NEW}\n\n-----Original Message-----\n{OLD}",
        f"{NEW}\n\n{OUTLOOK}\n\n{OLD}",
        f"{NEW}\n\nVon: Kundendienst\nGesendet: Montag\n\n{OLD}",
        f"{NEW}\n\nAm 04.01.2027 um 09:00 schrieb Kundendienst <help@example.com>:\n> {OLD}",
        f"{NEW}\n\nLe 4 janv. 2027 à 09:00, Assistance a écrit :\n> {OLD}",
        f"{NEW}\n\nFrån: Kundtjänst\nSkickat: måndag\n\n{OLD}",
        f"{NEW}\n\nFrom: Desk\nTo: Ann\nCc: Bob\nSubject: Invoice\nDate: 4 Jan\n\n{OLD}",
        f"{NEW}-------- Original message --------From: Desk {OLD}",
        f"{NEW}\n\n{WROTE}\n> ---------- Forwarded message ---------\n> {OLD}",
        f"{NEW}\n##- Please type your reply above this line -##\n{OLD}",
    ],
)
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_reply_is_its_new_message(body, line_end):
    seen = Content.of_mail(mail(body, cte="8bit").replace(b"\n", line_end)).visible
    assert seen.text == NEW
    assert OLD.strip() in seen.history
    assert len(seen.fields.get("quoted", "")) <= len(NEW) / 2


@pytest.mark.parametrize(
    "html",
    [
        f'<div>{NEW}</div><div class="gmail_quote">{WROTE}<blockquote>{OLD}</blockquote></div>',
        f'{NEW}<br><blockquote type="cite"><blockquote type="cite">{OLD}</blockquote></blockquote>',
        f'<div class="gmail_quote"><div class="gmail_attr">{WROTE}</div>'
        f'<blockquote class="gmail_quote">{OLD}</blockquote><div>{NEW}</div></div>',
        f"<pre>{NEW}\n\nOn 4 Jan, Ann wrote:\n&gt; {OLD}</pre>",
        f"<p>{WROTE}</p><blockquote>{OLD}</blockquote><p>{NEW}</p>",
        f"<p>{NEW}</p><hr><div><b>From:</b> Help Desk<br><b>Sent:</b> Monday</div><p>{OLD}</p>",
    ],
)
def test_a_ticket_in_html_is_its_new_message(html):
    assert Content(html, "html").visible.text == NEW


@pytest.mark.parametrize(
    "content",
    [
        Content.of_mail(mail(f"> {OLD}")),
        Content.of_mail(mail(f"See below.\n\n{OUTLOOK}\n\n{OLD}", Subject="FW: Invoice")),
        Content.of_mail(mail(f"FYI\n\n---------- Forwarded message ---------\n{OUTLOOK}\n{OLD}")),
        Content.of_mail(mail(f"Hello\nOn the form I wrote:\n{OLD}")),
        Content.of_mail(mail(f"My trip\nFrom: London\nTo: Paris\nDate: 4 May\n{OLD}")),
        Content(f'I get:<blockquote style="margin:0 0 0 40px;border:none">{OLD}', "html"),
        Content(f'FYI<blockquote type="cite">Begin forwarded message:<p>{OUTLOOK}<p>{OLD}', "html"),
        Content(f"News<table><td><blockquote>{OLD}</blockquote></table>", "html"),
        Content(f"{NEW}\n> {OLD}"),
    ],
)
def test_what_is_forwarded_or_indented_or_plain_text_is_not_history(content):
    assert "refunded in full" in content.visible.text
