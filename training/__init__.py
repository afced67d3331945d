"""Trains the classifier that ships in motion/detection. Run it with `make weights`."""
