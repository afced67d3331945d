"""Poses in the plane. A point is a complex number, x + iy, so that a turn is a product."""

import cmath
import math
from typing import NamedTuple


class SE2(NamedTuple):
    """A pose; equally, the motion that takes the origin to it."""

    position: complex = 0j
    heading: float = 0.0

    @classmethod
    def of(cls, x: float, y: float, heading: float) -> "SE2":
        return cls(complex(x, y), float(heading))

    @property
    def rotation(self) -> complex:
        return cmath.rect(1, self.heading)

    @property
    def xyh(self) -> tuple[float, float, float]:
        return self.position.real, self.position.imag, math.remainder(self.heading, math.tau)

    def apply(self, point: complex) -> complex:
        return self.position + point * self.rotation

    def compose(self, inner: "SE2") -> "SE2":
        position, heading = self
        return SE2(position + inner.position * cmath.rect(1, heading), heading + inner.heading)

    def inverse(self) -> "SE2":
        return SE2(-self.position * self.rotation.conjugate(), -self.heading)

    def to(self, other: "SE2") -> "SE2":
        """The motion from here to `other`, as seen from here."""
        shift = (other.position - self.position) * cmath.rect(1, -self.heading)
        return SE2(shift, math.remainder(other.heading - self.heading, math.tau))

    def scaled(self, factor: float) -> "SE2":
        """So much of this motion, along the same arc."""
        half = self.heading / 2
        stretch = math.sin(factor * half) / math.sin(half) if half else factor
        return SE2(self.position * cmath.rect(stretch, (factor - 1) * half), factor * self.heading)

    def is_near(self, other: "SE2", distance: float, turn: float) -> bool:
        return (
            abs(other.position - self.position) <= distance
            and abs(math.remainder(other.heading - self.heading, math.tau)) <= turn
        )

    def is_within(self, distance: float, turn: float) -> bool:
        return abs(self.position) <= distance and abs(self.heading) <= turn
