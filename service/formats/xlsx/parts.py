"""Streams the XML parts of an XLSX file, with their namespace prefixes as they are."""

import posixpath
import zipfile
from collections.abc import Callable
from typing import IO
from urllib.parse import unquote
from xml.parsers import expat

type Attributes = dict[str, str]
CHUNK_BYTES = 2**20
XML_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;"}
    | {"\n": "&#10;", "\t": "&#9;"}
)


def part_name(path: str) -> str:
    """The same for any spelling of a path, since Excel ignores case and takes backslashes."""
    return posixpath.normpath(path.replace("\\", "/")).lstrip("/").lower()


def local(name: str) -> str:
    return name.rpartition(":")[2]


def _new_parser() -> expat.XMLParserType:
    def refuse(*_: object) -> None:
        raise ValueError("a document type could define entities that expand hugely")

    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler = refuse
    parser.buffer_text = True
    return parser


class Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.members = {part_name(member.filename): member for member in archive.infolist()}

    def scan(self, part: str, on_element: Callable[[str, Attributes], object]) -> None:
        parser = _new_parser()
        parser.StartElementHandler = on_element
        with self.archive.open(self.members[part]) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                parser.Parse(chunk)
        parser.Parse(b"", True)

    def find(self, part: str, element: str, key: str, value: str | None = None) -> Attributes:
        """The attributes, without prefixes, of an element that has `key`, with `value` if given."""
        found: Attributes = {}

        def check(tag: str, attributes: Attributes) -> None:
            if local(tag) == element and key in attributes and value in (None, attributes[key]):
                found.update({local(name): each for name, each in attributes.items()})

        self.scan(part, check)
        return found

    def related(self, part: str, relationship: str) -> str:
        """The part that another one refers to by an id."""
        folder, name = posixpath.split(part)
        found = self.find(f"{folder}/_rels/{name}.rels", "Relationship", "Id", relationship)
        return part_name(posixpath.join(folder, unquote(found["Target"])))


class Rewriter:
    """Copies a part. A subclass changes it by overriding `start`, `text` and `end`."""

    def __init__(self) -> None:
        self._pieces = ['<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n']

    def copy(self, source: IO[bytes], output: IO[bytes]) -> None:
        parser = _new_parser()
        parser.StartElementHandler, parser.EndElementHandler = self.start, self.end
        parser.CharacterDataHandler = self.text
        is_last = False
        while not is_last:
            is_last = not (chunk := source.read(CHUNK_BYTES))
            parser.Parse(chunk, is_last)
            output.write("".join(self._pieces).encode())
            self._pieces.clear()

    def start(self, tag: str, attributes: Attributes) -> None:
        self.write_start(tag, attributes)

    def text(self, text: str) -> None:
        self.write_text(text)

    def end(self, tag: str) -> None:
        self.write_end(tag)

    def write_start(self, tag: str, attributes: Attributes) -> None:
        pairs = [
            f' {name}="{value if value.isalnum() else value.translate(XML_ESCAPES)}"'
            for name, value in attributes.items()
        ]
        self._pieces.append(f"<{tag}{''.join(pairs)}>")

    def write_text(self, text: str) -> None:
        self._pieces.append(text.translate(XML_ESCAPES))

    def write_end(self, tag: str) -> None:
        self._pieces.append(f"</{tag}>")

    def write_element(self, tag: str, attributes: Attributes, text: str = "") -> None:
        self.write_start(tag, attributes)
        self.write_text(text)
        self.write_end(tag)
