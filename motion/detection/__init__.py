"""Segments, and the classifier that tells people from things."""
