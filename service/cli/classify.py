"""`bayesd classify`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec import UNSET, json

from service.cli import files
from service.cli.common import json_option, model_option, open_service, print_table, printable
from service.cli.output import output_option, require_suffix, written
from service.errors import InvalidError

if TYPE_CHECKING:
    from service.decision.results import Explanation, Result
    from service.formats import InputFile
    from service.model_settings import ModelSettings
    from service.usecases.classify.scorer import Options
    from service.usecases.core import Service

_ABSTENTIONS = {
    "untrained": "the model has yet to learn {needs}",
    "no_known_terms": "the model knows none of these words",
    "below_min_coverage": "the model knows too few of these words",
    "below_min_probability": "the model is not sure enough",
    "below_thresholds": "no label reaches its threshold",
}
_BY_THRESHOLDS = ", by the model's thresholds"


@click.command()
@click.argument("text", required=False)
@click.option(
    "--file", "path", type=click.Path(path_type=Path), help="Classify each row of a file."
)
@output_option
@model_option
@files.method_option
@click.option("--top", type=click.IntRange(1), help="How many labels to list.  [default: 5]")
@click.option("--min-probability", type=click.FloatRange(0, 1), help="Give no label below this.")
@click.option("--explain", is_flag=True, help="Say which terms decided it.")
@click.option("--field", "fields", multiple=True, help="Such as plan=gold. Repeatable.")
@files.read_options
@json_option
def classify(
    text: str | None,
    path: Path | None,
    output: Path | None,
    model: str,
    fields: tuple[str, ...],
    as_json: bool,
    **given: Any,
) -> None:
    """Classify TEXT, standard input, or every row of a file.

    \b
    Example:
      bayesd classify "my card has not arrived" --explain
      bayesd classify --format email < new.eml
      bayesd classify --file new.xlsx --output sorted.xlsx
    """
    from service.usecases.classify import classifying
    from service.usecases.classify.scorer import Options
    from service.usecases.core import contents

    asked = {name: given.pop(name) for name in ("method", "top", "min_probability", "explain")}
    options = Options.of({name: value for name, value in asked.items() if value is not None})
    if path is not None:
        if text is not None:
            raise InvalidError("Give a text or --file, not both.")
        if asked["top"] or asked["explain"] or fields:
            raise InvalidError("--top, --explain and --field are for one text, not for --file.")
        with open_service() as service:
            file = files.read(service, model, path, given, labelled=False)
            _classify_file(service, file, output, model, options, as_json)
        return
    format = given.pop("format")
    if output is not None or any(given.values()):
        raise InvalidError("--output and the column options are for --file.")
    if text and os.path.isfile(text):  # noqa: PTH113 (Path.is_file fails on a long text)
        click.echo("Classifying that name as a text. For the file's rows, use --file.", err=True)
    text = _standard_input() if text in (None, "-") else str(text)
    with open_service() as service:
        settings = service.settings_of(model)
        content = contents.received(text, format or settings.format, contents.parse_fields(fields))
        answer = classifying.classify(service, model, content, options)
    if as_json:
        click.echo(json.encode(answer))
    else:
        _print(answer, settings)


def _standard_input() -> str:
    if sys.stdin.isatty():
        raise InvalidError("Give a text, pipe one in, or name a --file.")
    return sys.stdin.buffer.read().decode(errors="surrogateescape")


def _classify_file(
    service: Service,
    file: InputFile,
    output: Path | None,
    model: str,
    options: Options,
    as_json: bool,
) -> None:
    from service.usecases.files.file_answers import classify_file

    if output and output.exists() and output.samefile(file.path):
        raise InvalidError(f"That would overwrite {file.name}. Try --output {file.written_name}.")
    require_suffix(output, Path(file.written_name).suffix)
    if output is None and as_json:
        raise InvalidError("With --json the summary goes to standard output, so give an --output.")
    if output is None and sys.stdout.isatty() and file.written_name.endswith(".xlsx"):
        raise InvalidError(f"A workbook cannot be shown here. Add --output {file.written_name}.")
    with (
        written(output) as stream,
        # A bar would be drawn over the rows on standard output.
        files.progress(f"Classifying {file.name}", file.report.rows, hidden=not output) as advance,
    ):
        summary = classify_file(service, model, file, stream, options, advance)
    report, skipped = summary.file, summary.file.skipped_rows
    if as_json:
        click.echo(json.encode(summary))
        return
    lines = [
        *files.how_read(file.name, report),
        *files.skipped(summary.skipped, skipped),
        f"{summary.classified:,} classified, {summary.abstained:,} abstained, {skipped:,} skipped.",
    ]
    click.echo("\n".join(lines), err=True)


def _print(answer: Result, settings: ModelSettings) -> None:
    if headline := _headline(answer, settings):
        click.echo(printable(headline))
    if answer.scores:
        print_table(
            ["label", "probability"],
            ([each.label, each.probability] for each in answer.scores),
        )
    if answer.explanations:
        for label, each in answer.explanations.items():
            _print_explanation(f"Why {label}:", each)
    elif explanation := answer.explanation:
        best, second = answer.scores[0].label, explanation.against
        title = f"Why {best} and not {second}:" if second else f"For and against {best}:"
        _print_explanation(title, explanation)


def _headline(answer: Result, settings: ModelSettings) -> str | None:
    """None if the first row of the scores says it all."""
    if answer.abstained:
        return f"No answer: {_why_not(answer.abstained, settings)}."
    if isinstance(answer.expected, float):
        return f"Expected score: {answer.expected:.2f}"
    taught = ", as feedback taught it" if answer.taught else ""
    if answer.labels is not UNSET:
        named = ", ".join(answer.labels)
        return f"Labels: {named}{taught}" if named else f"No label applies{taught}."
    if taught or answer.label != answer.scores[0].label:
        return f"Answer: {answer.label}{taught or _BY_THRESHOLDS}."
    return None


def _why_not(reason: str, settings: ModelSettings) -> str:
    # Without a `min_coverage`, this reason comes from the test for off-topic text.
    if reason == "below_min_coverage" and settings.ordinal and settings.min_coverage is None:
        return "the text seems to be off the model's topic"
    return _ABSTENTIONS[reason].format(needs=settings.rule.needs_to_answer)


def _print_explanation(title: str, explanation: Explanation) -> None:
    parts = [("(its meaning)", explanation.meaning)] if explanation.meaning else []
    parts += [(each.term, each.log_odds) for each in explanation.terms]
    if parts:
        click.echo(printable(title))
        print_table(["term", "log odds"], ([term, f"{odds:+.2f}"] for term, odds in parts))
