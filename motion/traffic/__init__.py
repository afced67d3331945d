"""How many people pass each cell, for each hour that it is watched."""
