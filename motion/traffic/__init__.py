"""How many people pass each cell, and the walls around them."""
