"""What a planner asks: occupancy, and the cost of a path."""
