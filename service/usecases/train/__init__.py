"""Changing what a model knows: its documents, labels and settings."""
