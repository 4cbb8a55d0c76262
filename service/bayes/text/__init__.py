"""From what a user sent to the terms that are counted."""
