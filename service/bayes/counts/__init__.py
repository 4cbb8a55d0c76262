"""A model's counts in memory."""
