"""What an undo or a deletion did, in the words of the notice that follows it."""

from service.results import counted


def summary(deleted: int, restored: int, kept: int) -> str:
    sentences = [
        (deleted, "Deleted {}."),
        (restored, "Put {} back to an earlier label or text."),
        (kept, "Kept {} that had been changed since."),
    ]
    said = [sentence.format(counted(count, "document")) for count, sentence in sentences if count]
    return " ".join(said) or "No document was changed."
