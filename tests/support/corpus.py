"""Made-up documents."""

import random
import string

MESSAGES = [
    ("win money now", "spam"),
    ("free money offer", "spam"),
    ("win a free prize", "spam"),
    ("meeting at noon", "ham"),
    ("project meeting tomorrow", "ham"),
    ("lunch at noon tomorrow", "ham"),
]


def _words(seed, count):
    letters = random.Random(seed)
    return ["".join(letters.choices(string.ascii_lowercase, k=6)) for _ in range(count)]


def topics(count, labels=("cards", "loans", "travel"), seed=0, clarity=0.3):
    """(text, label) pairs. `clarity` is the share of words that are the label's own."""
    chance, common = random.Random(seed), _words("common", 200)
    own = {label: _words(label, 40) for label in labels}
    pairs = []
    for index in range(count):
        label = labels[index % len(labels)]
        words = [
            chance.choice(own[label] if chance.random() < clarity else common)
            for _ in range(chance.randint(4, 12))
        ]
        pairs.append((" ".join(words), label))
    return pairs


def essays(count, seed=0):
    """(text, mark) pairs, where better essays are longer and use finer words."""
    chance, plain, fine = random.Random(seed), _words("plain", 80), _words("fine", 80)
    pairs = []
    for index in range(count):
        mark = 1 + index % 4
        length = int(chance.gauss(25 * mark, 8)) + 15
        words = [
            chance.choice(fine if chance.random() < mark / 8 else plain) for _ in range(length)
        ]
        pairs.append((" ".join(words), mark))
    return pairs


TOPICS = {
    "billing": ["invoice", "refund", "charged", "payment", "receipt", "price"],
    "bug": ["crash", "error", "freezes", "broken", "blank", "glitch"],
    "delivery": ["parcel", "courier", "tracking", "shipped", "package", "late"],
    "urgent": ["immediately", "emergency", "today", "asap", "hurry", "deadline"],
}
_FILLERS = ["hello", "please", "thanks", "the", "my", "is", "about", "we", "have", "again", "team"]


def tickets(count, seed=0):
    """Pairs of a text and its labels, of which it may have none or several."""
    generator, made = random.Random(seed), []
    for _ in range(count):
        labels = [label for label in TOPICS if generator.random() < 0.3]
        words = [word for label in labels for word in generator.sample(TOPICS[label], 2)]
        words += generator.choices(_FILLERS, k=5)
        generator.shuffle(words)
        made.append((" ".join(words), labels))
    return made
