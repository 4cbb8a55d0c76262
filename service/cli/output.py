"""Where a command writes its file, and the places where it must not."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from service.config import Config
from service.errors import ConflictError, InvalidError

_KINDS = {
    ".csv": "CSV",
    ".tsv": "CSV",
    ".json": "JSON",
    ".jsonl": "JSON",
    ".xlsx": "XLSX",
    ".xls": "XLS",
    ".xlsb": "XLSB",
    ".ods": "ODS",
    ".parquet": "Parquet",
    ".gz": "gzip",
    ".zip": "ZIP",
}
_SQLITE_ENDINGS = ("", "-wal", "-shm", "-journal")

output_option = click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path, dir_okay=False),
    help="The file to write.  [default: standard output]",
)


def require_suffix(path: Path | None, suffix: str) -> None:
    """Reject another format's extension: a spreadsheet would not open CSV named `.xlsx`."""
    if path and _KINDS.get(path.suffix.lower()) not in (None, _KINDS[suffix]):
        raise InvalidError(f"The output is a {suffix} file, so it cannot be called {path.name}.")


@contextmanager
def written(path: Path | None) -> Iterator[IO[bytes]]:
    """Standard output, or a file that is written atomically and that only its owner may read."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        return
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    path = path.resolve()
    if path in _database_files():
        raise ConflictError(f"{path.name} holds the database. Choose another name.", "file_exists")
    if not path.parent.is_dir():
        raise InvalidError(f"There is no folder {path.parent}.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".bayesd-") as folder:
        partial = Path(folder, path.name)
        partial.touch(0o600)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)


def _database_files() -> list[Path]:
    from sqlalchemy import make_url

    url = make_url(Config.from_environment().database_url)
    if url.get_backend_name() != "sqlite" or not url.database:
        return []
    return [Path(f"{Path(url.database).resolve()}{ending}") for ending in _SQLITE_ENDINGS]
