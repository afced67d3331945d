"""Rigid transforms in three dimensions, in plain floats: arrays this small are slower."""

import math
from typing import NamedTuple

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]  # x, y, z, w


class Transform(NamedTuple):
    """Where a child frame lies in its parent."""

    shift: Vector = (0.0, 0.0, 0.0)
    turn: Quaternion = (0.0, 0.0, 0.0, 1.0)

    @staticmethod
    def checked(shift: Vector, turn: Quaternion) -> "Transform | None":
        """From numbers as ROS gives them, or None if they are no transform."""
        norm = math.hypot(*turn)
        if not (norm > 0 and math.isfinite(norm + sum(shift))):
            return None
        return Transform(shift, (turn[0] / norm, turn[1] / norm, turn[2] / norm, turn[3] / norm))

    @staticmethod
    def level(x: float, y: float, heading: float) -> "Transform":
        return Transform((x, y, 0.0), (0.0, 0.0, math.sin(heading / 2), math.cos(heading / 2)))

    @property
    def on_floor(self) -> tuple[float, float, float]:
        """x, y and heading, as seen from above. If its x is vertical, its y gives the heading."""
        forward = self.rotate((1, 0, 0))
        if abs(forward[2]) > 0.99:
            x, y, z = self.rotate((0, 1, 0))
            forward = y, -x, z
        return self.shift[0], self.shift[1], math.atan2(forward[1], forward[0])

    @property
    def upright(self) -> float:
        """The cosine of the tilt: -1 if it is upside down."""
        return self.rotate((0, 0, 1))[2]

    def rotate(self, vector: Vector) -> Vector:
        """v + w t + q × t, where t = 2 q × v: half the work of two products."""
        (qx, qy, qz, w), (x, y, z) = self.turn, vector
        tx, ty, tz = 2 * (qy * z - qz * y), 2 * (qz * x - qx * z), 2 * (qx * y - qy * x)
        return (
            x + w * tx + qy * tz - qz * ty,
            y + w * ty + qz * tx - qx * tz,
            z + w * tz + qx * ty - qy * tx,
        )

    def then(self, child: "Transform") -> "Transform":
        (x, y, z), (dx, dy, dz) = self.shift, self.rotate(child.shift)
        return Transform((x + dx, y + dy, z + dz), _product(self.turn, child.turn))

    def inverse(self) -> "Transform":
        x, y, z = self.shift
        return Transform(turn=_conjugate(self.turn)).then(Transform((-x, -y, -z)))

    def towards(self, other: "Transform", share: float) -> "Transform":
        """Go `share` of the way to `other` at a steady rate, turning the short way round."""
        *axis, cosine = _product(_conjugate(self.turn), other.turn)
        sine = math.hypot(*axis)
        half_angle = share * math.atan2(sine, abs(cosine))
        scale = math.copysign(1, cosine) * math.sin(half_angle) / sine if sine else 0.0
        part = scale * axis[0], scale * axis[1], scale * axis[2], math.cos(half_angle)
        x, y, z = (a + share * (b - a) for a, b in zip(self.shift, other.shift, strict=True))
        return Transform((x, y, z), _product(self.turn, part))


UPSIDE_DOWN = Transform(turn=(1.0, 0.0, 0.0, 0.0))


def _conjugate(q: Quaternion) -> Quaternion:
    return -q[0], -q[1], -q[2], q[3]


def _product(p: Quaternion, q: Quaternion) -> Quaternion:
    (px, py, pz, pw), (qx, qy, qz, qw) = p, q
    return (
        pw * qx + px * qw + py * qz - pz * qy,
        pw * qy - px * qz + py * qw + pz * qx,
        pw * qz + px * qy - py * qx + pz * qw,
        pw * qw - px * qx - py * qy - pz * qz,
    )
