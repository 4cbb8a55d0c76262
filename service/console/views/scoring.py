"""Score a file: upload texts, and download them with the model's answers."""

from functools import partial

from flask import request
from werkzeug.wrappers import Response

from service.console import files
from service.console.routing import PER_MODEL, Pages
from service.console.visit import Visit
from service.formats import InputFile
from service.usecases.classify import classifying
from service.usecases.core.service import Json
from service.usecases.files import file_scoring
from service.web import uploads

pages = Pages(f"{PER_MODEL}/score")


@pages("GET", role="classify")
def show(visit: Visit) -> Response:
    return visit.render("score.html")


@pages("POST /preview", role="classify", takes_file=True)
def preview(visit: Visit) -> Response:
    return files.preview(visit, "score_preview.html", partial(_sample, visit), labelled=False)


@pages("POST /download", role="classify", takes_file=True)
def download(visit: Visit) -> Response:
    file = files.read(visit, labelled=False)
    write = partial(file_scoring.classify_file, visit.service, visit.name, file)
    return uploads.download(request.environ, file.written_name, file.written_media_type, write)


def _sample(visit: Visit, file: InputFile) -> Json:
    rows = files.first_rows(file)
    answers = [classifying.classify(visit.service, visit.name, row.text) for row in rows]
    return {"rows": list(zip(rows, answers, strict=True)), "skipped": file.skipped}
