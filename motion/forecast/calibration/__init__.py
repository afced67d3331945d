"""Learns from the truth how far to trust a forecast, and how wide to draw it."""
