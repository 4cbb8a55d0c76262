"""`bayesd evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec import UNSET, json
from msgspec.structs import astuple

from service.cli import files
from service.cli.common import json_option, model_option, open_service, print_table, printable
from service.errors import InvalidError
from service.results import counted

if TYPE_CHECKING:
    from service.usecases.files.file_answers import FileEvaluation
    from service.usecases.quality.report import Figures
    from service.usecases.quality.tuning import Evaluation

_MAX_LABELS_SHOWN, _WEAKEST_SHOWN = 15, 10


@click.command()
@click.argument("path", required=False, type=click.Path(path_type=Path))
@model_option
@click.option("--label", help="Also list this label's precision and recall at each threshold.")
@click.option("--all-labels", is_flag=True, help="List every label, however many there are.")
@files.method_option
@files.read_options
@files.blank_option
@json_option
def evaluate(
    path: Path | None,
    model: str,
    label: str | None,
    all_labels: bool,
    method: str | None,
    as_json: bool,
    **read_options: Any,
) -> None:
    """Say how accurate a model is.

    With PATH, on a labelled file that it does not learn. Without, on its own documents, each left
    out in turn.

    \b
    Example:
      bayesd evaluate
      bayesd evaluate --label spam
      bayesd evaluate held-back.csv --method bernoulli
    """
    from service.usecases.classify.scorer import Options
    from service.usecases.files import file_answers
    from service.usecases.quality import tuning

    report: Evaluation | FileEvaluation
    if path is None:
        if method or any(read_options.values()):
            raise InvalidError("--method and the column options are for a PATH.")
        with open_service() as service, files.progress("Evaluating"):
            report = tuning.evaluate(service, model, label)
    else:
        options = Options(overrides={"method": method} if method else {})
        with open_service() as service:
            file = files.read(service, model, path, read_options)
            with files.progress("Evaluating", file.report.rows) as advance:
                report = file_answers.evaluate_file(service, model, file, options, advance, label)
        if not as_json:
            _print_file(file.name, report)
    if as_json:
        click.echo(json.encode(report))
        return
    if report.accuracy is not None:
        _print_labels(report, all_labels, label)
        _print_choices(report)
    if report.curve:
        rows = ([f"{each.threshold:g}", each.precision, each.recall] for each in report.curve)
        click.echo(printable(f"With a threshold for {label}:"))
        print_table(["threshold", "precision", "recall"], rows)
    elif label is not None:
        click.echo(printable(f"There are too few documents to judge thresholds for {label}."))
    for sentence in report.advice:
        click.echo(printable(sentence))
    # The summary comes last, so that it stays on the screen.
    if report.accuracy is not None:
        click.echo("\n" * bool(report.advice or label) + _summary(report))
    if isinstance(report, tuning.Evaluation):
        _print_since(report)


def _print_since(report: Evaluation) -> None:
    if report.unseen_changes and report.accuracy is not None:
        click.echo(f"That leaves out the last {counted(report.unseen_changes, 'change')}.")
    if (live := report.live).feedback:
        answers = counted(live.feedback, "answer")
        click.echo(f"Feedback confirmed {live.confirmed:,} of {answers} ({live.accuracy:.1%}).")


def _print_file(name: str, report: FileEvaluation) -> None:
    lines = files.how_read(name, report.file)
    lines += files.skipped(report.skipped, report.file.skipped_rows)
    if unknown := ", ".join(report.unknown_labels):
        lines.append(printable(f"  not in the model, so counted as mistakes: {unknown}"))
    click.echo("\n".join(lines) + "\n")


def _print_labels(report: Figures, all_labels: bool, asked: str | None) -> None:
    shown = labels = report.labels or []
    if len(labels) > _MAX_LABELS_SHOWN and not all_labels:
        # A label that was neither given nor answered has no F1.
        weakest = sorted(labels, key=lambda each: (each.f1 is None, each.f1, -each.sample))
        shown = [x for at, x in enumerate(weakest) if at < _WEAKEST_SHOWN or x.label == asked]
        click.echo(f"The weakest of {len(labels):,} labels. --all-labels lists them all.")
    print_table(["label", "sample", "precision", "recall", "f1"], map(astuple, shown))
    click.echo()


def _print_choices(report: Figures) -> None:
    """What other settings would give."""
    if report.methods and len(report.methods) > 1:
        print_table(["method", "accuracy"], report.methods.items())
        click.echo()
    if report.thresholds:
        print_table(
            ["to be right", "set min_probability", "and answer"],
            ([x.precision, _decimal(x.min_probability, 6), x.answered] for x in report.thresholds),
        )
        click.echo()


def _summary(report: Figures) -> str:
    basis = f"on {report.sample:,} documents with {report.method}"
    if report.micro_f1 is not UNSET:
        return (
            f"Micro F1 {printable(report.micro_f1)} and macro F1 {printable(report.macro_f1)} "
            f"{basis}; {report.accuracy:.1%} got exactly their labels."
        )
    summary = (
        f"Accuracy {report.accuracy:.1%} {basis}; macro F1 {report.macro_f1:.1%}, "
        f"calibration error {report.calibration_error:.3f}."
    )
    if report.kappa is not UNSET:
        summary += (
            f"\nKappa {_decimal(report.kappa, 3)}; "
            f"{report.adjacent_agreement:.1%} of scores are within one step."
        )
    return summary


def _decimal(value: float | None, places: int) -> str:
    return "-" if value is None else f"{value:.{places}f}"
