"""ZIP archives: a workbook is one, and any other file may come packed in one."""

import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath

from service.errors import UnsupportedTypeError
from service.formats.raw_file import RawFile
from service.formats.readers.unsupported import DOCUMENT_PARTS, unsupported
from service.formats.table import listed

WORKBOOK_PARTS = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb", "content.xml": "ods"}
ODS_MEDIA_TYPE = b"application/vnd.oasis.opendocument.spreadsheet"
SYSTEM_FILES = {"__macosx", "desktop.ini", "thumbs.db"}
ENCRYPTED_FLAG = 1
MAX_FILES_LISTED = 5


class Archive:
    def __init__(self, file: RawFile) -> None:
        self.file = file
        with self._open() as archive:
            self._members = archive.infolist()
        # zipfile never unpacks more than the size that a member declares.
        self.unpacked_size = sum(member.file_size for member in self._members)
        file.check_unpacked_size(self.unpacked_size)
        if any(member.flag_bits & ENCRYPTED_FLAG for member in self._members):
            raise self._refusal("has a password")
        # With bzip2 or LZMA, zipfile unpacks each block whole, whatever size was declared.
        if {m.compress_type for m in self._members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise self._refusal("is compressed in an unusual way")

    def workbook_format(self) -> str | None:
        """None for a plain archive. Another program's document is refused."""
        paths = {str(_path(member)).lower() for member in self._members}
        for part in paths & DOCUMENT_PARTS.keys():
            raise unsupported(self.file, DOCUMENT_PARTS[part])
        if {"mimetype", "content.xml"} <= paths:
            with self._open() as archive, archive.open("mimetype") as media_type:
                if media_type.read(len(ODS_MEDIA_TYPE)) != ODS_MEDIA_TYPE:
                    raise unsupported(self.file, "an OpenDocument text or presentation")
        return next((format for part, format in WORKBOOK_PARTS.items() if part in paths), None)

    def only_file(self) -> RawFile:
        """A temporary copy of the one file inside, under the archive's name."""
        members = list(filter(_is_content, self._members))
        if not members:
            raise self.file.invalid("is empty")
        if len(members) > 1:
            names = listed([member.filename for member in members[:MAX_FILES_LISTED]])
            raise self._refusal(f"holds {len(members):,} files, such as {names}")
        unpacked = self.file.temporary(inner_name=_path(members[0]).name)
        with (
            self._open() as archive,
            archive.open(members[0]) as source,
            unpacked.path.open("wb") as copy,
        ):
            shutil.copyfileobj(source, copy)
        return unpacked

    def _refusal(self, problem: str) -> UnsupportedTypeError:
        return UnsupportedTypeError(f"{self.file.name} is a ZIP archive that {problem}. Unpack it.")

    @contextmanager
    def _open(self) -> Iterator[zipfile.ZipFile]:
        try:
            with self.file.open() as stream, zipfile.ZipFile(stream) as archive:
                yield archive
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, NotImplementedError) as error:
            problem = "is a damaged workbook or ZIP archive. Save or download it again"
            raise self.file.malformed(problem) from error


def _path(member: zipfile.ZipInfo) -> PurePosixPath:
    """Some Windows programs separate folders with backslashes."""
    return PurePosixPath(member.filename.replace("\\", "/"))


def _is_content(member: zipfile.ZipInfo) -> bool:
    is_hidden = any(p.startswith(".") or p.lower() in SYSTEM_FILES for p in _path(member).parts)
    return not (is_hidden or member.filename.endswith(("/", "\\")))
