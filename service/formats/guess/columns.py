"""Chooses the text, label and id columns: as asked, else by name and content."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from service.bayes.text.content import FORMATS
from service.formats.guess import names
from service.formats.guess.column_error import ColumnError
from service.formats.guess.label_column import LabelChooser
from service.formats.guess.label_group import RANGE, LabelGroup, find_group, spell_columns
from service.formats.guess.profile import Profile, profile_columns
from service.formats.guess.sample import ColumnStats, take_sample
from service.formats.raw_file import USE_MULTI_LABEL, ReadOptions
from service.formats.records import ColumnPositions
from service.formats.table import OUR_COLUMNS, Table, listed

# An unnamed column is taken as the text if it is this many times as long as any other.
MIN_LENGTH_RATIO = 3


class ColumnChooser:
    """Gives each column at most one role, and adds what it had to infer to the table's notes."""

    def __init__(self, table: Table) -> None:
        sample = take_sample(table.data_rows())
        if not sample:
            reason = next((f": {row.skip_reason}" for row in table.rows() if row.skip_reason), "")
            raise table.file.invalid(f"has no rows of data{reason}")
        self.table, self.sample = table, sample
        self.names = list(table.header.names)
        self.unused = {at: ColumnStats(at, sample) for at in range(len(self.names))}

    def choose(self, options: ReadOptions) -> ColumnPositions:
        texts = [self._asked(name, "text_column") for name in options.text_columns]
        labels = self._asked_labels(options.label_column) if options.label_column else None
        id_ = self._asked(options.id_column, "id_column") if options.id_column else self._usual_id()
        if labels and set(labels.positions) & set(texts):
            raise ColumnError(self.table, "the label column is a text column too", "label_column")
        fields = [self._asked(name, "field_column") for name in options.field_columns]
        if labels and set(labels.positions) & set(fields):
            raise ColumnError(self.table, "the label column is a field column too", "field_column")
        source = self._ours("source")
        extras = self._ours("format", FORMATS.__contains__), self._ours("fields", _is_object)
        time = self._time() if options.labelled else None
        if options.labelled and options.multi_label:
            labels = labels or self._label_group()
        needs_label = options.labelled and labels is None
        named_as_label = self._best_named(names.LABEL) if needs_label else []
        texts = texts or self._texts(reserved=named_as_label)
        if needs_label:
            labels = LabelGroup([self._label(suspects=named_as_label or self.unused)])
        positions, are_flags = labels if labels and options.labelled else LabelGroup([])
        id_ = id_ if options.use_ids else None
        return ColumnPositions(texts, positions, id_, source, time, fields, *extras, are_flags)

    def _label(self, suspects: Iterable[int]) -> int:
        profiles = profile_columns(self.table, self.sample, self.unused, suspects)
        try:
            return LabelChooser(self.table, profiles).choose()
        except ColumnError as error:
            if not self.table.file.options.multi_label and self._has_several_labels(profiles):
                error.advice += f" {USE_MULTI_LABEL}"
            raise

    def _has_several_labels(self, profiles: dict[int, Profile]) -> bool:
        """Whether a multi-label model would have found labels where this one did not."""
        faulty = [each for each in profiles.values() if each.label_fault]
        if any(not replace(each, holds_lists=True).label_fault for each in faulty):
            return True
        try:
            return find_group(self.table, self.sample, self.unused) is not None
        except ColumnError:
            return True

    def _label_group(self) -> LabelGroup | None:
        if group := find_group(self.table, self.sample, self.unused):
            spelt = spell_columns(self.table.header.titles, list(map(self._take, group.positions)))
            each = "says whether its label applies" if group.are_flags else "holds a label"
            self.table.notes.append(
                f"Took the {len(group.positions)} columns {spelt!r} as the labels: each {each}."
            )
        return group

    def _asked_labels(self, asked: str) -> LabelGroup:
        """One column or, unless one has that very name, several such as `a,b` or `a..z`."""
        if asked in self.table.header.titles or not ("," in asked or RANGE in asked):
            return LabelGroup([self._asked(asked, "label_column")])
        positions: set[int] = set()
        try:
            for part in asked.split(","):
                ends = [self._asked(end.strip(), "label_column") for end in part.split(RANGE, 1)]
                positions.update(map(self._take, range(min(ends), max(ends) + 1)))
        except ColumnError:
            if not self._matches(asked):
                raise
            return LabelGroup([self._asked(asked, "label_column")])
        if len(positions) > 1 and not self.table.file.options.multi_label:
            error = ColumnError(self.table, "this model takes one label column", "label_column")
            error.advice += f" {USE_MULTI_LABEL}"
            raise error
        return LabelGroup.of(sorted(positions), self.sample)

    def _take(self, position: int) -> int:
        self.unused.pop(position, None)
        return position

    def _matches(self, asked: str) -> list[int]:
        titles = self.table.header.titles
        plain = names.plain_name(asked) or asked
        return (
            [at for at, title in enumerate(titles) if title == asked]
            or [at for at, title in enumerate(titles) if names.plain_name(title) == plain]
            or [at for at, title in enumerate(titles) if title.endswith(f".{asked}")]
            or [at for at in range(len(titles)) if str(at + 1) == asked]
        )

    def _asked(self, asked: str, option: str) -> int:
        if not (matches := self._matches(asked)):
            raise ColumnError(self.table, f"no column is named {asked!r}", option)
        if len(matches) > 1:
            problem = f"several columns are named {asked!r}, so give a position such as 1"
            raise ColumnError(self.table, problem, option)
        return self._take(matches[0])

    def _best_named(self, usual: names.UsualNames) -> list[int]:
        """The unused columns whose names rank best among the usual ones."""
        ranks = {at: rank for at in self.unused if (rank := usual.rank(self.names[at])) is not None}
        best = min(ranks.values(), default=None)
        return [at for at, rank in ranks.items() if rank == best]

    def _usual_id(self) -> int | None:
        matches = self._best_named(names.ID)
        return self._take(matches[0]) if len(matches) == 1 else None

    def _ours(self, name: str, is_valid: Callable[[str], bool] = bool) -> int | None:
        """Only among our export's columns, since a help desk's `source` is email or phone."""
        if name not in self.names or not set(self.names) <= OUR_COLUMNS:
            return None
        at = self.names.index(name)
        cells = filter(None, (row.cell(at) for row in self.sample))
        return self._take(at) if at in self.unused and all(map(is_valid, cells)) else None

    def _time(self) -> int | None:
        named = self._best_named(names.CREATED_AT)
        return self._take(named[0]) if len(named) == 1 else None

    def _texts(self, reserved: list[int]) -> list[int]:
        """The subject line and the body, whichever there are."""
        # A `Subject` with few values is a school subject such as History, not a subject line.
        named = self._best_named(names.SUBJECT)
        subjects = [at for at in named if not self.unused[at].has_few_values]
        subject = subjects[0] if len(subjects) == 1 else None
        free = [column for at, column in self.unused.items() if at not in reserved]
        worded = [column for column in free if column.has_letters]
        if named := self._best_named(names.TEXT):
            body: int | None = self._text_by_name(named, worded if subject is None else [])
        else:
            body = self._text_by_content(worded)
        texts = [self._take(at) for at in dict.fromkeys([subject, body]) if at is not None]
        if not texts:
            raise ColumnError(self.table, "cannot tell which column holds the text", "text_column")
        return texts

    def _text_by_name(self, named: list[int], others: list[ColumnStats]) -> int:
        """If the named column is of no use and one of the `others` might be, the caller decides."""
        profiles = profile_columns(self.table, self.sample, named, named)
        first, *tied = [at for at in named if not profiles[at].text_fault] or named
        name, fault = self.names[first], profiles[first].text_fault
        if tied:
            problem = (
                f"each of {listed([self.names[at] for at in (first, *tied)])} could be the text"
            )
            raise ColumnError(self.table, problem, "text_column")
        has_rival = any(each.position != first and not each.has_few_values for each in others)
        if fault and has_rival and names.plain_name(name) != "text":
            raise ColumnError(self.table, f"the text is unclear: {name!r} {fault}", "text_column")
        return first

    def _text_by_content(self, worded: list[ColumnStats]) -> int | None:
        varied = [column for column in worded if not column.has_few_values] or worded
        varied.sort(key=lambda column: column.mean_length, reverse=True)
        is_clear = varied and all(
            other.mean_length * MIN_LENGTH_RATIO <= varied[0].mean_length for other in varied[1:]
        )
        if is_clear and len(self.names) > 1:
            title = self.table.header.titles[varied[0].position]
            self.table.notes.append(f"Took {title!r} as the text, going by its content.")
        return varied[0].position if is_clear else None


def _is_object(cell: str) -> bool:
    return cell.startswith("{")
