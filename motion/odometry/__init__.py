"""Scan matching, and whether the poses agree with it."""
