from playwright.sync_api import expect

from tests.support.mails import RAW, mail

ATTACK = '<img src="/fetched" onerror="alert(1)"><script>alert(2)</script>'


def test_mail_and_html_are_shown_as_text_and_nothing_in_them_runs(page, server, model):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    data = mail(f"{ATTACK}<p>Cheap pills</p>", "html", cte="base64", Subject=ATTACK)
    server.succeed("POST", f"/models/{model}/documents?label=spam", data=data, headers=RAW)
    ticket = f"{ATTACK}<p>Card lost</p><blockquote>Earlier words</blockquote>"
    fields = [{"<b>plan</b>": ATTACK}]
    server.post(f"/models/{model}/review", texts=[ticket], format="html", fields=fields)

    page.goto(f"/console/models/{model}/documents")
    page.get_by_role("link", name=f"{ATTACK} — Cheap pills").click()
    expect(page.get_by_role("dialog")).to_contain_text("ann@example.org")
    page.goto(f"/console/models/{model}/review")
    expect(page.locator(".subject")).to_have_text("Card lost")
    expect(page.locator(".facts")).to_contain_text("<b>plan</b>")
    page.get_by_text("As it was sent").click()
    expect(page.get_by_text(ticket)).to_be_visible()

    assert not [url for url in requested if "fetched" in url]


def test_a_text_is_tried_and_taught_with_its_format_and_fields(page, server, model):
    server.learn([("help", "priority")], model, fields={"plan": "gold"})
    server.learn([("help", "normal")], model, fields={"plan": "free"})
    page.goto(f"/console/models/{model}/try")
    page.get_by_text("Format and fields").click()
    page.get_by_label("Read it as").select_option("html")
    page.get_by_label("Text to classify").fill("<p>help me</p>")
    page.get_by_label("Fields").fill("plan: gold")

    expect(page.locator(".evidence.for")).to_contain_text("plan:gold")
    page.get_by_role("button", name="Teach it as normal").click()
    expect(page.get_by_text("Learned as")).to_be_visible()

    taught = server.get(f"/models/{model}/documents")["documents"][-1]
    assert (taught["format"], taught["fields"]) == ("html", {"plan": "gold"})


def test_an_upload_takes_fields_or_one_label(page, server, model):
    def choose(name, content):
        page.goto(f"/console/models/{model}/upload")
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        page.get_by_label("File", exact=True).set_input_files(file)

    choose("desk.csv", b"text,plan,label\nhelp,gold,priority\nhelp,free,normal\n")
    page.get_by_text("Format, fields").click()
    page.get_by_label("Count “plan” as a field").check()
    expect(page.get_by_text("Columns not used")).to_have_count(0)
    page.get_by_role("button", name="Learn 2 documents").click()
    expect(page.get_by_role("button", name="Learn 2 documents")).to_have_count(0)
    choose("offer.eml", mail("cheap pills"))
    page.get_by_label("One label for the whole file").fill("spam")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Learn 1 document").click()
    expect(page.get_by_role("button", name="Learn 1 document")).to_have_count(0)

    learned = server.get(f"/models/{model}/documents")["documents"]
    assert [(each["label"], each.get("fields")) for each in learned] == [
        ("priority", {"plan": "gold"}),
        ("normal", {"plan": "free"}),
        ("spam", None),
    ]
