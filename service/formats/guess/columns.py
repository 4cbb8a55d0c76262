"""Chooses the text, label and id columns: as asked, else by name, else by content."""

from service.errors import InvalidError
from service.formats.guess import names
from service.formats.guess.sample import ColumnStats, take_sample
from service.formats.raw_file import ReadOptions, spell_option
from service.formats.records import ColumnPositions
from service.formats.table import EXPORT_COLUMNS, Table, listed

# An unnamed column is taken as the text if it is this many times as long as any other.
MIN_LENGTH_RATIO = 3


class ColumnError(InvalidError):
    """The caller has to choose among `columns`, and pass the choice as `option`."""

    def __init__(self, table: Table, problem: str, option: str) -> None:
        self.option = option
        self.columns = table.header.titles
        super().__init__(
            f"{table.file.name}: {problem}. Its columns are {listed(self.columns)}.",
            "column_unclear",
            advice=f"Choose with {spell_option(option)}.",
            problem=problem,
        )
        self.fields = {option: [problem]}


class ColumnChooser:
    """Gives each column at most one role, and adds what it had to infer to the table's notes."""

    def __init__(self, table: Table) -> None:
        sample = take_sample(table.data_rows())
        if not sample:
            reason = next((f": {row.skip_reason}" for row in table.rows() if row.skip_reason), "")
            raise table.file.invalid(f"has no rows of data{reason}")
        self.table = table
        self.names = list(table.header.names)
        self.unused = {at: ColumnStats(at, sample) for at in range(len(self.names))}

    def choose(self, options: ReadOptions) -> ColumnPositions:
        texts = [self._asked(name, "text_column") for name in options.text_columns]
        label = self._asked(options.label_column, "label_column") if options.label_column else None
        id_ = self._asked(options.id_column, "id_column") if options.id_column else self._usual_id()
        if label is not None and label in texts:
            raise ColumnError(self.table, "the label column is a text column too", "label_column")
        source = self._source()
        time = self._time() if options.labelled else None
        if options.labelled and label is None:
            label = self._usual(names.LABEL, "label")
        texts = texts or self._texts()
        if options.labelled and label is None:
            label = self._label_by_content()
        return ColumnPositions(texts, label if options.labelled else None, id_, source, time)

    def _take(self, position: int) -> int:
        self.unused.pop(position, None)
        return position

    def _asked(self, asked: str, option: str) -> int:
        titles = self.table.header.titles
        plain = names.plain_name(asked) or asked
        matches = (
            [at for at, title in enumerate(titles) if title == asked]
            or [at for at, title in enumerate(titles) if names.plain_name(title) == plain]
            or [at for at, title in enumerate(titles) if title.endswith(f".{asked}")]
            or [at for at in range(len(titles)) if str(at + 1) == asked]
        )
        if not matches:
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

    def _usual(self, usual: names.UsualNames, role: str) -> int | None:
        matches = self._best_named(usual)
        if len(matches) > 1:
            tied = listed([self.names[at] for at in matches])
            raise ColumnError(self.table, f"each of {tied} could be the {role}", f"{role}_column")
        return self._take(matches[0]) if matches else None

    def _usual_id(self) -> int | None:
        matches = self._best_named(names.ID)
        return self._take(matches[0]) if len(matches) == 1 else None

    def _source(self) -> int | None:
        """Only among our export's columns, since a help desk's `source` is email or phone."""
        is_ours = "source" in self.names and set(self.names) <= set(EXPORT_COLUMNS)
        return self._take(self.names.index("source")) if is_ours else None

    def _time(self) -> int | None:
        named = self._best_named(names.CREATED_AT)
        return self._take(named[0]) if len(named) == 1 else None

    def _texts(self) -> list[int]:
        """The subject line and the body, whichever there are."""
        # A `Subject` with few values is a school subject such as History, not a subject line.
        named = self._best_named(names.SUBJECT)
        subjects = [at for at in named if not self.unused[at].has_few_values]
        subject = subjects[0] if len(subjects) == 1 else None
        body = self._usual(names.TEXT, "text")
        if body is None:
            body = self._text_by_content()
        texts = [self._take(at) for at in dict.fromkeys([subject, body]) if at is not None]
        if not texts:
            raise ColumnError(self.table, "cannot tell which column holds the text", "text_column")
        return texts

    def _text_by_content(self) -> int | None:
        worded = [column for column in self.unused.values() if column.has_letters]
        varied = [column for column in worded if not column.has_few_values] or worded
        varied.sort(key=lambda column: column.mean_length, reverse=True)
        is_clear = varied and all(
            other.mean_length * MIN_LENGTH_RATIO <= varied[0].mean_length for other in varied[1:]
        )
        return self._inferred(varied[0], "text") if is_clear else None

    def _label_by_content(self) -> int:
        left = [
            column
            for column in self.unused.values()
            if column.values and (column.has_few_values or not column.is_numeric)
        ]
        if len(left) != 1 or not left[0].has_few_values:
            problem = "cannot tell which column holds the label" if left else "found no labels"
            raise ColumnError(self.table, problem, "label_column")
        return self._inferred(left[0], "label")

    def _inferred(self, column: ColumnStats, role: str) -> int:
        if len(self.names) > 1:
            title = self.table.header.titles[column.position]
            self.table.notes.append(f"Took {title!r} as the {role}, going by its content.")
        return self._take(column.position)
