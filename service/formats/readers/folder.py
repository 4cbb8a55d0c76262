"""A folder of texts or mail with a subfolder for each label, a Maildir, or one file of mail."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO

from service.bayes.text import Content
from service.errors import BayesdError, InvalidError, TooLargeError
from service.formats.raw_file import MAX_LINE_LENGTH, RawFile, ReadOptions, spell_option
from service.formats.readers.mail import holds_mail, mails_in
from service.formats.table import Header, OutputRows, Row, Table, as_text, listed
from service.formats.writers import csv_chunks

MAILDIR_FOLDERS = ("cur", "new")
MARKED_AS_DELETED = re.compile(r"[:;!]2,[A-S]*T")
# Of a mail's text, in a classified file. A spreadsheet's cell holds little more.
MAX_SHOWN_LENGTH = 30_000


class FolderTable(Table):
    """The row of a mail shows its subject and text, and has the whole mail as its `original`."""

    format = "folder"
    has_exact_labels = True

    def __init__(self, file: RawFile) -> None:
        super().__init__(file)
        self.encoding = file.options.encoding
        self.header = Header(["file", "folder", "text"])
        if _is_maildir(file.path) or not file.path.is_dir():
            self.format = "maildir" if file.path.is_dir() else "mail"
            self._check_store()
        elif file.options.labelled and any(map(_is_subfolder, file.path.glob("[!.]*/[!.]*"))):
            self.notes.append("Subfolders hold further folders; only the top ones are labels.")

    def with_known_columns(self, options: ReadOptions) -> ReadOptions:
        label = options.label_column or ("folder" if options.labelled else None)
        return replace(options, label_column=label, text_columns=options.text_columns or ["text"])

    def rows(self) -> Iterator[Row]:
        for number, (cells, mail, skip_reason) in enumerate(self._read_all(), 1):
            yield Row(number, cells, mail, skip_reason)

    def write(self, output: IO[bytes], rows: OutputRows, added_names: Sequence[str]) -> None:
        lines = (self.extend(row.cells, added) for row, added in rows)
        output.writelines(csv_chunks(chain([[*self.header.names, *added_names]], lines)))

    def _check_store(self) -> None:
        if self.file.options.labelled:
            reason = f"{self.file.name} holds mail, and nothing says which label it has."
            advice = f"Give one for all of it with {spell_option('label')}."
            raise InvalidError(reason, "label_needed", advice=advice)
        # The inbox's folder holds the others too, and `.Junk` must not get the inbox's label.
        if others := sorted(each.name for each in self.file.path.glob("*") if _is_maildir(each)):
            self.notes.append(f"Other mail folders were not read: {listed(others)}.")

    def _read_all(self) -> Iterator[tuple[list[str], Content | None, str | None]]:
        for file, folder in self._files():
            try:
                if file is not self.file:
                    _require_readable(file, folder)
                if _is_in_maildir(file.path) or holds_mail(file):
                    yield from _read_mails(file, folder)
                else:
                    text = _read_text(file)
                    reason = None if text.strip() else f"{file.name} is empty"
                    yield [file.name, folder, text], None, reason
            except BayesdError as error:
                if file is self.file:
                    raise
                yield [file.name, folder, ""], None, error.detail.removesuffix(".")

    def _files(self) -> Iterator[tuple[RawFile, str]]:
        """Each with the name of the top folder that it is in, if that could be a label."""
        if self.format == "mail":
            yield self.file, ""
            return
        for path in _walk(self.file.path):
            parts = [as_text(part) for part in path.relative_to(self.file.path).parts]
            folder = parts[0] if len(parts) > 1 and self.format == "folder" else ""
            yield RawFile(path, "/".join(parts), self.file.options), folder


def _require_readable(file: RawFile, folder: str) -> None:
    if _is_hidden(file.path):
        raise file.invalid("is hidden")
    if not file.path.is_file():
        raise file.invalid("is not a file")
    if file.options.labelled and not folder:
        raise file.invalid("is not in a subfolder named for its label")
    if MARKED_AS_DELETED.search(file.path.name) and _is_in_maildir(file.path):
        raise file.invalid("is marked as deleted")


def _read_mails(
    file: RawFile, folder: str
) -> Iterator[tuple[list[str], Content | None, str | None]]:
    may_be_mbox = file.suffix != ".eml" and not _is_in_maildir(file.path)
    for data in mails_in(file, may_be_mbox=may_be_mbox):
        try:
            mail = Content.of_mail(data)
        except TooLargeError as error:
            yield [file.name, folder, ""], None, f"{file.name}: {error.reason.removesuffix('.')}"
        else:
            text, fields, _ = mail.visible
            shown = f"{fields.get('subject', '')}\n\n{text}".strip()[:MAX_SHOWN_LENGTH]
            yield [file.name, folder, shown], mail, None


def _read_text(file: RawFile) -> str:
    with file.open_text() as stream:
        text = stream.read(MAX_LINE_LENGTH)
    if len(text) == MAX_LINE_LENGTH:
        raise TooLargeError(f"{file.name} has over {MAX_LINE_LENGTH:,} characters.")
    return text


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".") or path.name in ("__MACOSX", "desktop.ini", "Thumbs.db")


def _is_maildir(path: Path) -> bool:
    """Git and some archives drop its empty folders, so only `cur` is sure to be there."""
    if not (path / "cur").is_dir():
        return False
    others = [each.name for each in path.iterdir() if each.is_dir() and not _is_hidden(each)]
    return "new" in others or "tmp" in others or others == ["cur"]


def _is_in_maildir(path: Path) -> bool:
    return path.parent.name in MAILDIR_FOLDERS and _is_maildir(path.parent.parent)


def _is_subfolder(path: Path) -> bool:
    return path.is_dir() and not _is_maildir(path.parent)


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Files in a fixed order. Hidden folders, and symlink loops, are not entered."""
    above, paths = (*above, folder.resolve()), sorted(folder.iterdir())
    if _is_maildir(folder):
        paths = [path for path in paths if path.name in MAILDIR_FOLDERS]
    for path in paths:
        if path.is_dir() and not _is_hidden(path) and path.resolve() not in above:
            yield from _walk(path, above)
        else:
            yield path
