"""Learning, classifying and evaluating whole files."""
