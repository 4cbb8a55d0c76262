"""From what a user sent to the terms that are counted."""

from service.bayes.text.content import Content, in_batches, terms_of
from service.bayes.text.spellings import Spellings
from service.bayes.text.terms import SpelledTerms, Terms, is_word

__all__ = ["Content", "SpelledTerms", "Spellings", "Terms", "in_batches", "is_word", "terms_of"]
