"""What an undo, a deletion or a scoring did, in the words of the notice that follows it."""

from service.console.wording import ABSTENTIONS
from service.results import counted
from service.usecases.files.file_answers import ClassifiedFile


def summary(deleted: int, restored: int, kept: int) -> str:
    sentences = [
        (deleted, "Deleted {}."),
        (restored, "Put {} back to an earlier label or text."),
        (kept, "Kept {} that had been changed since."),
    ]
    said = [sentence.format(counted(count, "document")) for count, sentence in sentences if count]
    return " ".join(said) or "No document was changed."


def of_scoring(scored: ClassifiedFile) -> str:
    rest = f", and {scored.abstained:,} got none" if scored.abstained else ""
    said = [f"{counted(scored.classified, 'text')} got an answer{rest}."]
    said += [f"{ABSTENTIONS[why]}: {count:,}." for why, count in scored.abstained_by_reason.items()]
    if skipped := scored.file.skipped_rows:
        said.append(f"{counted(skipped, 'row')} could not be used.")
    return " ".join(said)
