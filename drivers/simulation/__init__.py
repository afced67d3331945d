"""Simulated scenes, and an emulated LMS 2xx that looks at them."""
