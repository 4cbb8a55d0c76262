"""`bayesd export`."""

from pathlib import Path

import click

from service.cli.common import model_option, open_service
from service.cli.output import output_option, require_suffix, written


@click.command()
@model_option
@output_option
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["jsonl", "csv"]),
    help="[default: csv if the output's name ends so, else jsonl]",
)
@click.option("--json", "file_format", flag_value="jsonl", help="The same as --format jsonl.")
@click.option("--label", help="Only documents with this label.")
@click.option("--source", help="Only documents from this source.")
def export(
    model: str, output: Path | None, file_format: str | None, label: str | None, source: str | None
) -> None:
    """Write out a model's documents, as JSON Lines or CSV.

    Learning the result gives the same documents again.

    \b
    Example:
      bayesd export --model tickets --output tickets.csv
    """
    from service.usecases.train import documents

    file_format = file_format or ("csv" if output and output.suffix.lower() == ".csv" else "jsonl")
    require_suffix(output, f".{file_format}")
    search = documents.Search(label=label, source=source)
    with open_service() as service, written(output) as stream:
        stream.writelines(documents.export(service, model, search, file_format))
