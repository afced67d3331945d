"""The viewer. Needs the extra `view`."""
