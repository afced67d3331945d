"""A 10 × 8 m room, some ways for a robot and for people to move in it, and a scanner's view.

Places are complex numbers. Robots map a time to x, y, heading; people map it to places and
velocities. Times may be arrays, one for each beam.
"""

import numpy as np

DURATION = 40.0  # s
STRIDE = 1.3  # m per full gait cycle
MIRROR_X = -5.0


def still(t):
    return 0.0 * t, 0.0 * t, 0.0 * t


def circle(t):
    return 1.5 * np.sin(0.25 * t), -1.5 * np.cos(0.25 * t), 0.25 * t


def spin(t):
    """Turns on the spot at 1.5 rad/s, for two seconds in every four."""
    return 0.0 * t, 0.0 * t, 1.5 * (2 * (t // 4) + np.clip(t % 4 - 2, 0, 2))


_T = np.arange(-1, DURATION + 2, 0.005)
_TURN = 0.8 * np.clip(2 * np.sin(0.7 * _T), 0, 1)
_HEADING = np.cumsum(_TURN) * 0.005
_PLACE = np.cumsum(0.3 * (1 - _TURN / 1.2) * np.exp(1j * _HEADING)) * 0.005


def patrol(t):
    """Straights, and turns at 0.8 rad/s."""
    place = np.interp(t, _T, _PLACE - _PLACE.mean())
    return place.real, place.imag, np.interp(t, _T, _HEADING)


def to_and_fro(t, start: complex, end: complex, speed: float, phase: float = 0.0):
    """Slows down to turn at each end."""
    rate = np.pi * speed / abs(end - start)
    angle = rate * t + phase
    return start + (end - start) * (1 - np.cos(angle)) / 2, (end - start) * rate * np.sin(angle) / 2


def _people(*each):
    return tuple(np.array(part) for part in zip(*each, strict=True))


def two_walkers(t):
    north = to_and_fro(t, -3.2 + 2.2j, 3.2 + 2.2j, 0.8, 0.7)
    return _people(north, to_and_fro(t, -3 - 2.2j, 3.2 - 2j, 0.95, 2.0))


def abreast(t):
    return _people(
        *(
            to_and_fro(t, -2 + 0.8j + d, 2.4 + 0.8j + d, 0.7, 0.7)
            for d in (0, 0.9 + 0.8j, -0.9 + 1.5j)
        )
    )


def stander(t):
    sway = 0.02 * np.sin(1.3 * t) + 0.015j * np.sin(0.8 * t)
    return _people(to_and_fro(t, -3.2 + 2.2j, 3.2 + 2.2j, 0.8, 0.7), (0.5 - 2.2j + sway, 0j * t))


def leader(t):
    x, y, heading = circle(t + 2.8)
    return _people((x + 1j * y, 0.375 * np.exp(1j * heading)))


def _box(low: complex, high: complex) -> list[tuple[complex, complex]]:
    corners = [low, complex(high.real, low.imag), high, complex(low.real, high.imag)]
    return list(zip(corners, corners[1:] + corners[:1], strict=True))


class Room:
    def __init__(self, seed: int) -> None:
        self.rng = rng = np.random.default_rng(seed)
        north, south = rng.uniform(-3, 1, 2)
        boxes = _box(-5 - 4j, 5 + 4j) + _box(4 + 2.9j, 5 + 4j) + _box(-5 - 4j, -3.9 - 3.2j)
        boxes += _box(north + 3.6j, north + 1.5 + 4j) + _box(south - 4j, south + 1.2 - 3.6j)
        self._walls = np.array(boxes)
        table = rng.uniform(-3, 2) + np.array([0, 1.1, 0.35j, 1.1 + 0.35j])
        self._posts = [(place - 3.45j, 0.025) for place in table]
        self._posts += [
            (-4.2 + 2.9j, 0.15),
            (4.2 - 2.9j, 0.15),
            (4.4 + rng.uniform(-1, 1) * 1j, 0.2),
        ]

    def scan(self, times, angles, robot, mount, case):
        """Ranges, the scanner's pose at the first beam, and which people three beams hit."""
        x, y, heading = robot(times)
        origin = x + 1j * y + complex(*mount[:2]) * np.exp(1j * heading)
        rays = np.exp(1j * (heading + mount[2] + angles))
        parts = self._parts(*case.people(times), "bodies" in case.traits)
        ranges, owners = self._cast(origin, rays, parts)
        if "mirror" in case.traits:
            spot = origin + ranges * rays
            bounced = (abs(spot.real - MIRROR_X) < 1e-3) & (abs(spot.imag) < 2.5)
            ranges = ranges + np.where(bounced, self._cast(spot, -rays.conj(), parts)[0], 0)
        if "veil" in case.traits:
            edges = np.flatnonzero(abs(np.diff(ranges)) > 0.3)
            mixed = ranges[edges] + self.rng.random(len(edges)) * np.diff(ranges)[edges]
            ranges[edges + (ranges[edges + 1] > ranges[edges])] = mixed
        hit = np.bincount(owners[owners >= 0], minlength=len(parts) // 2) >= 3
        pose = origin[0].real, origin[0].imag, heading[0] + mount[2]
        return ranges + self.rng.normal(0, 0.01, len(ranges)), pose, hit

    @staticmethod
    def _parts(places, velocities, bodies: bool) -> list[tuple]:
        parts = []
        for place, velocity in zip(places, velocities, strict=True):
            facing = np.exp(1j * np.angle(velocity))
            swing = (
                0.25
                * np.minimum(abs(velocity), 1)
                * np.sin(2 * np.pi * (place.real + place.imag) / STRIDE)
            )
            reach = (swing * (not bodies) + 0.11j) * facing
            parts += [(place + side * reach, 0.13 if bodies else 0.06) for side in (1, -1)]
        return parts

    def _cast(self, origin, rays, parts):
        start, along = self._walls[:, :1] - origin, np.diff(self._walls)
        with np.errstate(all="ignore"):
            cross = (rays.conj() * along).imag
            far, share = (start.conj() * along).imag / cross, (start.conj() * rays).imag / cross
            layers = [np.where((far > 1e-6) & (share >= 0) & (share <= 1), far, np.inf).min(0)]
            for centre, radius in [*self._posts, *parts]:
                local = (centre - origin) * rays.conj()
                near = local.real - np.sqrt(radius**2 - local.imag**2)
                layers.append(np.where(near > 0, near, np.inf))
        return np.min(layers, 0), (np.argmin(layers, 0) - 1 - len(self._posts)) // 2
