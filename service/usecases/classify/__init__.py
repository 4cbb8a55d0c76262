"""Answering for texts."""
