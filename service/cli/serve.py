"""`bayesd serve`."""

from dataclasses import replace
from typing import Any

import click

from service.config import Config


@click.command()
@click.option("--host", help="The address to listen on.  [default: BAYESD_HOST, or 127.0.0.1]")
@click.option("--port", type=click.IntRange(1, 65535), help="[default: BAYESD_PORT, or 8000]")
@click.option(
    "--workers",
    type=click.IntRange(1),
    help="Processes.  [default: BAYESD_WORKERS, or one per core up to 4]",
)
def serve(**options: Any) -> None:
    """Migrate the database, then serve the API and the console.

    \b
    Example:
      bayesd serve --port 8080
    """
    from service import server

    given = {name: value for name, value in options.items() if value is not None}
    server.serve(replace(Config.from_environment(), **given))
