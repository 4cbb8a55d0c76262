"""Finds the delimiter of a text file, and whether its quotes are CSV quoting or plain text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile
from statistics import mode

from more_itertools import first

from service.errors import MalformedError
from service.formats.guess.header import MAX_TITLE_LINES, count_known_roles
from service.formats.raw_file import MAX_LINE_LENGTH, RawFile

DELIMITERS = "\t;|,"  # A tie goes to the first, because prose uses it least.
EXCEL_SEP_LINE = re.compile(r'"?sep=([^\w"\r\n])"?\s*?[\r\n]', re.IGNORECASE)
# `csv` needs a delimiter even for a file of one column. Decoded text never holds this one.
NO_DELIMITER = "\ud800"
# The text of a cell under any of the delimiters. A quote counts only at the start of a cell.
CELL_TEXT = re.compile(rf'(?:"[^"]*")+[^{DELIMITERS}\r\n]*|[^{DELIMITERS}\r\n]+')
# The line under a Markdown table's header, such as `|---|:---:|`.
MARKDOWN_RULE = re.compile(r"\|? *:?-+:? *(?:\| *:?-+:? *)+\|?")
UNESCAPED_PIPE = re.compile(r"(?<!\\)\|")
MAX_SNIFFED_LENGTH = 4000
MIN_CONSISTENCY = 0.9

csv.field_size_limit(2 * MAX_LINE_LENGTH)


@dataclass(frozen=True)
class CsvDialect:
    delimiter: str | None
    quoted: bool = True
    strict: bool = False
    padded: bool = False
    is_markdown: bool = False

    def parse(self, lines: Iterable[str]) -> Iterator[list[str]]:
        if self.is_markdown:
            return map(_markdown_cells, lines)
        return csv.reader(
            lines,
            delimiter=self.delimiter or NO_DELIMITER,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            strict=self.strict,
            skipinitialspace=self.padded,
        )

    def first_rows(self, file: RawFile) -> list[list[str]]:
        rows = self.parse(io.StringIO(file.head, newline=""))
        return [cells for cells in rows if any(map(str.strip, cells))]


def find_dialect(file: RawFile) -> CsvDialect:
    if _is_markdown(file):
        return CsvDialect("|", quoted=False, strict=True, is_markdown=True)
    dialect = CsvDialect(_find_delimiter(file))
    if dialect.delimiter is None and file.suffix not in (".csv", ".tsv"):
        # One text a line, with quotes as prose, unless a header shows that it is CSV after all.
        return replace(dialect, quoted=bool(_known_roles(dialect.first_rows(file)[:1], file)))
    return _choose_quoting(replace(dialect, padded=_is_padded(dialect, file)), file)


def _is_markdown(file: RawFile) -> bool:
    """Whether it has a table's rule near the top, and is not CSV with a table in one cell."""
    lines = [line.strip() for line in file.head.splitlines() if line.strip()]
    top = enumerate(lines[:MAX_TITLE_LINES])
    rule = next((at for at, line in top if at and MARKDOWN_RULE.fullmatch(line)), None)
    if rule is None or any(line.count('"') % 2 for line in lines[:rule]):
        return False
    return sum("|" in line for line in lines[rule:]) > len(lines[rule:]) / 2


def _markdown_cells(line: str) -> list[str]:
    cells = UNESCAPED_PIPE.split(line.strip().removeprefix("|"))
    if not cells[-1]:
        cells.pop()
    return [cell.strip().replace(r"\|", "|") for cell in cells]


def _find_delimiter(file: RawFile) -> str | None:
    """The one that a `sep=` line declares, that reveals column names, or that CleverCSV finds."""
    if declared := EXCEL_SEP_LINE.match(file.head):
        return declared[1]
    scores = {each: _header_score(each, file) for each in DELIMITERS if each in file.head}
    best = [each for each, score in scores.items() if score == max(scores.values())]
    delimiter = _sniff(file, best) if len(best) > 1 else first(best, None)
    is_table = delimiter and (file.options.labelled or _is_table(delimiter, file))
    return delimiter if is_table else None


def _header_score(delimiter: str, file: RawFile) -> tuple[int, bool]:
    """How many roles (text, label) a header names with this delimiter, and if it is on top."""
    rows = CsvDialect(delimiter).first_rows(file)
    split = [cells for cells in rows if len(cells) > 1][:MAX_TITLE_LINES]
    # Below the first split row, one usual name by itself is more likely a word of some text.
    if _known_roles(split, file) < 2:
        return _known_roles(split[:1], file), False
    return 2, len(rows[0]) > 1 and _known_roles(rows[:1], file) == 2


