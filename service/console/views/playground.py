"""The Try page: classify a text, see why, and correct the answer."""

from werkzeug.wrappers import Response

from service.bayes.text import Content
from service.console import highlighting
from service.console.pages import PER_MODEL, SOURCE, PageRequest, Routes
from service.console.rendering import cut
from service.usecases.classify import classifying
from service.usecases.classify.explaining import WordExplanation
from service.usecases.classify.scorer import Options
from service.usecases.core import contents
from service.usecases.feedback import feedback, review_queue
from service.usecases.quality import english
from service.usecases.train import learning
from service.usecases.train.drafts import Draft

routes = Routes(f"{PER_MODEL}/try")

_PLAIN, _EXPLAINED = Options(), Options(explain=True, explain_words=True)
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
    if len(page.labels) < 2 or (scarce and not is_under_way and page.caller.may("learn")):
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
    learned = feedback.give(page.service, page.model_name, page.chosen_label, None, content, SOURCE)
    return _answer(page, taught=str(learned.label))


@routes("POST /example", role="learn")
def add_example(page: PageRequest) -> Response:
    """The id comes from the text, so that a retry or a correction makes no second document."""
    content = _content(page)
    draft = Draft(content, page.chosen_label, review_queue.id_of(content), SOURCE)
    learned = learning.learn(page.service, page.model_name, draft)
    if learned.status == "updated":
        return page.go_to("playground_show", f"It knew that text, which is now “{learned.label}”.")
    return page.go_to("playground_show", f"Learned an example of “{learned.label}”.")


def _content(page: PageRequest) -> Content:
    lines = filter(str.strip, page.field("fields").splitlines())
    return contents.received(page.field("text"), page.format, contents.parse_fields(lines))


def _answer(page: PageRequest, taught: str | None) -> Response:
    if not (page.field("text") + page.field("fields")).strip():
        return page.render("playground_hint.html")
    # An explanation reveals what the model has learned, so it needs the role that can read that.
    options = _EXPLAINED if page.caller.may("learn") else _PLAIN
    content = _content(page)
    result = classifying.classify(page.service, page.model_name, content, options)
    pieces = None
    if isinstance(result.explanation, WordExplanation):
        shown = cut(content.visible.text, _MAX_HIGHLIGHTED_CHARACTERS)
        pieces = highlighting.highlight(shown, result.explanation.words)
    return page.render("playground_answer.html", answer=result, pieces=pieces, taught=taught)
