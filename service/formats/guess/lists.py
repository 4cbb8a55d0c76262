"""Labels that were written as a list, by a labelling tool, pandas or a database."""

import ast
import csv
import json
import re
from collections import Counter
from collections.abc import Collection, Set

from service.formats.table import ListCell, as_text

MAX_LIST_LENGTH = 20_000
# Where an object keeps its label: Label Studio's `choices`, Argilla's `value`, GitHub's `name`.
LABEL_KEYS = ("choices", "rating", "label", "value", "name")
# An object with one of these labels a stretch of the text, and not the whole of it.
SPAN_KEYS = ("start", "start_offset")
URI_LIST = re.compile(r"(?:<[a-z][a-z0-9+.-]*:[^\s<>]+>\s*)+")
# A string or a number, and the space that NumPy puts between two of them in place of a comma.
PYTHON_ITEM = re.compile(r"""('(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?|[\d.]+)(\s+(?=['"\d]))?""")
SEPARATORS = {
    "#": re.compile(r"(?<=\S)#(?=\w)"),  # doccano's. It leaves `C#` and `Ward #3` whole.
    **{each: re.compile(re.escape(each)) for each in "|;,"},
}
# A multi-label model also takes a line for each label, as typed into a spreadsheet's cell, and
# Stack Exchange's `<a><b>`.
ALL_SEPARATORS = SEPARATORS | {"\n": re.compile("\n"), "><": re.compile("(?<=>)(?=<)")}
# These are seldom part of a name, unlike a comma.
SURE_SEPARATORS = "\n|;"
SPACE, _SPACES = " ", re.compile(r"\s+")
# A name or two, such as `billing account`, may consist of other labels by chance.
_MIN_CELLS_OF_TAGS = 3
ANY_LIST_SYNTAX = re.compile(r"""[\n|;,#\[\]{}'"]""")


def labels_in(value: object) -> list[str] | None:
    """The labels in a parsed list or object. None if it holds something else."""
    labels: list[object] = []
    for item in value if isinstance(value, list | tuple | set) else [value]:
        inner = _unwrapped(item) if isinstance(item, dict) else item
        labels += inner if isinstance(item, dict) and isinstance(inner, list) else [inner]
    if not all(isinstance(label, str | int | float | None) for label in labels):
        return None
    return list(map(as_text, labels))


def parse_list(cell: str) -> ListCell | None:
    """A cell such as `['a', 'b']` or `<uri> <uri>`. None if it is no such list."""
    if len(cell) > MAX_LIST_LENGTH:
        return None
    if cell in ("{}", "set()"):
        return ListCell(cell, ())
    if URI_LIST.fullmatch(cell):
        return ListCell(cell, re.findall(r"<(.*?)>", cell))
    value = _parse_literal(cell) if cell[:1] + cell[-1:] in ("[]", "{}", "()") else None
    return (
        ListCell(cell, labels_in(value)) if isinstance(value, list | tuple | set | dict) else None
    )


def split(label: str, separator: str) -> list[str]:
    pattern = _SPACES if separator == SPACE else ALL_SEPARATORS[separator]
    return [part.strip() for part in pattern.split(label)]


def split_in_brackets(cell: str) -> list[str]:
    """PostgreSQL quotes only some items, as in `{a,"b c"}`."""
    inner = " ".join(cell[1:-1].splitlines())[:MAX_LIST_LENGTH]
    return next(csv.reader([inner], skipinitialspace=True), [])


def rough_labels(cell: str) -> list[str]:
    """Good enough to count a column's labels before its syntax is known."""
    return list(filter(None, map(str.strip, ANY_LIST_SYNTAX.split(cell))))


def are_in_brackets(labels: Collection[str]) -> bool:
    return bool(labels) and all(label[:1] + label[-1:] in ("[]", "{}") for label in labels)


def are_unquoted_lists(labels: Collection[str]) -> bool:
    """Whether a column is written like `{a,b}` or `[a, b]`. A lone `[urgent]` is just a label."""
    return are_in_brackets(labels) and any("," in label for label in labels)


def find_separator(labels: Collection[str]) -> str | None:
    """What joins labels in a column with these different values, if anything does."""
    return next((each for each in SEPARATORS if _joins_labels(each, labels)), None)


def likeliest_separator(
    cells: Collection[str], in_file: Collection[str], in_model: Set[str]
) -> str | None:
    """Where lists are expected, it is enough that their parts come in other cells, or as labels."""

    def known(separator: str) -> Set[str]:
        """The model's labels are no evidence if one of them is a cell that would be split."""
        is_split = (cell in in_model and len(split(cell, separator)) > 1 for cell in cells)
        return set() if any(is_split) else in_model

    evidence = {}
    for separator in ALL_SEPARATORS:
        labels = {*in_file, *known(separator)}
        lists = [set(split(cell, separator)) for cell in cells]
        uses = Counter(part for parts in lists for part in parts)
        joined = [parts for parts in lists if len(parts) > 1]
        shared = sum(any(uses[x] > 1 or x in labels for x in parts) for parts in joined)
        if joined and (separator in SURE_SEPARATORS or shared >= len(joined) / 2):
            evidence[separator] = shared, separator in SURE_SEPARATORS, len(joined)
    if evidence:
        return max(evidence, key=evidence.__getitem__)
    spaced = [set(cell.split()) for cell in cells if SPACE in cell]
    return SPACE if spaced and _are_tags(spaced, set(in_file), known(SPACE)) else None


def doubtful(labels: Collection[str]) -> list[str]:
    """Those that may each be several labels."""
    marks = [*ALL_SEPARATORS.values(), *([_SPACES] if _joins_labels(SPACE, labels) else [])]
    return sorted(label for label in labels if any(mark.search(label) for mark in marks))


def _are_tags(cells: Collection[set[str]], in_file: Set[str], in_model: Set[str]) -> bool:
    """Most spaces are inside a name, so the words must be whole labels, or combine freely."""
    words, labels = set().union(*cells), in_file | in_model
    if words <= in_model:
        return True
    if sum(each <= labels for each in cells) >= max(len(cells) / 2, _MIN_CELLS_OF_TAGS):
        return True
    # A path such as `Hardware > Laptop` also has few words for many cells.
    has_punctuation = not all(any(map(str.isalnum, word)) for word in words)
    return 2 * len(words) <= len(cells) and not (has_punctuation or words.isdisjoint(labels))


def _unwrapped(item: dict[str, object]) -> object:
    keys = LABEL_KEYS if item.keys().isdisjoint(SPAN_KEYS) else ()
    return next((item[key] for key in keys if key in item), item)


def _joins_labels(separator: str, labels: Collection[str]) -> bool:
    """The parts of a list also come alone or with other parts. Those of `Food, drink` do not."""
    lists = [set(split(label, separator)) for label in labels]
    uses = Counter(part for parts in lists for part in parts)
    joined = [parts for parts in lists if len(parts) > 1]
    # Names seldom hold a `#`, so for that one either sign is enough.
    enough = any if separator == "#" else all
    evident = sum(
        enough([any(part in labels for part in parts), all(uses[part] > 1 for part in parts)])
        for parts in joined
    )
    return evident > 0 and evident >= len(joined) / 2


def _parse_literal(cell: str) -> object:
    try:
        return json.loads(cell)
    except ValueError, RecursionError:
        with_commas = PYTHON_ITEM.sub(lambda item: item[1] + ("," if item[2] else ""), cell)
    try:
        return ast.literal_eval(with_commas)
    except ValueError, TypeError, SyntaxError, MemoryError, RecursionError:
        return None
