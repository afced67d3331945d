"""Simulated point clouds, and the fitting of the network that finds people in them."""
