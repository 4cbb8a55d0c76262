"""Quality: how good the model is, and what would help. Each slow part is a request of its own."""

from msgspec.structs import asdict
from werkzeug.wrappers import Response

from service import clock
from service.console import charts, forms, relabelling, wording
from service.console.pages import PER_MODEL, PageRequest, Routes
from service.errors import ConflictError, InvalidError, MalformedError
from service.results import Target
from service.usecases.feedback import feedback
from service.usecases.quality import suspects, top_words, traffic, tuning
from service.usecases.train import documents, labels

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
    precisions = {label.label: label.precision for label in evaluated}
    words = top_words.by_label(page.service, page.model_name, _MAX_TOP_WORDS)
    rows = [
        {
            **asdict(label),
            "recall": recalls.get(label.label),
            "precision": precisions.get(label.label),
            "words": words.get(label.label, []),
        }
        for label in page.labels
        if label.documents
    ]
    if not page.model.settings.rule.is_ordered:
        rows.sort(key=lambda row: (row["recall"] is None, row["recall"] or 0))
    return page.render("quality_labels.html", rows=rows)


@routes("GET /threshold", role="learn")
def threshold(page: PageRequest) -> Response:
    label, now = labels.read_threshold(page.service, page.model_name, page.field("label"))
    evaluation = tuning.evaluate(page.service, page.model_name, label)
    return page.render(
        "quality_threshold.html",
        label=label,
        threshold=now,
        cut=evaluation.cut or None,
        curve=evaluation.curve,
        plot=charts.precision_and_recall(evaluation.curve or []),
    )


@routes("POST /threshold", role="admin")
def set_threshold(page: PageRequest) -> Response:
    label, share = page.field("label"), page.number("threshold", out_of=100)
    if share is not None and not 0 < share <= 1:
        raise InvalidError("The threshold must be above 0% and at most 100%.")
    labels.set_threshold(page.service, page.model_name, label, share)
    return page.go_to("quality_show", "Threshold saved." if share else "Threshold removed.")


@routes("GET /suspects", role="learn")
def list_suspects(page: PageRequest) -> Response:
    worst = suspects.worst(page.service, page.model_name)[:_MAX_SUSPECTS]
    return page.render("quality_suspects.html", suspects=worst, shown_at=clock.now())


@routes("POST /relabel", role="learn")
def relabel(page: PageRequest) -> Response:
    result, shown = relabelling.relabel(page), page.target("if_label")
    if isinstance(result, relabelling.Clash):
        return _verdict(page, "clashed", result.target, page.chosen_target)
    learned, written_at = result
    if written_at is None and learned.target == shown:
        return confirm(page)  # Choosing the label that was shown says that it is right.
    written_at = written_at or relabelling.written_by_first_try(page)
    return _verdict(page, "changed", learned.target, shown, written_at)


@routes("POST /confirm", role="learn")
def confirm(page: PageRequest) -> Response:
    label = page.target("if_label")
    try:
        _, written_at = suspects.confirm(page.service, page.model_name, page.id, label)
    except ConflictError as error:
        return _verdict(page, "clashed", relabelling.clash_of(error).target, label)
    written_at = written_at or relabelling.written_by_first_try(page)
    return _verdict(page, "confirmed", label, label, written_at)


@routes("POST /undo", role="learn")
def undo(page: PageRequest) -> Response:
    """The revision is removed, so that it does not count as a correction against a later upload."""
    try:
        written_at = int(page.field("written_at"))
    except ValueError:
        raise MalformedError(forms.UNREADABLE) from None
    try:
        feedback.take_back(page.service, page.model_name, page.id, written_at)
    except ConflictError as error:
        theirs = relabelling.clash_of(error).target
        return _verdict(page, "not undone", theirs, page.target("label"))
    restored = documents.read(page.service, page.model_name, page.id).target
    return _verdict(page, "undone", restored, page.target("suggested"))


def _verdict(
    page: PageRequest, outcome: str, target: Target, offered: Target, written_at: int | None = None
) -> Response:
    """`offered` is the first button's label, and `written_at` the revision that Undo removes."""
    return page.render(
        "quality_verdict.html",
        suspect={"id": page.id, "target": target, "suggested": offered},
        outcome=outcome,
        written_at=written_at,
        shown_at=clock.now(),
    )
