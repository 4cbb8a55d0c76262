"""The `bayesd` command. Commands import their use cases when they run, so that help is instant."""

from typing import Any

import click

from service import memory
from service.cli import admin, backup, classify, evaluate, export, history, keys, learn
from service.errors import BayesdError


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except BayesdError as error:
            raise click.ClickException(error.detail) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}") from error


@click.group(
    cls=_Commands,
    commands=[
        admin.serve,
        learn.learn,
        classify.classify,
        evaluate.evaluate,
        history.undo,
        history.imports,
        export.export,
        backup.backup,
        backup.restore,
        backup.copy,
        admin.models,
        keys.keys,
        admin.check,
        admin.migrate,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="bayesd")
def main() -> None:
    """A text classifier that learns while it runs.

    Every command works on the database that DATABASE_URL names, bayesd.db by default, whether or
    not a server is running.

    \b
    Example:
      bayesd learn tickets.xlsx
      bayesd classify "my card has not arrived"
      bayesd serve
    """
    memory.prepare_for_command()
