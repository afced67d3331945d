"""The LMS 2xx's telegrams: their codes, their frames, and a parser that does no I/O."""

import re
import struct
from enum import IntEnum

import numpy as np
from msgspec import Struct

STX, ACK, NAK = b"\x02", b"\x06", b"\x15"
REPLY = 0x80  # added to the address and to the command
HEADER_BYTES, CRC_BYTES = 4, 2
MAX_PAYLOAD = 808  # 401 beams, with indices
POLYNOMIAL = 0x18005
PASSWORD = b"SICK_LMS"

FROM_HOST = re.compile(rb"\x02(?=\x00(..))", re.DOTALL)
FROM_SCANNER = re.compile(rb"\x02(?=[\x80-\x84](..))", re.DOTALL)


class Command(IntEnum):
    RESET = 0x10
    MODE = 0x20
    SCAN = 0x30
    STATUS = 0x31
    ERRORS = 0x32
    TYPE = 0x3A
    VARIANT = 0x3B
    READ_SETTINGS = 0x74
    WRITE_SETTINGS = 0x77


class Notice(IntEnum):
    """Codes from the scanner that are not a command plus REPLY."""

    POWERED_ON = 0x90
    RESETTING = 0x91
    REJECTED = 0x92


class Mode(IntEnum):
    INSTALLATION = 0x00
    STREAMING = 0x24
    SILENT = 0x25


BAUD_MODES = {9600: 0x42, 38400: 0x40, 19200: 0x41, 500000: 0x48}  # the likeliest first
MODE_ACCEPTED, MODE_REFUSED = b"\x00", b"\x01"
ACCEPTED, REFUSED = b"\x01", b"\x00"  # for a variant or settings: the other way round

# Offsets in the block of stored settings.
AVAILABILITY_AT, MEASURING_MODE_AT, UNIT_AT = 4, 5, 6
SEND_INDICES = 0x02  # a bit of the availability byte


class Telegram(Struct, frozen=True):
    code: int
    data: bytes = b""  # from the scanner, this ends with its status byte

    def frame(self) -> bytes:
        address = self.code & REPLY
        framed = STX + struct.pack("<BHB", address, len(self.data) + 1, self.code) + self.data
        return framed + crc(framed).to_bytes(CRC_BYTES, "little")


class Parser:
    """Bytes in, telegrams out; how the bytes are split makes no difference.

    A command cuts a scan short, so the reply lies inside the span that the scan claims. Every
    header is therefore a candidate, judged as soon as its own last byte is here.
    """

    def __init__(self, header: re.Pattern[bytes] = FROM_SCANNER) -> None:
        self._header = header
        self._buffer = bytearray()
        self._searched = 0  # every header that starts before this has been noted
        self._candidates: list[tuple[int, int]] = []  # end, start
        self._accepted = 0  # the end of the last good frame
        self.damaged = 0  # frames that failed their CRC

    @property
    def unfinished(self) -> int:
        """How many bytes have come, since the last good frame, of one still on its way."""
        starts = [start for _, start in self._candidates if start >= self._accepted]
        return len(self._buffer) - min(starts) if starts else 0

    def feed(self, data: bytes) -> list[Telegram]:
        telegrams = []
        for offset in range(0, len(data), MAX_PAYLOAD):  # so that candidates stay few
            self._buffer += data[offset : offset + MAX_PAYLOAD]
            self._note_headers()
            while self._candidates and self._candidates[0][0] <= len(self._buffer):
                if telegram := self._verified(*self._candidates.pop(0)):
                    telegrams.append(telegram)
            self._drop_spent_bytes()
        return telegrams

    def _note_headers(self) -> None:
        for header in self._header.finditer(self._buffer, self._searched):
            length = int.from_bytes(header[1], "little")
            if 0 < length <= MAX_PAYLOAD:
                start = header.start()
                self._candidates.append((start + HEADER_BYTES + length + CRC_BYTES, start))
        self._candidates.sort()
        self._searched = max(self._searched, len(self._buffer) - HEADER_BYTES + 1)

    def _verified(self, end: int, start: int) -> Telegram | None:
        frame = bytes(self._buffer[start:end])
        if crc(frame[:-CRC_BYTES]) != int.from_bytes(frame[-CRC_BYTES:], "little"):
            # A false header within another frame's data is no sign of damage.
            self.damaged += all(other > start for _, other in self._candidates)
            return None
        self._candidates = [span for span in self._candidates if not start < span[1] < end]
        self._searched, self._accepted = max(self._searched, end), end
        return Telegram(frame[HEADER_BYTES], frame[HEADER_BYTES + 1 : -CRC_BYTES])

    def _drop_spent_bytes(self) -> None:
        if not self._candidates:
            del self._buffer[: self._searched]
            self._searched, self._accepted = 0, self._accepted - self._searched
        elif spent := min(start for _, start in self._candidates):
            del self._buffer[:spent]
            self._searched -= spent
            self._accepted -= spent
            self._candidates = [(end - spent, start - spent) for end, start in self._candidates]


def crc(data: bytes) -> int:
    """SICK's checksum is linear: each of its bits is the parity of some of the data's."""
    bits, checksum = int.from_bytes(data), 0
    for mask in _MASKS:
        checksum = checksum << 1 | (bits & mask).bit_count() & 1
    return checksum


def _masks() -> list[int]:
    """For each bit from the highest, over the longest frame; a shorter one takes the tail.

    The register shifts once per byte. A byte enters its low half, then one shift later its high.
    """
    size = HEADER_BYTES + MAX_PAYLOAD
    powers = [1]
    for _ in range(size + 16):
        doubled = powers[-1] << 1
        powers.append(doubled ^ POLYNOMIAL if doubled >> 16 else doubled)
    table = np.array(powers, np.uint16)
    shifts = np.arange(size)[::-1, None] + np.arange(8)[::-1]
    as_low_half, as_high_half = table[shifts], table[shifts + 7]
    as_high_half[-1] = 0
    weights = np.ravel(as_low_half ^ as_high_half)
    return [int.from_bytes(np.packbits(weights >> bit & 1).tobytes()) for bit in range(15, -1, -1)]


_MASKS = _masks()
