"""Multi-label models: a yes-or-no decision for each label, scored as its log odds."""
