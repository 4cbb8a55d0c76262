"""Upload: learn a file of labelled texts, after a preview."""

from functools import partial

from werkzeug.wrappers import Response

from service.console import files
from service.console.routing import PER_MODEL, Pages
from service.console.visit import Visit
from service.formats import InputFile
from service.usecases.core.model_settings import as_number
from service.usecases.core.service import Json
from service.usecases.files.importing import Import

pages = Pages(f"{PER_MODEL}/upload")


@pages("GET", role="learn")
def show(visit: Visit) -> Response:
    return visit.render("upload.html")


@pages("POST /preview", role="learn", takes_file=True)
def preview(visit: Visit) -> Response:
    return files.preview(visit, "upload_preview.html", partial(_rehearse, visit), labelled=True)


@pages("POST /learn", role="learn", takes_file=True)
def learn(visit: Visit) -> Response:
    learned = _import(visit, files.read(visit, labelled=True)).learn()
    return visit.render("upload_done.html", learned=learned)


def _rehearse(visit: Visit, file: InputFile) -> Json:
    outcome = _import(visit, file).dry_run()
    could_be_marks = all(as_number(each["label"]) for each in [*outcome["labels"], *visit.labels])
    if could_be_marks:
        outcome["labels"].sort(key=lambda each: float(each["label"]))
    return {**outcome, "rows": files.first_rows(file), "could_be_marks": could_be_marks}


def _import(visit: Visit, file: InputFile) -> Import:
    if not visit.field("ordinal"):
        return Import(visit.service, visit.name, file)
    visit.caller.require("admin", "Treating labels as marks")
    return Import(visit.service, visit.name, file, settings={"ordinal": True})
