"""Runs handlers, watches them, and restarts those that fail."""
