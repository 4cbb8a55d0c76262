"""Runs the native libraries that parse workbooks and Parquet, in a process of their own.

A file of a few kilobytes can make them allocate gigabytes or abort, which must not end a worker.
"""

import shutil
import subprocess
import sys
from typing import Literal

from service.errors import TooLargeError
from service.formats.native import convert
from service.formats.raw_file import RawFile

BASE_MEMORY_BYTES = 128 * 2**20
# calamine holds a sheet in up to this many times the size of its XML.
MEMORY_PER_BYTE = 4


def converted(file: RawFile, kind: Literal["workbook", "parquet"], size: int) -> RawFile | None:
    """A temporary file with what `convert` makes of this one, or None if it cannot be parsed.

    `size` is the file's size once unpacked, as far as that is known before parsing it.
    """
    max_bytes, max_rows = file.options.max_unpacked_bytes or 0, file.options.max_rows or 0
    max_memory = BASE_MEMORY_BYTES + max_bytes + MEMORY_PER_BYTE * size
    # Run by its path, it starts without importing this package.
    command = [sys.executable, "-P", convert.__file__, kind]
    source, result = file.temporary(), file.temporary()
    with file.open() as stream, source.path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    with source.path.open("rb") as stdin, result.path.open("wb") as stdout:
        process = subprocess.run(
            [*command, *map(str, (max_bytes, max_rows, max_memory))],
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
        )
    file.check_unpacked_size(result.path.stat().st_size)
    # Rust aborts when an allocation fails, and a negative status is such a signal.
    if process.returncode < 0 or process.returncode == convert.TOO_LARGE:
        advice = (
            "Split it" if kind == "parquet" else "Delete any cells far from its table, split it"
        )
        raise TooLargeError(f"{file.name} is too large once unpacked. {advice}, or save it as CSV.")
    if process.returncode == convert.UNREADABLE:
        return None
    if process.returncode:
        raise RuntimeError(f"Converting a file failed: {process.stderr.decode(errors='replace')}")
    return result
