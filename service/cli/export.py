"""`bayesd export`."""

from pathlib import Path

import click

from service.cli import files
from service.cli.common import model_option, open_service


@click.command()
@model_option
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path, dir_okay=False),
    help="[default: standard output]",
)
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["jsonl", "csv"]),
    help="[default: csv if the output's name ends so, else jsonl]",
)
@click.option("--json", "file_format", flag_value="jsonl", help="The same as --format jsonl.")
@click.option("--label", help="Only documents with this label.")
@click.option("--source", help="Only documents from this source.")
def export(model: str, output: Path | None, file_format: str | None, **filters: str | None) -> None:
    """Write out a model's documents. Learning the result gives the same documents again.

    \b
    Example:
      bayesd export --model tickets --output tickets.csv
    """
    from service.usecases import exporting

    file_format = file_format or ("csv" if output and output.suffix.lower() == ".csv" else "jsonl")
    wanted = {name: value for name, value in filters.items() if value is not None}
    with open_service() as service, files.written(output) as written:
        written.writelines(exporting.export(service, model, wanted, file_format))
