"""Finding the delimiter of a text file, and what its quotes mean.

`csv.Sniffer` goes by character frequencies, which prose and titles mislead. Here each candidate
is tried, and judged by the table that it gives.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile
from statistics import mode
from typing import NamedTuple

from service.errors import MalformedError
from service.formats.content import MAX_LINE_LENGTH, Content
from service.formats.header import MAX_TITLE_LINES, count_known_roles
from service.formats.table import Row, take_sample

DELIMITERS = "\t;|,"  # a tie goes to the one that prose uses least
EXCEL_DELIMITER_LINE = re.compile(r'"?sep=([^\w"\r\n])"?\s*?[\r\n]', re.IGNORECASE)
# A file of one column is parsed with a delimiter that it cannot hold.
NO_DELIMITER = "\ud800"
NEARLY_ALL = 0.9

csv.field_size_limit(2 * MAX_LINE_LENGTH)


@dataclass(frozen=True)
class Dialect:
    delimiter: str | None
    quoted: bool = True
    strict: bool = False
    padded: bool = False

    def parse(self, lines: Iterable[str]) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=self.delimiter or NO_DELIMITER,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            strict=self.strict,
            skipinitialspace=self.padded,
        )

    def head(self, content: Content) -> list[list[str]]:
        rows = self.parse(io.StringIO(content.head, newline=""))
        return [cells for cells in rows if any(map(str.strip, cells))]


class Fit(NamedTuple):
    """How much like a table the head of a file looks under a dialect. Greater is better."""

    starts_with_header: bool
    known_roles: int
    even_share: float


def find_dialect(content: Content) -> Dialect:
    dialect = Dialect(_find_delimiter(content))
    if dialect.delimiter is None and content.suffix not in (".csv", ".tsv"):
        return replace(dialect, quoted=bool(_known_roles(dialect.head(content)[:1], content)))
    return _settle_quoting(replace(dialect, padded=_is_padded(dialect, content)), content)


def _find_delimiter(content: Content) -> str | None:
    if declared := EXCEL_DELIMITER_LINE.match(content.head):
        return declared[1]
    fits = {
        delimiter: max(_fit(Dialect(delimiter, quoted), content) for quoted in (True, False))
        for delimiter in DELIMITERS
    }
    best = max(fits, key=fits.__getitem__)
    if not fits[best].even_share:
        return None
    return best if content.options.labelled or _is_table(best, fits[best], content) else None


def _fit(dialect: Dialect, content: Content) -> Fit:
    rows = dialect.head(content)
    split = [cells for cells in rows if len(cells) > 1]
    if not split:
        return Fit(False, 0, 0)
    width = mode(map(len, split))
    # Further down, a single usual name is more likely a word of some text.
    names_both = _known_roles(split[:MAX_TITLE_LINES], content) == 2
    return Fit(
        starts_with_header=len(rows[0]) > 1 and _known_roles(rows[:1], content) == 2,
        known_roles=2 if names_both else _known_roles(split[:1], content),
        even_share=sum(len(cells) == width for cells in split) / len(rows),
    )


def _known_roles(rows: list[list[str]], content: Content) -> int:
    sample = take_sample(Row(0, cells) for cells in rows)
    return max((count_known_roles(row.cells, content.options) for row in sample), default=0)


def _is_table(delimiter: str, fit: Fit, content: Content) -> bool:
    """Without labels, the file may as well be one text a line, with commas in its prose."""
    lines = Dialect(None, quoted=False).head(content)
    if delimiter not in lines[0][0] and _known_roles(lines[:1], content):
        return fit.known_roles > 0 and fit.even_share >= 1 / 2
    is_prose = delimiter != "\t" and _is_padded(Dialect(delimiter), content)
    if is_prose:
        return fit.known_roles > 0 and fit.even_share >= NEARLY_ALL
    titles = min(2 / len(lines), 1 / 4)
    return fit.known_roles > 0 or fit.even_share + titles >= NEARLY_ALL


def _is_padded(dialect: Dialect, content: Content) -> bool:
    """Whether a space follows every delimiter."""
    split = [cells for cells in dialect.head(content) if len(cells) > 1][:MAX_TITLE_LINES]
    padded = sum(all(cell.startswith(" ") for cell in cells[1:]) for cells in split)
    return bool(split) and split[0][1].startswith(" ") and padded > len(split) / 2


def _settle_quoting(dialect: Dialect, content: Content) -> Dialect:
    """An open quote swallows the rows after it, so the whole file has a say."""
    strict, plain = replace(dialect, strict=True), replace(dialect, quoted=False)
    broken_row, spans_lines = _try_quotes(strict, content)
    # Prose has no tabs, so lines with the same number of them are rows, whatever their quotes.
    if broken_row is None and not (spans_lines and dialect.delimiter == "\t"):
        return strict
    if not _quotes_every_cell(plain, content) and _has_a_row_on_each_line(plain, content):
        return plain
    if broken_row is None:
        return strict
    if _has_a_row_on_each_line(dialect, content):
        return dialect
    raise MalformedError(
        f"{content.name}: row {broken_row} has a quote that is not closed, or text after a "
        'closing quote. Close it, and write a quote inside a quoted cell as "".'
    )


def _try_quotes(dialect: Dialect, content: Content) -> tuple[int | None, bool]:
    """The first row that cannot be parsed, and whether any row before it spans lines."""
    reader = dialect.parse(content.lines())
    count = 0
    try:
        for _ in reader:
            count += 1
    except csv.Error:
        return count + 1, False
    return None, reader.line_num > count  # type: ignore[attr-defined]


def _quotes_every_cell(plain: Dialect, content: Content) -> bool:
    first = plain.head(content)[0]
    return len(first) > 1 and all(cell.lstrip().startswith('"') for cell in first)


def _has_a_row_on_each_line(dialect: Dialect, content: Content) -> bool:
    """Whether all lines below the title, each taken alone, have the same number of cells."""
    width = mode([len(cells) for cells in dialect.head(content)] or [1])
    rows = (next(dialect.parse([line])) for line in content.lines() if line.strip())
    return all(
        len(cells) == width and not cells[-1].endswith(("\r", "\n"))
        for cells in dropwhile(lambda cells: len(cells) < width, rows)
    )
