"""Try: classify a text, see why, and correct the answer."""

from werkzeug.wrappers import Response

from service.console import highlighting
from service.console.routing import PER_MODEL, Pages
from service.console.templating import cut
from service.console.visit import SOURCE, Visit
from service.usecases.classify import classifying
from service.usecases.classify.scoring import Options
from service.usecases.core.service import Json
from service.usecases.feedback import feedback
from service.usecases.train import learning

pages = Pages(f"{PER_MODEL}/try")

_PLAIN, _EXPLAINED = Options(), Options(explain=True, explain_words=True)
_CHARACTERS_SHOWN = 6000
# A word is marked once for each of these shares of the strongest word's evidence that it reaches.
_STRENGTHS = (0.12, 0.35, 0.7)


@pages("GET", role="classify")
def show(visit: Visit) -> Response:
    return visit.render("try.html" if visit.model["labels"] >= 2 else "welcome.html")


@pages("POST /answer", role="classify")
def answer(visit: Visit) -> Response:
    return _answer(visit, taught=None)


@pages("POST /correct", role="learn")
def correct(visit: Visit) -> Response:
    learned = feedback.give(
        visit.service, visit.name, visit.chosen_label, text=visit.field("text"), source=SOURCE
    )
    return _answer(visit, taught=learned["label"])


@pages("POST /example", role="learn")
def add_example(visit: Visit) -> Response:
    draft = learning.Draft(visit.field("text"), visit.chosen_label, source=SOURCE)
    learned = learning.learn(visit.service, visit.name, draft)
    return visit.go_to("trying_show", f"Learned an example of “{learned['label']}”.")


def _answer(visit: Visit, taught: str | None) -> Response:
    text = visit.field("text")
    if not text.strip():
        return visit.render("try_hint.html")
    options = _EXPLAINED if visit.caller.may("learn") else _PLAIN
    result = classifying.classify(visit.service, visit.name, text, options)
    explanation = result.get("explanation")
    return visit.render(
        "try_answer.html",
        text=text,
        answer=result,
        pieces=_marked(text, explanation) if explanation else [],
        taught=taught,
    )


def _marked(text: str, explanation: Json) -> list[tuple[str, int]]:
    """Each piece of the text with a strength from -3, against the answer, to 3, for it."""
    pieces = highlighting.weighed(cut(text, _CHARACTERS_SHOWN), explanation["words"])
    strongest = max(abs(weight) for _, weight in pieces) or 1
    return [(piece, _strength(weight / strongest)) for piece, weight in pieces]


def _strength(share: float) -> int:
    steps = sum(abs(share) >= least for least in _STRENGTHS)
    return steps if share > 0 else -steps
