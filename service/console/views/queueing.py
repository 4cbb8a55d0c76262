"""Adding texts to the review queue, pasted or from a file."""

from werkzeug.wrappers import Response

from service.console import files
from service.console.routing import PER_MODEL, Pages
from service.console.templating import counted
from service.console.visit import SOURCE, Visit
from service.errors import InvalidError
from service.formats import InputFile
from service.usecases.core.service import Json
from service.usecases.feedback import reviewing

pages = Pages(f"{PER_MODEL}/review/add")

_ALSO_TOLD = {
    "repeated": "Left out {} given twice.",
    "labelled": "Left out {} that you have labelled already.",
    "wordless": "Left out {} with no words.",
    "dropped": "The queue was full, so it lost its oldest {}.",
}


@pages("GET", role="learn")
def show(visit: Visit) -> Response:
    return visit.render("queue.html")


@pages("POST /pasted", role="learn")
def add_pasted(visit: Visit) -> Response:
    texts = [line.strip() for line in visit.field("texts").split("\n") if line.strip()]
    if not texts:
        raise InvalidError("Paste at least one text.")
    return _added(visit, reviewing.add(visit.service, visit.name, texts, SOURCE))


@pages("POST /preview", role="learn", takes_file=True)
def preview(visit: Visit) -> Response:
    return files.preview(visit, "queue_preview.html", _sample, labelled=False)


@pages("POST /file", role="learn", takes_file=True)
def add_file(visit: Visit) -> Response:
    file = files.read(visit, labelled=False)
    texts = (record.text for record in file.records())
    return _added(visit, reviewing.add(visit.service, visit.name, texts, file.name))


def _sample(file: InputFile) -> Json:
    return {"rows": files.first_rows(file), "skipped": file.skipped}


def _added(visit: Visit, counts: Json) -> Response:
    told = [
        sentence.format(counted(counts[name], "text"))
        for name, sentence in _ALSO_TOLD.items()
        if counts[name]
    ]
    notice = " ".join([f"Added {counted(counts['queued'], 'text')}.", *told])
    return visit.go_to("review_show", notice)
