"""What a scan telegram holds, and how long the scanner takes to measure and send it."""

import math
import struct
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from trodden.drivers.lms2xx.telegrams import CRC_BYTES, HEADER_BYTES, REPLY, Command, Telegram
from trodden.motion.records import Floats

MIRROR_TURN = 0.01332  # s
BITS_PER_BYTE = 10  # 8N1
MAX_BYTES_PER_TURN = 508

UNITS = ("cm", "mm")  # by their code
METRES = {"cm": 0.01, "mm": 0.001}
RANGE_BITS = {0: 13, 1: 13, 2: 13, 3: 14, 4: 14, 5: 15, 6: 15, 15: 15}  # by measuring mode

# The highest ranges are codes. These are how far each lies below the very highest.
NO_ECHO, TOO_WEAK, BEYOND_MAXIMUM = 0, 4, 8

# The count word.
BEAM_COUNT, PARTIAL, UNIT_SHIFT = 0x03FF, 0x2000, 14
COUNT_BYTES, INDEX_BYTES = 2, 2


@dataclass(frozen=True)
class Variant:
    """A layout of beams, centred on straight ahead and running counter-clockwise."""

    field_degrees: int
    step_degrees: float
    turns: int  # of the mirror, merged into one scan

    @cached_property
    def beams(self) -> int:
        return round(self.field_degrees / self.step_degrees) + 1

    @cached_property
    def angle_min(self) -> float:
        return math.radians(-self.field_degrees / 2)

    @cached_property
    def angle_step(self) -> float:
        return math.radians(self.step_degrees)

    @cached_property
    def beam_period(self) -> float:
        """Seconds between beams, or 0 where neighbours come from different turns of the mirror."""
        return MIRROR_TURN * self.step_degrees / 360 if self.turns == 1 else 0.0

    @cached_property
    def words(self) -> bytes:
        return struct.pack("<HH", self.field_degrees, round(self.step_degrees * 100))

    @cached_property
    def delay(self) -> float:
        """Seconds from mid-sweep to the first byte.

        The mirror measures in the first half of each turn, and output starts with the next turn.
        """
        return (self.turns / 2 + 1 / 4) * MIRROR_TURN

    def period(self, baud: int) -> float:
        """Seconds between scans: the time on the wire, rounded up to whole sweeps."""
        size = HEADER_BYTES + 1 + COUNT_BYTES + 2 * self.beams + 1 + CRC_BYTES
        sweep = self.turns * MIRROR_TURN
        return math.ceil(wire_time(size, baud) / sweep) * sweep


VARIANTS = {
    (field, step): Variant(field, step, turns=round(1 / step))
    for field, step in [(180, 1.0), (180, 0.5), (100, 1.0), (100, 0.5), (100, 0.25)]
}
S14_VARIANT = Variant(90, 0.5, turns=1)


@cache
def wire_time(size: int, baud: int) -> float:
    """Seconds from the start of a frame to the end of its first `size` bytes."""
    byte = BITS_PER_BYTE / baud
    turns, rest = divmod(size - 1, MAX_BYTES_PER_TURN)
    return max(size * byte, turns * MIRROR_TURN + (rest + 1) * byte)


class ScanData(Struct, frozen=True):
    """The content of a scan telegram."""

    words: NDArray[np.uint16]  # a range in the low bits, flags above
    unit: str
    status: int
    indices: bytes = b""  # if the scanner sends them: counts of mirror turns and of telegrams

    @classmethod
    def read(cls, telegram: Telegram) -> "ScanData | None":
        """None for anything but a whole scan in a known unit."""
        data = telegram.data
        count = int.from_bytes(data[:COUNT_BYTES], "little")
        beams, unit = count & BEAM_COUNT, count >> UNIT_SHIFT
        end = COUNT_BYTES + 2 * beams
        if (
            telegram.code != Command.SCAN + REPLY
            or len(data) - end - 1 not in (0, INDEX_BYTES)
            or count & PARTIAL
            or has_unknown_unit(telegram)
        ):
            return None
        return cls(
            np.frombuffer(data, "<u2", beams, COUNT_BYTES), UNITS[unit], data[-1], data[end:-1]
        )

    def telegram(self) -> Telegram:
        count = struct.pack("<H", len(self.words) | UNITS.index(self.unit) << UNIT_SHIFT)
        data = count + self.words.astype("<u2").tobytes() + self.indices + bytes([self.status])
        return Telegram(Command.SCAN + REPLY, data)

    def metres(self, range_bits: int) -> NDArray[np.float32]:
        """+inf where nothing is in range, NaN for every other code."""
        return _metres_by_value(self.unit, range_bits).take(self.words, mode="wrap")  # drops flags


def has_unknown_unit(telegram: Telegram) -> bool:
    """True of a scan in code 2, which SICK reserves and some take for steps of 10 cm."""
    count = int.from_bytes(telegram.data[:COUNT_BYTES], "little")
    return telegram.code == Command.SCAN + REPLY and count >> UNIT_SHIFT >= len(UNITS)


@cache
def _metres_by_value(unit: str, range_bits: int) -> NDArray[np.float32]:
    ranges = (np.arange(1 << range_bits) * METRES[unit]).astype(np.float32)
    ranges[-1 - BEYOND_MAXIMUM :] = np.nan
    ranges[[-1 - NO_ECHO, -1 - BEYOND_MAXIMUM]] = np.inf
    return ranges


def to_words(metres: Floats, unit: str, range_bits: int) -> NDArray[np.uint16]:
    """The inverse of `ScanData.metres`."""
    highest = (1 << range_bits) - 1
    values = np.clip(np.rint(metres / METRES[unit]), 0, highest - BEYOND_MAXIMUM)
    values[np.isinf(metres)] = highest - NO_ECHO
    values[np.isnan(metres)] = highest - TOO_WEAK
    return values.astype(np.uint16)


def reach(unit: str, range_bits: int) -> float:
    """The greatest distance that a scan can carry, in metres."""
    return round(((1 << range_bits) - 2 - BEYOND_MAXIMUM) * METRES[unit], 3)
