"""The names that people usually give to columns."""

import re
from dataclasses import dataclass

CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z][a-z]|ID\b)")
BRACKETED = re.compile(r"[(（\[][^(（\[]*[)）\]]")

# Argilla keeps people's answers under `label.responses`, and a model's under `label.suggestion`.
ANSWERS_SUFFIX = re.compile(r"\.responses?$")
SUGGESTION = re.compile(r"(?:^|\.)suggestions?\.|\.suggestions?$")


def is_suggestion(name: str) -> bool:
    return bool(SUGGESTION.search(name))


def plain_name(name: str) -> str:
    """`ticket id` for `Ticket_ID`, `ticketId` and ` TICKET-ID `."""
    return " ".join(re.findall(r"[^\W_]+", CAMEL_CASE_BOUNDARY.sub(" ", name).casefold()))


def is_own_label_name(name: str, *, plural: bool) -> bool:
    """The name that our docs ask for: `label`, and for a multi-label model `labels` or `tags`.

    To other models `Labels` is less sure, since in Jira and Mint it holds spare tags.
    """
    return plain_name(name) in (("label", "labels", "tags") if plural else ("label",))


@dataclass(frozen=True)
class UsualNames:
    """Whole names in tiers of priority, and then last words, as in `Ticket description`."""

    tiers: tuple[str, ...]
    endings: str = ""

    def rank(self, name: str, by_ending: bool = True) -> int | None:
        """Lower is better. A remark in brackets, as in `Mark (out of 10)`, does not count."""
        if is_suggestion(name):
            return None
        plain = plain_name(ANSWERS_SUFFIX.sub("", BRACKETED.sub("", name)))
        for rank, tier in enumerate(self.tiers):
            if plain in tier.split(", "):
                return rank
        has_ending = by_ending and plain.rpartition(" ")[2] in self.endings.split()
        return len(self.tiers) if has_ending else None


TEXT = UsualNames(
    (
        "text, texts, data text, data undefined",
        "essay, essays, essay text, full text, body, message, messages, content, description, "
        "details, document, sentence, utterance, tweet, review, review text, sms, "
        "texte, texto, testo, tekst, nachricht, beschreibung, mensaje, текст, 文本, 内容, 本文",
        "comment, comments, question, query, answer, response, feedback, post, abstract, input",
    ),
    endings="text body message content description essay narrative",
)
SUBJECT = UsualNames(("subject, title, summary, headline, betreff, objet, asunto",), "subject")
LABEL = UsualNames(
    (
        "label, labels",
        "category, class, classification, intent, topic, sentiment, target, "
        "score, grade, mark, marks, domain1 score, "
        "kategorie, catégorie, categorie, categoría, categoria, etiqueta, метка, 标签, 类别",
        "type, tag, tags, queue, department, team, group, rating, stars, emotion, spam, is spam, "
        "categories, classes, intents, topics, emotions",
    ),
    endings="label category class intent topic sentiment score grade mark type queue rating",
)
MARK = UsualNames(
    ("marks, points, stars, note, nota, punkte, voto, cijfer, оценка, 分数",),
    endings="mark score grade rating",
)
CREATED_AT = UsualNames(("created at",))
# There are no endings here, because `Customer ID` or `Student ID` does not identify a text.
ID = UsualNames(
    (
        "id",
        "uuid, document id, doc id, text id, ticket id, ticket number, case id, case number, "
        "issue key, message id, essay id, review id, tweet id, comment id",
    )
)
