"""The refusal that asks which column to use."""

from service.errors import InvalidError
from service.formats.raw_file import spell_option
from service.formats.table import Table, listed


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
