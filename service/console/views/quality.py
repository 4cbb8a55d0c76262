"""Quality: how good the model is, and what would help. Each slow part loads by itself."""

from werkzeug.wrappers import Response

from service.console import charts
from service.console.routing import PER_MODEL, Pages
from service.console.visit import Visit
from service.usecases.quality import suspects, terms, tuning
from service.usecases.train import documents

pages = Pages(f"{PER_MODEL}/quality")

_LABELS_CLOSE_UP, _MAX_LABELS_MAPPED = 14, 160
_TELLING_WORDS, _SUSPECTS_SHOWN = 6, 50


@pages("GET", role="learn")
def show(visit: Visit) -> Response:
    return visit.render("quality.html")


@pages("GET /report", role="learn")
def report(visit: Visit) -> Response:
    evaluation = tuning.evaluate(visit.service, visit.name)
    live = evaluation["live"]
    timeline = None if live["accuracy"] is None else charts.timeline(live["days"])
    if evaluation["accuracy"] is None:
        return visit.render("quality_unknown.html", evaluation=evaluation, timeline=timeline)
    return visit.render(
        "quality_report.html",
        evaluation=evaluation,
        close_up=charts.heat_map(evaluation, _LABELS_CLOSE_UP),
        overview=charts.heat_map(evaluation, _MAX_LABELS_MAPPED),
        reliability=charts.reliability(evaluation["reliability"]),
        timeline=timeline,
    )


@pages("POST /measure", role="learn")
def measure(visit: Visit) -> Response:
    tuning.tune(visit.service, visit.name)
    return visit.go_to("quality_show", "Measured again.")


@pages("GET /labels", role="learn")
def by_label(visit: Visit) -> Response:
    judged = tuning.evaluate(visit.service, visit.name)["labels"] or ()
    recalls = {label["label"]: label["recall"] for label in judged}
    words = terms.telling(visit.service, visit.name, _TELLING_WORDS)
    rows = [
        {**label, "recall": recalls.get(label["label"]), "words": words.get(label["label"], [])}
        for label in visit.labels
    ]
    if not visit.model["settings"]["ordinal"]:
        rows.sort(key=lambda row: (row["recall"] is None, row["recall"] or 0))
    return visit.render("quality_labels.html", rows=rows)


@pages("GET /suspects", role="learn")
def list_suspects(visit: Visit) -> Response:
    worst = suspects.worst(visit.service, visit.name)
    return visit.render("quality_suspects.html", suspects=worst[:_SUSPECTS_SHOWN])


@pages("POST /relabel", role="learn")
def relabel(visit: Visit) -> Response:
    """Replies with the way back."""
    before = documents.read(visit.service, visit.name, visit.id)["label"]
    after = documents.relabel(visit.service, visit.name, visit.id, visit.chosen_label)["label"]
    suspect = {"id": visit.id, "label": after, "suggested": before}
    return visit.render("quality_verdict.html", suspect=suspect, changed=not visit.field("undoing"))
