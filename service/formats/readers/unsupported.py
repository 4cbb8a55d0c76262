"""Recognises common files that are not tables, so that a refusal can say what they are."""

import re

from service.errors import UnsupportedTypeError
from service.formats.raw_file import RawFile

SAVE_AS_TABLE = "Put its texts in a table, one to a row, and save that as XLSX or CSV."
SAVE_AGAIN = "Open it in a spreadsheet program, and save it as XLSX or CSV."
EXPORT = "Export its table as CSV or JSON Lines."
UNPACK = "Unpack it, or pack the file as ZIP or gzip."

# Files that are ZIP archives, by a part that only they have.
DOCUMENT_PARTS = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "index/document.iwa": "an Apple Numbers or Pages document",
}
# The first bytes, what they mean, and what to do.
SIGNATURES = [
    (rb"%PDF-\d", "a PDF document", SAVE_AS_TABLE),
    (rb"\{\\rtf", "an RTF document", SAVE_AS_TABLE),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP", "an image", SAVE_AS_TABLE),
    (rb"SQLite format 3\0", "an SQLite database", EXPORT),
    (rb"\0\x01\0\0Standard (?:Jet|ACE)", "an Access database", EXPORT),
    (rb"ARROW1\0|\xff{4}..\0\0", "an Arrow or Feather file", EXPORT),
    (rb"\x80[\x04\x05]\x95", "a Python pickle", EXPORT),
    (rb"\$FL[23]@", "an SPSS file", EXPORT),
    (rb"7z\xbc\xaf", "a 7-Zip archive", UNPACK),
    (rb"Rar!\x1a", "a RAR archive", UNPACK),
    (rb"BZh\d1AY&SY", "a bzip2 archive", UNPACK),
    (rb"\xfd7zXZ", "an xz archive", UNPACK),
    (rb"\x28\xb5\x2f\xfd", "a Zstandard archive", UNPACK),
    (rb".{257}ustar(?:\0|  \0)", "a tar archive", UNPACK),
]
SIGNATURE_BYTES = 512

MARKUP = re.compile(r"<(?:\?xml|!doctype|!--|html|head|body|meta|style|table)", re.IGNORECASE)
XML_SHEET = re.compile(r"<(?:\w+:)?Workbook\b|<office:spreadsheet\b")
HTML_TABLE = re.compile(r"<table\b", re.IGNORECASE)
YAML = re.compile(
    r"""
    (?:(?:\#.*|---|%YAML.*|[\w-]+:\ .*)?\r?\n)*+  # Comments and plain keys, and then
    (?: [\w-]+:\ *\r?\n\s*(?:-\ |\ [\w-]+:\s)  # a key with a list or more keys below it,
    | -\ [\w-]+:\ .*\n\ +[\w-]+:\s )  # or a list of objects.
    """,
    re.VERBOSE,
)
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")


def unsupported(file: RawFile, kind: str, remedy: str = SAVE_AS_TABLE) -> UnsupportedTypeError:
    return UnsupportedTypeError(f"{file.name} is {kind}, which bayesd does not read. {remedy}")


def refuse_other_binary(file: RawFile) -> None:
    start = file.first_bytes(SIGNATURE_BYTES)
    for signature, kind, remedy in SIGNATURES:
        if re.match(signature, start, re.DOTALL):
            raise unsupported(file, kind, remedy)


def refuse_other_text(file: RawFile) -> None:
    head = file.head.lstrip()
    if MARKUP.match(head) and not _has_markup_in_its_texts(file, head):
        if XML_SHEET.search(head):
            raise unsupported(file, "an XML spreadsheet", SAVE_AGAIN)
        if HTML_TABLE.search(head):
            raise unsupported(file, "an HTML table", SAVE_AGAIN)
        if head.startswith("<?xml") and "<html" not in head:
            raise unsupported(file, "XML", EXPORT)
        raise unsupported(file, "an HTML page")
    if head.startswith("MIME-Version:") and "Excel.Sheet" in head:
        raise unsupported(file, "a web archive (MHTML)", SAVE_AGAIN)
    if file.suffix in (".yml", ".yaml") or (file.suffix not in TEXT_SUFFIXES and YAML.match(head)):
        raise unsupported(file, "YAML", "Save it as CSV or JSON Lines, with a row for each text.")


def _has_markup_in_its_texts(file: RawFile, head: str) -> bool:
    """Whether it is rather a table or a list, without a header, whose first text is HTML."""
    opening = head[: len("<html")]
    return file.suffix in TEXT_SUFFIXES and f"\n{opening}" in head
