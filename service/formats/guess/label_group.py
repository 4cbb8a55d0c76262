"""Finds labels that are spread over several columns: one for each label, or `tag1`, `tag2`."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from more_itertools import consecutive_groups

from service.formats.guess import names
from service.formats.guess.column_error import ColumnError
from service.formats.guess.label_column import SURE_RANK
from service.formats.guess.label_lists import APPLIES, YES_AND_NO, plain_answer
from service.formats.guess.profile import MIN_ROWS_TO_JUDGE, profile_columns
from service.formats.guess.sample import ColumnStats
from service.formats.table import Row, Table, listed

RANGE = ".."
NUMBERED = re.compile(r"\W*[0-9]+$")
# These make a column one of yes and no, but its row is skipped: the label was not judged.
UNJUDGED = {"-1", "?", "na", "nan", "n/a", "#n/a"}
FRACTION = re.compile(r"0\.[0-9]+")
# So a slip in one cell costs its row, and not the whole label.
MIN_YES_OR_NO_SHARE = 0.8


class LabelGroup(NamedTuple):
    positions: Sequence[int]
    are_flags: bool = False  # Whether each is named for a label, and holds yes or no.

    @classmethod
    def of(cls, positions: Sequence[int], sample: Sequence[Row]) -> LabelGroup:
        """For columns that were asked for. Shares such as 0.3 are no labels' names either."""
        values = [plain_answer(x) for at in positions for x in ColumnStats(at, sample).values]
        answers = sum(x in APPLIES or x in UNJUDGED or bool(FRACTION.fullmatch(x)) for x in values)
        return cls(positions, len(positions) > 1 and answers > len(values) / 2)


def spell_columns(titles: Sequence[str], positions: Sequence[int]) -> str:
    """As the option takes them, such as `toxic..insult, spam`."""

    def name(at: int) -> str:
        is_clear = titles.count(titles[at]) == 1 and "," not in titles[at]
        return titles[at] if is_clear or len(positions) == 1 else str(at + 1)

    runs = [list(run) for run in consecutive_groups(positions)]
    return ", ".join(RANGE.join(map(name, sorted({run[0], run[-1]}))) for run in runs)


def find_group(
    table: Table, sample: list[Row], columns: Mapping[int, ColumnStats]
) -> LabelGroup | None:
    """None if there is none, or if a column with a surer name holds the labels."""
    titles = table.header.titles
    ranks = {at: rank for at in columns if (rank := _rank(titles[at])) is not None}
    if len(flags := _flags(table, sample, columns)) > 1:
        # One column of 0 and 1 that is named `label` holds two labels, whatever is beside it.
        if any(names.is_own_label_name(titles[at], plural=True) for at in flags):
            return None
        group, own_rank = LabelGroup(flags, are_flags=True), len(names.LABEL.tiers)
    elif numbered := _numbered(titles, ranks):
        group, own_rank = LabelGroup(numbered), ranks[numbered[0]]
    else:
        return None
    rivals = [
        at
        for at, rank in ranks.items()
        if at not in group.positions and rank <= own_rank and columns[at].values
    ]
    if any(ranks[at] <= SURE_RANK and ranks[at] < own_rank for at in rivals):
        return None
    if rivals:
        choices = [*(titles[at] for at in rivals), spell_columns(titles, group.positions)]
        raise ColumnError(table, f"each of {listed(choices)} could be the labels", "label_column")
    return group


def _rank(title: str) -> int | None:
    return names.LABEL.rank(_stem(title))


def _stem(title: str) -> str:
    return NUMBERED.sub("", names.plain_name(title))


def _numbered(titles: Sequence[str], ranks: Mapping[int, int]) -> list[int]:
    """Jira repeats the name instead of numbering it. `score1` and `score2` are two people's."""
    by_stem = defaultdict(list)
    for at in sorted(ranks, key=ranks.__getitem__):
        if names.MARK.rank(stem := _stem(titles[at])) is None:
            by_stem[stem].append(at)
    return next((positions for positions in by_stem.values() if len(positions) > 1), [])


def _flags(table: Table, sample: list[Row], columns: Mapping[int, ColumnStats]) -> list[int]:
    """The most columns that say yes and no in the same way."""
    values = {
        at: list(map(plain_answer, columns[at].values)) for at in columns if table.header.names[at]
    }
    found = max((_flags_spelt(yes, no, values, len(sample)) for yes, no in YES_AND_NO), key=len)
    if found and (empty := [at for at in values if not values[at]]):
        # A rare label may get its first tick after the sample.
        profiles = profile_columns(table, sample, empty, empty).items()
        late = (
            at
            for at, each in profiles
            if each.values and all(plain_answer(x) in APPLIES for x in each.values)
        )
        return sorted(chain(found, late))
    return found


def _flags_spelt(
    yes: set[str], no: set[str], values: Mapping[int, list[str]], rows: int
) -> list[int]:
    def is_flag(cells: list[str], slips: int) -> bool:
        judged = [cell for cell in cells if cell not in UNJUDGED]
        yeses, noes = (sum(cell in words for cell in judged) for words in (yes, no))
        is_constant = yeses == rows >= MIN_ROWS_TO_JUDGE  # As a `version` of 1 is.
        answers = yeses + noes + (slips if yeses + noes > slips else 0)
        return not is_constant and answers > MIN_YES_OR_NO_SHARE * len(judged)

    sure = [at for at, cells in values.items() if is_flag(cells, 0)]
    # In a short column even one slip is a large share, so it is forgiven beside sure columns.
    return [at for at, cells in values.items() if is_flag(cells, 1)] if len(sure) > 1 else sure
