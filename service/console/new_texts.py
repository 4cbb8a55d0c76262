"""Texts on their way into the review queue: taking them from a file, and saying how they fared."""

from collections.abc import Iterator

from service.console.pages import PageRequest
from service.formats import InputFile
from service.results import counted
from service.usecases.core.mail_ids import MailId
from service.usecases.feedback import adding

_NOTICE_BY_COUNT = {
    "learned": "Left out {} already learned.",
    "waiting": "Left out {} already waiting.",
    "repeated": "Left out {} given twice.",
    "wordless": "Left out {} with no words.",
    "new_ids": "Gave a new id to {} whose own was taken.",
    "dropped": "The queue was full, so it lost its oldest {}.",
}
_PREVIEW_BY_COUNT = {
    "learned": "{} already learned will be left out.",
    "waiting": "{} already waiting will be left out.",
    "repeated": "{} given twice will be left out.",
    "wordless": "{} with no words will be left out.",
    "new_ids": "{} will get a new id, since another text has the one in the file.",
}


def of_file(page: PageRequest, file: InputFile) -> Iterator[adding.Text]:
    for record in file.records():
        item_id = record.id
        if record.is_raw_mail and not item_id:
            item_id = MailId.of(record.content, page.service.config).preferred
        yield adding.Text(record.content, record.source or file.name, item_id)


def forecast(counts: adding.Counts) -> list[str]:
    return _sentences(counts, _PREVIEW_BY_COUNT)


def summary(counts: adding.Counts, skipped_rows: int = 0) -> str:
    sentences = [f"Added {counted(counts.queued, 'text')}.", *_sentences(counts, _NOTICE_BY_COUNT)]
    if skipped_rows:
        sentences.append(f"{counted(skipped_rows, 'row')} could not be used.")
    return " ".join(sentences)


def _sentences(counts: adding.Counts, by_count: dict[str, str]) -> list[str]:
    return [
        sentence.format(counted(number, "text"))
        for name, sentence in by_count.items()
        if (number := getattr(counts, name))
    ]
