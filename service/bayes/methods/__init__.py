"""The scoring methods: from counts and terms to probabilities."""
