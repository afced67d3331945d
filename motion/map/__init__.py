"""The place itself: its walls, and whether two views are of the same one."""