def _sniff(file: RawFile, delimiters: list[str]) -> str:
    import clevercsv  # Slow to import, and most files have a header that decides.

    # CleverCSV favours more columns, so the commas of prose could outvote one tab in each row.
    consistent = [each for each in delimiters if _consistency(each, file) >= MIN_CONSISTENCY]
    unpadded = [each for each in consistent if not _is_padded(CsvDialect(each), file)]
    delimiters = unpadded or delimiters
    # With each cell cut down to one letter, a short sample holds many rows, and CleverCSV's
    # URL pattern, which can backtrack for many seconds, has nothing to match.
    sample = CELL_TEXT.sub("a", file.head)[:MAX_SNIFFED_LENGTH]
    dialect = clevercsv.Detector().detect(sample, delimiters)
    return (dialect and dialect.delimiter) or delimiters[0]


def _known_roles(rows: list[list[str]], file: RawFile) -> int:
    return max((count_known_roles(cells, file.options) for cells in rows), default=0)


def _is_table(delimiter: str, file: RawFile) -> bool:
    """A file without labels may instead be one text a line, with the delimiter in its prose."""
    lines = CsvDialect(None, quoted=False).first_rows(file)
    has_header = _header_score(delimiter, file)[0] > 0
    consistency = _consistency(delimiter, file)
    if delimiter not in lines[0][0] and _known_roles(lines[:1], file):
        return has_header and consistency >= 1 / 2  # The first line may head a single column.
    if delimiter != "\t" and _is_padded(CsvDialect(delimiter), file):
        return has_header and consistency >= MIN_CONSISTENCY  # Prose has spaces after its commas.
    title_share = min(2 / len(lines), 1 / 4)  # Allows for two title lines without the delimiter.
    return has_header or consistency + title_share >= MIN_CONSISTENCY


def _consistency(delimiter: str, file: RawFile) -> float:
    """The share of the first rows with the commonest number of cells, with or without quoting."""
    shares = []
    for quoted in (True, False):
        rows = CsvDialect(delimiter, quoted).first_rows(file)
        widths = [len(cells) for cells in rows if len(cells) > 1]
        shares.append(widths.count(mode(widths)) / len(rows) if widths else 0)
    return max(shares)


def _is_padded(dialect: CsvDialect, file: RawFile) -> bool:
    """Whether a space follows every delimiter."""
    split = [cells for cells in dialect.first_rows(file) if len(cells) > 1][:MAX_TITLE_LINES]
    padded = sum(all(cell.startswith(" ") for cell in cells[1:]) for cells in split)
    return bool(split) and split[0][1].startswith(" ") and padded > len(split) / 2


def _choose_quoting(dialect: CsvDialect, file: RawFile) -> CsvDialect:
    """Check the whole file, because one unclosed quote would swallow the rows after it."""
    strict, unquoted = replace(dialect, strict=True), replace(dialect, quoted=False)
    broken_row, spans_lines = _try_parsing(strict, file)
    # In TSV, two stray quotes can pair up across lines by chance, so that case is checked too.
    if broken_row is None and not (spans_lines and dialect.delimiter == "\t"):
        return strict
    top = unquoted.first_rows(file)[0]
    quotes_every_cell = len(top) > 1 and all(cell.lstrip().startswith('"') for cell in top)
    if not quotes_every_cell and _has_a_row_on_each_line(unquoted, file):
        return unquoted
    if broken_row is None:
        return strict
    if _has_a_row_on_each_line(dialect, file):
        return dialect
    raise MalformedError(
        f"{file.name}: row {broken_row} has a quote that is not closed, or text after a "
        'closing quote. Close it, and write a quote inside a quoted cell as "".',
        "file_invalid",
    )


def _try_parsing(dialect: CsvDialect, file: RawFile) -> tuple[int | None, bool]:
    """The first row that cannot be parsed, if any, or else whether some row spans lines."""
    reader = dialect.parse(file.lines())
    count = 0
    try:
        for _ in reader:
            count += 1
    except csv.Error:
        return count + 1, False
    return None, reader.line_num > count  # type: ignore[attr-defined]


def _has_a_row_on_each_line(dialect: CsvDialect, file: RawFile) -> bool:
    """Whether all lines below the title, each parsed alone, have the same number of cells."""
    width = mode([len(cells) for cells in dialect.first_rows(file)] or [1])
    rows = (next(dialect.parse([line])) for line in file.lines() if line.strip())
    return all(
        len(cells) == width and not cells[-1].endswith(("\r", "\n"))
        for cells in dropwhile(lambda cells: len(cells) < width, rows)
    )
