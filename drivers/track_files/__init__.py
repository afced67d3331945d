"""Reads tables of people's positions. docs/track-files.md gives their rules."""
