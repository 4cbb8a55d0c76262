"""Running a model over a file without learning it: to fill in labels, or to evaluate the model."""

from collections.abc import Callable
from dataclasses import replace
from typing import IO

import msgspec
import numpy as np
from more_itertools import chunked

from service.bayes.text import Content
from service.bayes.tuning.leave_one_out import Predictions
from service.errors import ConflictError
from service.formats import Cell, HowRead, InputFile, SkippedRow
from service.usecases.classify.classifying import classify_checked
from service.usecases.classify.scorer import DEFAULT_OPTIONS, Options
from service.usecases.core import ModelView, Service, inputs, reading
from service.usecases.quality import report

_RECORDS_PER_BATCH = 200


class ClassifiedFile(msgspec.Struct):
    classified: int
    abstained: int
    skipped: list[SkippedRow]
    columns: list[str]
    file: HowRead


class FileEvaluation(report.Figures, kw_only=True):
    abstained: int
    skipped: list[SkippedRow]
    unknown_labels: list[str]
    file: HowRead


def classify_file(
    service: Service,
    model_name: str,
    file: InputFile,
    output: IO[bytes],
    options: Options = DEFAULT_OPTIONS,
    advance: Callable[[int], object] = lambda texts: None,
) -> ClassifiedFile:
    """Write the file back with the answers added."""
    columns = _checked_model(service, model_name, file).model.settings.rule.file_columns
    options = replace(options, top=1, explain=False)
    summary = ClassifiedFile(0, 0, file.skipped, [], file.report)

    def fill(texts: list[str]) -> list[list[Cell]]:
        results = classify_checked(service, model_name, list(map(Content, texts)), options).results
        for result in results:
            if result.abstained:
                summary.abstained += 1
                result.expected = None  # In a spreadsheet it would pass for a mark.
            else:
                summary.classified += 1
        advance(len(texts))
        return [[getattr(result, column) for column in columns] for result in results]

    summary.columns = file.write_back(output, columns, fill)
    return summary


def evaluate_file(
    service: Service,
    model_name: str,
    file: InputFile,
    options: Options = DEFAULT_OPTIONS,
    advance: Callable[[int], object] = lambda texts: None,
) -> FileEvaluation:
    """Compare the model's best guesses, even where it would abstain, with the file's labels."""
    view, options = _checked_model(service, model_name, file), replace(options, top=1)
    learned = {label.name for label in view.labels.in_use()}
    # A label that the model lacks is created in memory only. Its texts count as mistakes.
    view.model.settings = msgspec.structs.replace(view.model.settings, allowed_labels=None)
    rows = []
    for records in chunked(file.records(), _RECORDS_PER_BATCH):
        batch = classify_checked(service, model_name, [each.content for each in records], options)
        for record, result in zip(records, batch.results, strict=True):
            truth = view.resolver.get_or_create(record.label, f"row {record.row}, label").name
            (best,), abstained = result.scores, bool(result.abstained)
            rows.append((truth, best.label, best.probability, result.expected or 0, abstained))
        advance(len(records))

    truths, predicted, probabilities, means, abstentions = zip(*rows, strict=True)
    names = sorted({*truths, *predicted, *learned})
    column_of = {name: column for column, name in enumerate(names)}
    true_columns, columns = ([column_of[name] for name in each] for each in (truths, predicted))
    predictions = Predictions(*map(np.array, (columns, probabilities, np.zeros(len(rows)), means)))
    rule, by_method = view.model.settings.rule, {batch.method: predictions}
    figures = report.figures(
        batch.version, rule, names, np.array(true_columns), by_method, batch.method
    )
    return FileEvaluation(
        **msgspec.structs.asdict(figures),
        abstained=sum(abstentions),
        skipped=file.skipped,
        unknown_labels=[name for name in names if name not in learned],
        file=file.report,
    )


def _checked_model(service: Service, model_name: str, file: InputFile) -> ModelView:
    """Raise now the errors that would otherwise stop the job half-way."""
    with reading(service, model_name) as view:
        if len(view.labels.in_use()) < 2:
            reason = f"The model {model_name!r} cannot answer yet. Teach it at least two labels."
            raise ConflictError(reason, "model_untrained")
    for record in file.records():
        inputs.check_content(record.content, service.config, f"row {record.row}, text")
    return view
