"""Trodden without a service. The command line is built on it."""
