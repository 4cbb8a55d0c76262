"""A folder of texts, a file for each, in a subfolder for each label."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO

from service.errors import BayesdError, TooLargeError
from service.formats.raw_file import MAX_LINE_LENGTH, RawFile, ReadOptions
from service.formats.table import Header, OutputRows, Row, Table, as_text
from service.formats.writers import csv_chunks


class FolderTable(Table):
    format = "folder"
    has_exact_labels = True

    def __init__(self, folder: RawFile) -> None:
        super().__init__(folder)
        self.encoding = folder.options.encoding
        self.header = Header(["file", "folder", "text"])
        if folder.options.labelled and any(p.is_dir() for p in folder.path.glob("[!.]*/[!.]*")):
            self.notes.append("Subfolders hold further folders; only the top ones are labels.")

    def with_known_columns(self, options: ReadOptions) -> ReadOptions:
        return replace(options, label_column=options.label_column or "folder")

    def rows(self) -> Iterator[Row]:
        for number, path in enumerate(_walk(self.file.path), 1):
            parts = [as_text(part) for part in path.relative_to(self.file.path).parts]
            name, folder = "/".join(parts), parts[0] if len(parts) > 1 else ""
            try:
                text = _read_text(RawFile(path, name, self.file.options), folder)
                reason = None if text.strip() else f"{name} is empty"
            except BayesdError as error:
                text, reason = "", error.detail.removesuffix(".")
            yield Row(number, [name, folder, text], skip_reason=reason)

    def write(self, output: IO[bytes], rows: OutputRows, added_names: Sequence[str]) -> None:
        lines = (self.extend(row.cells, added) for row, added in rows)
        output.writelines(csv_chunks(chain([[*self.header.names, *added_names]], lines)))


def _read_text(file: RawFile, folder: str) -> str:
    if _is_hidden(file.path):
        raise file.invalid("is hidden")
    if not file.path.is_file():
        raise file.invalid("is not a file")
    if file.options.labelled and not folder:
        raise file.invalid("is not in a subfolder named for its label")
    with file.open_text() as stream:
        text = stream.read(MAX_LINE_LENGTH)
    if len(text) == MAX_LINE_LENGTH:
        raise TooLargeError(f"{file.name} has over {MAX_LINE_LENGTH:,} characters.")
    return text


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".") or path.name in ("__MACOSX", "desktop.ini", "Thumbs.db")


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Files in a fixed order. Hidden folders, and symlink loops, are not entered."""
    above = (*above, folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.is_dir() and not _is_hidden(path) and path.resolve() not in above:
            yield from _walk(path, above)
        else:
            yield path
