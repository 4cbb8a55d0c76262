"""Chooses the label column, by its name and its content together."""

from collections.abc import Mapping, Sequence

from service.formats.guess import names
from service.formats.guess.column_error import ColumnError
from service.formats.guess.profile import Fault, Profile
from service.formats.guess.sample import DATE
from service.formats.table import Table, listed

# Names of this rank or better, such as `Category`, say what a column is. `Issue Type` only hints.
SURE_RANK = 1
# A column with a weaker name is as plausible if it has this many times as many filled cells.
MIN_FULLER_RATIO = 1.5
# Up to this many rows, a file with a column named `label` may hold one example of each label.
MAX_SINGLE_EXAMPLES = 100
MAX_FAULTS_CITED = 3


class LabelChooser:
    """Chooses among the columns that have no role yet, and notes what it had to infer."""

    def __init__(self, table: Table, columns: Mapping[int, Profile]) -> None:
        self._table, self._columns, self._titles = table, columns, table.header.titles
        ranks = ((at, names.LABEL.rank(column.name)) for at, column in columns.items())
        self._ranks = {at: rank for at, rank in ranks if rank is not None}
        self._fit = [at for at in self._ranks if not columns[at].label_fault]

    def choose(self) -> int:
        if self._fit:
            return self._best_fit()
        if not self._ranks:
            return self._by_content()
        best = self._best_of(list(self._ranks))
        if len(best) == 1 and self._is_meant_despite_its_fault(best[0]):
            return best[0]
        raise self._doubtful(best, self._plausible_by_content())

    def _best_fit(self) -> int:
        chosen, *tied = self._best_of(self._fit)
        if rivals := tied or self._much_fuller_than(chosen):
            raise self._unclear(f"each of {self._listed([chosen, *rivals])} could be the label")
        rank = self._ranks[chosen]
        passed = [at for at, other in self._ranks.items() if other <= rank and at != chosen]
        surer = [at for at in passed if self._ranks[at] < rank]
        # A `label` that is `spam` in every row may be meant, whatever stands beside it.
        if any(rank > SURE_RANK or self._columns[at].label_fault is Fault.CONSTANT for at in surer):
            raise self._doubtful(surer, self._fit)
        if passed:
            self._note(chosen, f"since {self._faults(passed)}")
        return chosen

    def _much_fuller_than(self, at: int) -> list[int]:
        enough = MIN_FULLER_RATIO * self._columns[at].filled
        fuller = [other for other in self._fit if self._columns[other].filled >= enough]
        return [] if self._is_named_label(at) else fuller

    def _is_meant_despite_its_fault(self, at: int) -> bool:
        """People do upload a file of only spam, or one that they have only begun to label."""
        column, is_alone = self._columns[at], not self._plausible_by_content()
        if column.label_fault is Fault.CONSTANT:
            return self._is_named_label(at) or (is_alone and self._ranks[at] <= SURE_RANK)
        is_possible = column.label_fault is Fault.EMPTY or column.filled <= MAX_SINGLE_EXAMPLES
        return is_possible and is_alone and self._is_named_label(at)

    def _by_content(self) -> int:
        left = self._plausible_by_content()
        if not left and self._table.header.row is None:  # It may be a file of one label.
            left = [at for at, each in self._columns.items() if each.label_fault is Fault.CONSTANT]
        if len(left) == 1 and self._columns[left[0]].has_few_values:
            self._note(left[0], "going by its content")
            return left[0]
        if left:
            raise self._unclear(f"cannot tell which column holds the label{self._others(left)}")
        faults = self._faults([at for at, each in self._columns.items() if each.label_fault])
        raise self._unclear(f"found no labels: {faults}" if faults else "found no labels")

    def _plausible_by_content(self) -> list[int]:
        return [
            at
            for at, column in self._columns.items()
            if not column.label_fault
            and (column.has_few_values or not column.is_numeric)
            and not all(map(DATE.match, column.values))
            and not names.is_suggestion(column.name)
        ]

    def _is_named_label(self, at: int) -> bool:
        return names.is_own_label_name(self._columns[at].name, plural=self._columns[at].holds_lists)

    def _best_of(self, named: Sequence[int]) -> list[int]:
        best = min(self._ranks[at] for at in named)
        return [at for at in named if self._ranks[at] == best]

    def _faults(self, positions: Sequence[int]) -> str:
        cited = positions[:MAX_FAULTS_CITED]
        return " and ".join(f"{self._titles[at]!r} {self._columns[at].label_fault}" for at in cited)

    def _others(self, positions: Sequence[int]) -> str:
        return f"; it could be {self._listed(positions)}" if positions else ""

    def _listed(self, positions: Sequence[int]) -> str:
        return listed([self._titles[at] for at in positions])

    def _note(self, at: int, why: str) -> None:
        self._table.notes.append(f"Took {self._titles[at]!r} as the label, {why}.")

    def _doubtful(self, faulty: Sequence[int], others: Sequence[int]) -> ColumnError:
        return self._unclear(f"the label is unclear: {self._faults(faulty)}{self._others(others)}")

    def _unclear(self, problem: str) -> ColumnError:
        return ColumnError(self._table, problem, "label_column")
