"""A room in which one person after another walks up and turns right, and the scanner once stops."""

from trodden.drivers.simulation.scene import Scene, Walker, box

ROUTE = [(3, -4), (3, 1), (8, 1)]
STARTS = [2, 12, 22, 32, 42, 52]  # s
GAP = (63, 68)  # s with no scans
LENGTH = 72  # s
CORNER = Scene(box(-1, -5, 9, 5), walkers=[Walker.along(ROUTE, start) for start in STARTS])
