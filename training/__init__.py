"""Fits the weights that ship in motion/detection. Run it with `make weights`."""
