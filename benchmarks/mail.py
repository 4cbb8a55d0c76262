"""Spam filtering beside bogofilter, and what HTML costs in accuracy."""

import html
import random
import subprocess
import tarfile
import tempfile
from pathlib import Path
from statistics import median

from more_itertools import chunked
from sklearn.metrics import roc_auc_score

from benchmarks.common import KEY, arguments, bayesd, labels, load, print_table, timed
from benchmarks.load import post, typical_rate

WARM_UP, ROUND = 800, 50
# The features of mail were chosen on so many, so the rest is also reported apart.
SEEN = 1500
CUTS = (0.5, 0.9, 0.99)
CLIENT_HTML = """<html xmlns:o="urn:schemas-microsoft-com:office:office"><head>
<meta http-equiv="Content-Type" content="text/html; charset=utf-8"><title>Message</title>
<style><!-- p.MsoNormal {{margin:0cm; font-family:"Calibri",sans-serif}} --></style></head>
<body lang="EN-GB" link="#0563C1"><div style="display:none">{hidden}</div>
<div class="WordSection1"><p class="MsoNormal"><span style="font-size:11.0pt">{text}<o:p></o:p>
</span></p><p class="MsoNormal"><o:p>&nbsp;</o:p></p></div>{history}</body></html>"""
HISTORY = """<div class="gmail_quote"><div class="gmail_attr">On Mon, 4 Jan 2027 at 09:00, Support
&lt;help@example.com&gt; wrote:<br></div><blockquote class="gmail_quote">{}</blockquote></div>"""


class Bogofilter:
    def __init__(self, folder):
        self.folder = folder

    def run(self, option, paths):
        command = ["bogofilter", "-C", "-d", self.folder, "-b", option]
        listed = "".join(f"{path}\n" for path in paths)
        return subprocess.run(command, input=listed, text=True, capture_output=True).stdout

    def learn(self, paths):
        for option, label in (("-s", "spam"), ("-n", "ham")):
            self.run(option, [path for path in paths if path.parent.name == label])

    def judge(self, paths):
        return [float(line.split()[-1]) for line in self.run("-TT", paths).splitlines()]


class Bayesd:
    """As a mail server uses it: raw mail, one at a time, with tuning left to the service."""

    def __init__(self, api):
        self.api = api

    def send(self, route, path, **params):
        headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "message/rfc822"}
        response = self.api.session.post(
            self.api.url + route, path.read_bytes(), params=params, headers=headers
        )
        response.raise_for_status()
        return response.json()

    def learn(self, paths):
        for path in paths:
            self.send("/documents", path, label=path.parent.name)
        if len(paths) == WARM_UP:
            self.api.tune()  # Days of mail have come in seconds, so do not outrun the first fit.

    def judge(self, paths):
        results = (self.send("/classify", path)["scores"] for path in paths)
        return [next((x["probability"] for x in r if x["label"] == "spam"), 0) for r in results]


def quality(filter_, paths):
    filter_.learn(paths[:WARM_UP])
    scores = []
    for some in chunked(paths[WARM_UP:], ROUND):
        scores += filter_.judge(some)
        filter_.learn(some)
    is_spam = [path.parent.name == "spam" for path in paths[WARM_UP:]]
    areas = [1 - roc_auc_score(is_spam[at:], scores[at:]) for at in (0, SEEN - WARM_UP)]
    pairs = list(zip(is_spam, scores, strict=True))
    errors = [
        f"{sum(not spam and score > cut for spam, score in pairs)} and "
        f"{sum(spam and score <= cut for spam, score in pairs)}"
        for cut in CUTS
    ]
    return [*(f"{area:.3%}" for area in areas), *errors]


def spam(api, data, seconds):
    with tempfile.TemporaryDirectory() as folder, tarfile.open(data / "mail.tar.gz") as archive:
        archive.extractall(folder, filter="data")
        paths = sorted(Path(folder).glob("mail/*/*.eml"), key=lambda path: path.name)
        bogofilter = Bogofilter(folder)
        rows = [
            ["bogofilter", *quality(bogofilter, paths)],
            ["bayesd", *quality(Bayesd(api), paths)],
        ]
        api.tune()
        requests = [post("/classify", path.read_bytes(), "message/rfc822") for path in paths]
        rows[0].append(
            f"{len(paths) / median(timed(bogofilter.judge, paths) for _ in range(3)):,.0f}"
        )
        rows[1].append(f"{typical_rate(api, requests, seconds):,.0f}")
        spams = sum(path.parent.name == "spam" for path in paths[WARM_UP:])
    print(f"{len(paths) - WARM_UP - spams:,} ham and {spams:,} spam were judged.\n")
    cuts = [f"ham flagged and spam missed at {cut}" for cut in CUTS]
    print_table(["filter", "1 - AUC", f"after mail {SEEN:,}", *cuts, "mails a second"], rows)


def in_html(documents, quoted):
    """With another text hidden in each, and as many as `quoted` in its history."""
    choose, wrapped = random.Random(0).choices, []
    for document in documents:
        hidden, *earlier = (html.escape(each["text"]) for each in choose(documents, k=1 + quoted))
        history = HISTORY.format("<br>".join(earlier)) if earlier else ""
        text = CLIENT_HTML.format(
            text=html.escape(document["text"]), hidden=hidden, history=history
        )
        wrapped.append({**document, "text": text})
    return wrapped


def tickets(api, data):
    train, test = load(data, "banking77", "train"), load(data, "banking77", "test")
    forms = {
        "plain": ("text", train, test),
        "HTML": ("html", in_html(train, 0), in_html(test, 0)),
        "HTML that quotes three other texts": ("html", in_html(train, 3), in_html(test, 3)),
    }
    rows = []
    for name, (format, learned, judged) in forms.items():
        model = api.model("tickets", format=format)
        model.learn(learned)
        model.tune()
        rows.append([name, f"{model.accuracy(judged):.1f}"])
    print_table([f"banking77, {len(set(labels(test)))} labels", "accuracy, %"], rows)


if __name__ == "__main__":
    given = arguments(__doc__, seconds=4)
    with bayesd() as service:
        spam(service, given.data, given.seconds)
        tickets(service, given.data)
