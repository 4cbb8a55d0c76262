"""Tuning a model, and reporting how good it is."""
