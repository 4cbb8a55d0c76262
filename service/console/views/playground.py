"""The Try page: classify a text, see why, and correct the answer."""

from werkzeug.wrappers import Response

from service.bayes.text import Content
from service.console import highlighting
from service.console.pages import PER_MODEL, SOURCE, PageRequest, Routes
from service.console.rendering import cut
from service.usecases.classify import classifying
from service.usecases.classify.scorer import Options
from service.usecases.feedback import feedback
from service.usecases.train import learning
from service.usecases.train.drafts import Draft

routes = Routes(f"{PER_MODEL}/try")

_PLAIN, _EXPLAINED = Options(), Options(explain=True, explain_words=True)
_MAX_HIGHLIGHTED_CHARACTERS = 6000


@routes("GET", role="classify")
def show(page: PageRequest) -> Response:
    return page.render("playground.html" if page.model.labels >= 2 else "welcome.html")


@routes("POST /answer", role="classify")
def answer(page: PageRequest) -> Response:
    return _answer(page, taught=None)


@routes("POST /correct", role="learn")
def correct(page: PageRequest) -> Response:
    content = Content(page.field("text"))
    learned = feedback.give(page.service, page.model_name, page.chosen_label, None, content, SOURCE)
    return _answer(page, taught=learned.label)


@routes("POST /example", role="learn")
def add_example(page: PageRequest) -> Response:
    draft = Draft(Content(page.field("text")), page.chosen_label, source=SOURCE)
    learned = learning.learn(page.service, page.model_name, draft)
    return page.go_to("playground_show", f"Learned an example of “{learned.label}”.")


def _answer(page: PageRequest, taught: str | None) -> Response:
    text = page.field("text")
    if not text.strip():
        return page.render("playground_hint.html")
    # An explanation reveals what the model has learned, so it needs the role that can read that.
    options = _EXPLAINED if page.caller.may("learn") else _PLAIN
    result = classifying.classify(page.service, page.model_name, Content(text), options)
    pieces = []
    if isinstance(result.explanation, classifying.WordExplanation):
        shown = cut(text, _MAX_HIGHLIGHTED_CHARACTERS)
        pieces = highlighting.highlight(shown, result.explanation.words)
    return page.render(
        "playground_answer.html", text=text, answer=result, pieces=pieces, taught=taught
    )
