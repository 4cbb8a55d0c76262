"""fastText's format: a text on each line, among words such as `__label__spam`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import IO

from service.formats.raw_file import RawFile, ReadOptions
from service.formats.table import Header, ListCell, OutputRows, Row, Table
from service.formats.writers import csv_chunks

LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
# In CSV, a delimiter touches the label: `__label__spam,Win` or `Win,__label__spam`.
LABELLED_LINE = re.compile(r"__label__[^\s,;|]+,?\s|.*[^,;|]\s__label__[^\s,;|]+$")


def is_fasttext(file: RawFile) -> bool:
    return bool(LABELLED_LINE.match(file.head.lstrip().splitlines()[0].rstrip()))


class FastTextTable(Table):
    format = "fasttext"

    def __init__(self, file: RawFile) -> None:
        super().__init__(file)
        self.encoding = file.encoding
        self.header = Header(["text", "label"])

    def with_known_columns(self, options: ReadOptions) -> ReadOptions:
        texts, label = options.text_columns or ["text"], options.label_column or "label"
        return replace(options, text_columns=texts, label_column=label)

    def rows(self) -> Iterator[Row]:
        for number, line in enumerate(self.file.lines(), 1):
            labels = list(dict.fromkeys(each.removesuffix(",") for each in LABEL.findall(line)))
            label = ListCell("\n".join(labels), labels) if labels else ""
            yield Row(number, [LABEL.sub("", line).strip(), label])

    def write(self, output: IO[bytes], rows: OutputRows, added_names: Sequence[str]) -> None:
        lines = (self.extend(row.cells, added) for row, added in rows)
        output.writelines(csv_chunks(chain([[*self.header.names, *added_names]], lines)))
