"""Turning a method's scores into an answer: a label, a mark, or an abstention."""
