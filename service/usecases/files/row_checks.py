"""Which rows of a file a model can learn. A few bad ones are skipped, and many refuse the file."""

from collections.abc import Sequence

from service.errors import BayesdError, InvalidError
from service.formats import InputFile, SkippedRow, spell_option
from service.results import Target
from service.usecases.core import ModelView, inputs
from service.usecases.train.drafts import Draft, check


def skipped_for(row: int, field: str, error: BayesdError) -> SkippedRow:
    reason = error.reason[0].lower() + error.reason[1:].removesuffix(".")
    return SkippedRow(row, f"the {field} cannot be used: {reason}")


class RowChecker:
    def __init__(self, file: InputFile, view: ModelView) -> None:
        self._file, self._view = file, view
        self._bad_rows = 0
        self._rows_of_mails: dict[str, int] = {}
        self._first_fault: tuple[str, BayesdError] | None = None

    def label_of(self, draft: Draft, row: int) -> Target | SkippedRow:
        """The label or labels that the row will get, or why it is skipped."""
        config, prefix = self._view.config, draft.field_prefix
        if (
            draft.mail_id
            and (first := self._rows_of_mails.setdefault(draft.mail_id.by_hash, row)) != row
        ):
            return SkippedRow(row, f"it is the same mail as row {first}")
        try:
            check(draft, config)
            inputs.check_content(draft.content, config, f"{prefix}text")
            if draft.content.has_words:
                return self._view.targets.as_learned(draft.label, f"{prefix}label")
        except BayesdError as error:
            field = error.location[0].removeprefix(prefix).replace("labels", "label")
            if error.code == "too_many_labels":  # Skipping would keep whichever labels came first.
                raise self._refusal(field, error, "it has too many different values") from None
            self._count(field, error)
            return skipped_for(row, field, error)
        self._count("text", InvalidError.of(f"{prefix}text", inputs.NO_WORDS, "file_invalid"))
        return SkippedRow(row, "the text has no words")

    def require_mostly_usable(self, usable_rows: int) -> None:
        if self._first_fault and self._bad_rows > usable_rows:
            counts = f"{self._bad_rows:,} of {self._file.report.rows:,} rows"
            raise self._refusal(*self._first_fault, f"{counts} cannot be learned")

    def _count(self, field: str, error: BayesdError) -> None:
        self._bad_rows += 1
        self._first_fault = self._first_fault or (field, error)

    def _refusal(self, field: str, error: BayesdError, outcome: str) -> BayesdError:
        """The row's own error, so that it keeps its code, with the column and the next step."""
        report = self._file.report
        taken: dict[str, Sequence[str | None]] = {
            "text": report.text_columns,
            "label": [report.label_column or "the one that was given"],
            "id": [report.id_column],
        }
        columns = " and ".join(map(repr, taken.get(field, [field])))
        other = f", or choose another column with {spell_option(f'{field}_column')}"
        return error.within(self._file.name).with_columns_taken(
            f"Took {columns} as the {field}, and {outcome}.",
            f"Correct the rows{other if field in taken else ''}.",
        )
