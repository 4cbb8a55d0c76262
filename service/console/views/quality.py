"""Quality: how good the model is, and what would help. Each slow part is a request of its own."""

from msgspec.structs import asdict
from werkzeug.wrappers import Response

from service.console import charts, relabelling, wording
from service.console.pages import PER_MODEL, PageRequest, Routes
from service.errors import ConflictError, InvalidError
from service.usecases.quality import suspects, top_words, traffic, tuning
from service.usecases.train import labels

routes = Routes(f"{PER_MODEL}/quality")
routes.add_template("", "quality.html", role="learn")

_MAX_CLOSE_UP_LABELS, _MAX_OVERVIEW_LABELS = 14, 160
_MAX_TOP_WORDS, _MAX_SUSPECTS = 6, 50


@routes("GET /report", role="learn")
def report(page: PageRequest) -> Response:
    evaluation = tuning.evaluate(page.service, page.model_name)
    evaluation.advice = list(map(wording.plain, evaluation.advice))
    live, asked = evaluation.live, traffic.read(page.service, page.model_name)
    in_use = {
        "timeline": live.days and charts.timeline(live.days),
        "traffic": asked,
        "traffic_plot": asked.days and charts.traffic(asked.days),
    }
    if evaluation.accuracy is None:
        return page.render("quality_unknown.html", evaluation=evaluation, **in_use)
    return page.render(
        "quality_report.html",
        evaluation=evaluation,
        age=evaluation.measured_at and wording.ago(evaluation.measured_at),
        close_up=charts.heat_map(evaluation, _MAX_CLOSE_UP_LABELS),
        overview=charts.heat_map(evaluation, _MAX_OVERVIEW_LABELS),
        reliability=charts.reliability(evaluation.reliability or []),
        **in_use,
    )


@routes("POST /measure", role="learn")
def measure(page: PageRequest) -> Response:
    tuning.tune(page.service, page.model_name)
    return page.go_to("quality_show", "Measured again.")


@routes("GET /labels", role="learn")
def by_label(page: PageRequest) -> Response:
    evaluated = tuning.evaluate(page.service, page.model_name).labels or ()
    recalls = {label.label: label.recall for label in evaluated}
    words = top_words.by_label(page.service, page.model_name, _MAX_TOP_WORDS)
    rows = [
        {**asdict(label), "recall": recalls.get(label.label), "words": words.get(label.label, [])}
        for label in page.labels
    ]
    if not page.model.settings.rule.is_ordered:
        rows.sort(key=lambda row: (row["recall"] is None, row["recall"] or 0))
    return page.render("quality_labels.html", rows=rows)


@routes("GET /threshold", role="learn")
def threshold(page: PageRequest) -> Response:
    label, now = labels.read_threshold(page.service, page.model_name, page.field("label"))
    curve = tuning.evaluate(page.service, page.model_name, label).curve
    plot = charts.precision_and_recall(curve or [])
    return page.render("quality_threshold.html", label=label, threshold=now, curve=curve, plot=plot)


@routes("POST /threshold", role="admin")
def set_threshold(page: PageRequest) -> Response:
    label, share = page.field("label"), page.number("threshold", out_of=100)
    if share is not None and not 0 < share <= 1:
        raise InvalidError("The threshold must be above 0% and at most 100%.")
    labels.set_threshold(page.service, page.model_name, label, share)
    return page.go_to("quality_show", "Threshold saved." if share else "Threshold removed.")


@routes("GET /suspects", role="learn")
def list_suspects(page: PageRequest) -> Response:
    worst = suspects.worst(page.service, page.model_name)
    return page.render("quality_suspects.html", suspects=worst[:_MAX_SUSPECTS])


@routes("POST /relabel", role="learn")
def relabel(page: PageRequest) -> Response:
    """Replies with a form that offers the former label, which is how Undo works."""
    result, offered = relabelling.relabel(page), page.field("if_label")
    if isinstance(result, relabelling.Clash):
        outcome, offered = "clashed", page.chosen_label
    elif result.status == "unchanged" and result.label == offered:
        return confirm(page)  # Choosing the label that was shown says that it is right.
    elif result.status == "unchanged":
        outcome = "agreed"  # The change was someone else's, so there is nothing to undo.
    else:
        outcome = "undone" if page.field("undoing") else "changed"
    return _verdict(page, outcome, result.label, offered)


@routes("POST /confirm", role="learn")
def confirm(page: PageRequest) -> Response:
    label, is_right = page.field("if_label"), not page.field("undoing")
    try:
        suspects.confirm(page.service, page.model_name, page.id, label, confirmed=is_right)
    except ConflictError as error:
        if error.code != "label_changed":
            raise
        return _verdict(page, "clashed", str(error.values["label"]), label)
    return _verdict(page, "confirmed" if is_right else "undone", label, page.field("suggested"))


def _verdict(page: PageRequest, outcome: str, label: str, offered: str) -> Response:
    """`offered` is the label that the first button gives."""
    if outcome == "undone":
        offered = page.field("suggested") or offered
    suspect = {"id": page.id, "label": label, "suggested": offered}
    return page.render("quality_verdict.html", suspect=suspect, outcome=outcome)
