"""Running a model over a file without learning it: to fill in labels, or to judge the model."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from itertools import islice
from typing import IO

import numpy as np

from service.bayes.text.characters import normalise
from service.bayes.tuning.leave_one_out import Predictions
from service.errors import ConflictError
from service.formats import Cell, InputFile, Record
from service.store import labels, models
from service.usecases.classify import classifying
from service.usecases.classify.scoring import DEFAULT_OPTIONS, Options
from service.usecases.core import inputs
from service.usecases.core.label_book import LabelBook
from service.usecases.core.service import Json, Service
from service.usecases.quality import evaluation

_RECORDS_AT_A_TIME = 200


def classify_file(
    service: Service,
    name: str,
    file: InputFile,
    output: IO[bytes],
    options: Options = DEFAULT_OPTIONS,
    advance: Callable[[int], object] = lambda texts: None,
) -> Json:
    """Write the file back with the answers added. Returns how many texts got none."""
    model, _ = _ready_model(service, name, file)
    columns = ["label", "probability", *(["expected", "abstained"] * model.settings["ordinal"])]
    options = replace(options, top=1, explain=False)
    counts = {"classified": 0, "abstained": 0}

    def fill(texts: list[str]) -> list[list[Cell]]:
        answers, _ = _answers(service, name, texts, options)
        for answer in answers:
            counts["abstained" if answer["abstained"] else "classified"] += 1
            if answer["abstained"]:
                answer["expected"] = None  # In a spreadsheet it would pass for a mark.
        advance(len(texts))
        return [[answer[column] for column in columns] for answer in answers]

    added = file.write_back(output, columns, fill)
    return {**counts, "skipped": _skipped(file), "columns": added}


def evaluate_file(
    service: Service,
    name: str,
    file: InputFile,
    options: Options = DEFAULT_OPTIONS,
    advance: Callable[[int], object] = lambda texts: None,
) -> Json:
    """Judge the model's best guesses, whether or not it would abstain, by the file's labels."""
    model, known = _ready_model(service, name, file)
    learned = {label.name for label in known.in_use()}
    # A label that the model lacks is admitted in memory only. Its texts count as mistakes.
    model.settings["allowed_labels"] = None
    book, options = LabelBook(known, model, service.config), replace(options, top=1)
    columns: dict[str, int] = {}
    rows = []
    for records in _in_runs(file.records()):
        answers, shared = _answers(service, name, [record.text for record in records], options)
        for record, answer in zip(records, answers, strict=True):
            truth = book.admit(record.label, f"row {record.row}, label").name
            (best,) = answer["scores"]
            pair = (columns.setdefault(label, len(columns)) for label in (truth, best["label"]))
            rows.append(
                (*pair, best["probability"], answer.get("expected", 0), bool(answer["abstained"]))
            )
        advance(len(records))

    names = sorted(columns.keys() | learned)
    by_name = np.searchsorted(np.array(names, object), list(columns))
    truths, predicted, probabilities, means, abstained = map(np.array, zip(*rows, strict=True))
    predictions = Predictions(by_name[predicted], probabilities, np.zeros(len(rows)), means)
    values = np.array(names, np.float64) if model.settings["ordinal"] else None
    method = shared["method"]
    report = evaluation.report(
        shared["version"], names, values, by_name[truths], {method: predictions}, method
    )
    return {
        **report,
        "abstained": int(abstained.sum()),
        "skipped": _skipped(file),
        "unknown_labels": sorted(columns.keys() - learned),
    }


def _skipped(file: InputFile) -> list[Json]:
    return [asdict(row) for row in file.skipped]


def _ready_model(
    service: Service, name: str, file: InputFile
) -> tuple[models.Model, labels.Labels]:
    """Refuse now what would otherwise stop the job half-way."""
    with service.database.snapshot() as connection:
        model = models.get(connection, name)
        known = labels.read(connection, model.id)
    if len(known.in_use()) < 2:
        raise ConflictError(f"The model {name!r} cannot answer yet. Teach it at least two labels.")
    for record in file.records():
        inputs.normalised(record.text, service.config, f"row {record.row}, text")
    return model, known


def _answers(
    service: Service, name: str, texts: list[str], options: Options
) -> tuple[list[Json], Json]:
    return classifying.answer_normalised(service, name, list(map(normalise, texts)), options, None)


def _in_runs(records: Iterator[Record]) -> Iterator[list[Record]]:
    while run := list(islice(records, _RECORDS_AT_A_TIME)):
        yield run
