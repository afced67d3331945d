"""Beams to points, the robot's own body, and what was seen empty."""
