"""A folder of texts, a file for each, in a subfolder for each label."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from service.errors import BayesdError, TooLargeError
from service.formats.cells import as_text
from service.formats.content import MAX_LINE_LENGTH, Content
from service.formats.csv_writer import csv_chunks
from service.formats.records import ReadOptions
from service.formats.table import Extended, Header, Row, Table, extend


class FolderTable(Table):
    format = "folder"
    written_suffix = ".csv"
    written_media_type = "text/csv"
    has_exact_labels = True

    def __init__(self, root: Path, name: str, options: ReadOptions) -> None:
        super().__init__(name)
        self._root = root
        self._options = options
        self.encoding = options.encoding
        self.header = Header(["file", "folder", "text"])
        if options.labelled and any(path.is_dir() for path in root.glob("[!.]*/[!.]*")):
            self.notes.append("Subfolders hold further folders; only the top ones are labels.")

    def with_known_columns(self, options: ReadOptions) -> ReadOptions:
        return replace(options, label_column=options.label_column or "folder")

    def rows(self) -> Iterator[Row]:
        for number, path in enumerate(_walk(self._root), 1):
            parts = [as_text(part) for part in path.relative_to(self._root).parts]
            name, folder = "/".join(parts), parts[0] if len(parts) > 1 else ""
            fault = self._fault_of(path, name, folder)
            try:
                text = "" if fault else self._read(path, name)
            except BayesdError as error:
                text, fault = "", error.detail.removesuffix(".")
            if not fault and not text.strip():
                fault = f"{name} is empty"
            yield Row(number, [name, folder, text], fault=fault)

    def write(
        self, output: IO[bytes], rows: Iterable[Extended], added: Sequence[str], width: int
    ) -> None:
        extended = (extend(row.cells, cells, width) for row, cells in rows)
        output.writelines(csv_chunks(extended, [*self.header.names, *added]))

    def _fault_of(self, path: Path, name: str, folder: str) -> str | None:
        if _is_hidden(path):
            return f"{name} is hidden"
        if not path.is_file():
            return f"{name} is not a file"
        if self._options.labelled and not folder:
            return f"{name} is not in a subfolder named for its label"
        return None

    def _read(self, path: Path, name: str) -> str:
        with Content(path, name, self._options).open_text() as stream:
            text = stream.read(MAX_LINE_LENGTH)
        if len(text) == MAX_LINE_LENGTH:
            raise TooLargeError(f"{name} has over {MAX_LINE_LENGTH:,} characters.")
        return text


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".") or path.name in ("__MACOSX", "desktop.ini", "Thumbs.db")


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Files in a fixed order. Hidden folders, and links that lead back up, are not entered."""
    above = (*above, folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.is_dir() and not _is_hidden(path) and path.resolve() not in above:
            yield from _walk(path, above)
        else:
            yield path
