"""Fitting the tuned method's weights, and measuring accuracy."""
