"""Running a model over a file without learning it: to fill in labels, or to evaluate the model."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import IO

import msgspec
from more_itertools import chunked

from service import store
from service.bayes.text import Content, in_batches, terms_of
from service.decision.results import Result
from service.errors import BayesdError, ConflictError, InvalidError
from service.formats import MAX_SKIPPED_LISTED, Cell, HowRead, InputFile, Mark, Record, SkippedRow
from service.results import labels_of
from service.usecases.classify.classifying import classify_checked
from service.usecases.classify.scorer import DEFAULT_OPTIONS, Options
from service.usecases.core import ModelView, Service, inputs, reading
from service.usecases.files.row_checks import skipped_for
from service.usecases.files.tallies import tally_for
from service.usecases.quality import advice, report, tuning

_RECORDS_PER_BATCH = 200


class ClassifiedFile(msgspec.Struct):
    classified: int
    abstained: int
    skipped: list[SkippedRow]
    columns: list[str]
    file: HowRead
    abstained_by_reason: Counter[str] = msgspec.field(default_factory=Counter)


class FileEvaluation(report.Figures, kw_only=True):
    curve: report.OptionalCurve | msgspec.UnsetType = msgspec.UNSET
    abstained: int
    learned: int  # How many of the texts the model has learned.
    advice: list[str]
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
    reasons: Mapping[str, str] = {},
) -> ClassifiedFile:
    """Write the file back with the answers added. `reasons` has words for abstentions' codes."""
    rule = _ready_model(service, model_name).model.settings.rule
    columns = rule.file_columns
    options = replace(options, top=1, explain=False)
    summary = ClassifiedFile(0, 0, list(file.skipped), [], file.report)

    def fill(records: list[Record]) -> list[list[Cell]]:
        usable = [each for each in records if _is_within_limits(each, service, summary.skipped)]
        results = classify_checked(
            service, model_name, [x.content for x in usable], options
        ).results
        for result in results:
            if result.abstained:
                summary.abstained += 1
                summary.abstained_by_reason[result.abstained] += 1
                result.abstained = reasons.get(result.abstained, result.abstained)
                result.expected = None  # In a spreadsheet it would pass for a mark.
                result.labels = msgspec.UNSET  # An empty list would say that no label applies.
            else:
                summary.classified += 1
                result.label = Mark(result.label) if rule.is_ordered else result.label
        advance(len(records))
        by_row = {record.row: result for record, result in zip(usable, results, strict=True)}
        return [[_cell(by_row.get(x.row), column) for column in columns] for x in records]

    summary.columns = file.write_back(output, columns, fill)
    summary.file = _report(file, summary.classified + summary.abstained)
    return summary


def evaluate_file(
    service: Service,
    model_name: str,
    file: InputFile,
    options: Options = DEFAULT_OPTIONS,
    advance: Callable[[int], object] = lambda texts: None,
    label: str | None = None,
) -> FileEvaluation:
    """Compare the model's answers with the file's labels.

    With a `label`, the result has that label's curve.
    """
    view = _ready_model(service, model_name)
    settings = view.model.settings
    if label is not None and (label := view.spelt(label)) not in view.base_labels:
        label = view.labels.require(label, view.unseen_labels).name
    tally = tally_for(view)
    options = replace(options, top=tally.top, use_lessons=False)

    def is_usable(record: Record) -> bool:
        if not all(map(settings.rule.accepts, labels_of(record.label))):
            skipped.append(SkippedRow(record.row, "the label is not a number"))
            return False
        return _is_within_limits(record, service, skipped)

    skipped = list(file.skipped)
    rows, abstained, learned = 0, 0, 0
    for records in chunked(filter(is_usable, file.records()), _RECORDS_PER_BATCH):
        contents = [each.content for each in records]
        batch = classify_checked(service, model_name, contents, options)
        if not batch.results[0].scores:
            raise ConflictError("None of the model's labels is allowed.", "model_untrained")
        tally.add(records, batch.results)
        rows += len(records)
        abstained += sum(bool(result.abstained) for result in batch.results)
        learned += _count_learned(service, model_name, contents)
        advance(len(records))

    if not rows:
        reason = f"{file.name} has no usable row. In row {skipped[-1].row}, {skipped[-1].reason}."
        raise InvalidError(reason, "file_invalid")
    figures, curves = tally.figures(batch.version, batch.method)
    return FileEvaluation(
        **msgspec.structs.asdict(figures),
        curve=msgspec.UNSET if label is None else curves.get(label),
        abstained=abstained,
        learned=learned,
        advice=advice.on_learned_texts(learned, figures.sample)
        + advice.on_figures(figures, curves, settings.rule),
        skipped=skipped[:MAX_SKIPPED_LISTED],
        unknown_labels=tally.unknown_labels,
        file=_report(file, rows),
    )


def _cell(result: Result | None, column: str) -> Cell:
    value: Cell | msgspec.UnsetType = getattr(result, column, None)
    return None if value is msgspec.UNSET else value


def _count_learned(service: Service, model_name: str, contents: Sequence[Content]) -> int:
    batches = (terms_of(batch).fingerprints().tolist() for batch in in_batches(contents))
    fingerprints = list(chain.from_iterable(batches))
    with reading(service, model_name) as view:
        held = store.documents.duplicates(view.connection, view.model.id, fingerprints)
    return sum(fingerprint in held for fingerprint in fingerprints)


def _is_within_limits(record: Record, service: Service, skipped: list[SkippedRow]) -> bool:
    try:
        inputs.check_content(record.content, service.config)
    except BayesdError as error:
        if len(skipped) < MAX_SKIPPED_LISTED:
            skipped.append(skipped_for(record.row, "text", error))
        return False
    return True


def _report(file: InputFile, rows_used: int) -> HowRead:
    return replace(file.report, skipped_rows=file.report.rows - rows_used)


def _ready_model(service: Service, model_name: str) -> ModelView:
    with reading(service, model_name) as view:
        settings = view.model.settings
        sizes = [label.documents for label in view.labels.in_use()] + [0] * len(view.base_labels)
        if not (
            settings.rule.can_answer(sizes, view.labels.documents) or settings.answers_by_names
        ):
            needs = settings.rule.needs_to_answer
            reason = f"The model {model_name!r} cannot answer yet. Teach it {needs}."
            raise ConflictError(reason, "model_untrained")
    tuning.catch_up(service, model_name)
    return view
