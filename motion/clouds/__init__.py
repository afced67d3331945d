"""Point clouds: the floor, a virtual scan, and the people by their shape."""
