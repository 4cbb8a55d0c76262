"""The Try page: classify a text, see why, and correct the answer."""

from werkzeug.wrappers import Response

from service.bayes.text import Content
from service.console import highlighting, wording
from service.console.pages import PER_MODEL, SOURCE, PageRequest, Routes
from service.console.rendering import cut
from service.decision.results import Result
from service.results import Target
from service.usecases.classify import classifying
from service.usecases.classify.explaining import WordExplanation
from service.usecases.classify.scorer import Options
from service.usecases.core import Json, contents
from service.usecases.feedback import feedback, review_queue
from service.usecases.quality import english
from service.usecases.train import learning
from service.usecases.train.drafts import Draft

routes = Routes(f"{PER_MODEL}/try")

_PLAIN, _EXPLAINED = Options(), Options(explain=True, explain_words=True)
# More scores, so that the near misses can be ticked beside a long answer.
_TO_TICK = Options(top=8, explain=True, explain_words=True)
_MAX_HIGHLIGHTED_CHARACTERS = 6000
_ENOUGH_EXAMPLES, _MANY_DOCUMENTS = 5, 100


@routes("GET", role="classify")
def show(page: PageRequest) -> Response:
    scarce = [label for label in page.labels if label.documents < _ENOUGH_EXAMPLES]
    # A rare label or two do not send a model that is well under way back to its first steps.
    is_under_way = page.model.documents >= _MANY_DOCUMENTS and 2 * len(scarce) < len(page.labels)
    suggests_encoder = page.caller.may("admin") and english.would_gain(
        page.service, page.model_name
    )
    is_under_way |= page.model.settings.base is not None
    if not page.has_contrast or (scarce and not is_under_way and page.caller.may("learn")):
        return page.render(
            "welcome.html",
            scarce=scarce,
            enough=_ENOUGH_EXAMPLES,
            suggests_encoder=suggests_encoder,
        )
    return page.render("playground.html", suggests_encoder=suggests_encoder)


@routes("POST /answer", role="classify")
def answer(page: PageRequest) -> Response:
    return _answer(page, taught=None)


@routes("POST /correct", role="learn")
def correct(page: PageRequest) -> Response:
    content = _content(page)
    learned = feedback.give(
        page.service, page.model_name, page.chosen_target, None, content, SOURCE
    )
    return _answer(page, taught=learned.target)


@routes("POST /example", role="learn")
def add_example(page: PageRequest) -> Response:
    """The id comes from the text, so that a retry or a correction makes no second document."""
    content = _content(page)
    draft = Draft(content, page.chosen_target, review_queue.id_of(content), SOURCE)
    learned = learning.learn(page.service, page.model_name, draft)
    named = wording.named(learned.target)
    if learned.status == "updated":
        return page.go_to("playground_show", f"It knew that text, which is now {named}.")
    return page.go_to("playground_show", f"Learned an example of {named}.")


def _content(page: PageRequest) -> Content:
    lines = filter(str.strip, page.field("fields").splitlines())
    return contents.received(page.field("text"), page.format, contents.parse_fields(lines))


def _answer(page: PageRequest, taught: Target | None) -> Response:
    if not (page.field("text") + page.field("fields")).strip():
        return page.render("playground_hint.html")
    # An explanation reveals what the model has learned, so it needs the role that can read that.
    explained = _TO_TICK if page.is_multi_label else _EXPLAINED
    options = explained if page.caller.may("learn") else _PLAIN
    content = _content(page)
    result = classifying.classify(page.service, page.model_name, content, options)
    reasons = _reasons(result, content)
    return page.render("playground_answer.html", answer=result, reasons=reasons, taught=taught)


def _reasons(result: Result, content: Content) -> list[Json]:
    """The text with its words marked: for each of several labels, or else for the likeliest."""
    if not result.explanation:
        return []
    by_label = result.explanations or {result.scores[0].label: result.explanation}
    shown = cut(content.visible.text, _MAX_HIGHLIGHTED_CHARACTERS)
    return [
        {"label": label, "explanation": each, "pieces": highlighting.highlight(shown, each.words)}
        for label, each in by_label.items()
        if isinstance(each, WordExplanation)
    ]
