"""Tuning and judging a multi-label model, where each pair of a text and a label is a case."""
