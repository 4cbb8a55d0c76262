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


@click.command()
@click.argument("path", required=False, type=click.Path(path_type=Path))
@model_option
@click.option("--label", help="Also list this label's precision and recall at each threshold.")
@files.method_option
@files.read_options
@json_option
def evaluate(
    path: Path | None,
    model: str,
    label: str | None,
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
        _print_figures(report)
    if isinstance(report, tuning.Evaluation):
        _print_since(report)
    if report.curve:
        rows = ([f"{each.threshold:g}", each.precision, each.recall] for each in report.curve)
        click.echo(printable(f"With a threshold for {label}:"))
        print_table(["threshold", "precision", "recall"], rows)
    elif label is not None:
        click.echo(printable(f"There are too few documents to judge thresholds for {label}."))
    for sentence in report.advice:
        click.echo(printable(sentence))


def _print_since(report: "Evaluation") -> None:
    if report.unseen_changes and report.accuracy is not None:
        click.echo(f"That leaves out the last {counted(report.unseen_changes, 'change')}.")
    if (live := report.live).feedback:
        answers = counted(live.feedback, "answer")
        click.echo(f"Feedback confirmed {live.confirmed:,} of {answers} ({live.accuracy:.1%}).")


def _print_file(name: str, report: "FileEvaluation") -> None:
    lines = files.how_read(name, report.file)
    lines += files.skipped(report.skipped, report.file.skipped_rows)
    if unknown := ", ".join(report.unknown_labels):
        lines.append(printable(f"  not in the model, so counted as mistakes: {unknown}"))
    click.echo("\n".join(lines) + "\n")


def _print_figures(report: "Figures") -> None:
    print_table(["label", "sample", "precision", "recall", "f1"], map(astuple, report.labels or ()))
    click.echo()
    if report.methods and len(report.methods) > 1:
        print_table(["method", "accuracy"], report.methods.items())
        click.echo()
    print_table(
        ["to be right", "set min_probability", "and answer"],
        (
            [each.precision, _decimal(each.min_probability, 6), each.answered]
            for each in report.thresholds or ()
        ),
    )
    click.echo(
        f"\nAccuracy {report.accuracy:.1%} on {report.sample:,} documents "
        f"with {report.method}; macro F1 {report.macro_f1:.1%}, "
        f"calibration error {report.calibration_error:.3f}."
    )
    if report.kappa is not UNSET:
        click.echo(
            f"Kappa {_decimal(report.kappa, 3)}; "
            f"{report.adjacent_agreement:.1%} of scores are within one step."
        )


def _decimal(value: float | None, places: int) -> str:
    return "-" if value is None else f"{value:.{places}f}"
