"""Knows an input by what it says, whatever its name or format."""

import hashlib
import struct

import numpy as np

from trodden.runtime.protocol.messages import Message, Positions, Scan
from trodden.runtime.storage.checksums import MODULUS, checksum, row_hashes

DECIMALS = 3  # of seconds and metres; converting a file may change the rest


class InputDigest:
    def __init__(self) -> None:
        self._scans = hashlib.sha256()
        self._rows = 0  # a sum, since the order of simultaneous rows follows their ids

    @property
    def uid(self) -> str:
        return hashlib.sha256(self._scans.digest() + self._rows.to_bytes(8)).hexdigest()[:32]

    def add(self, message: Message) -> None:
        if isinstance(message, Scan):
            self._scans.update(struct.pack("<d", round(message.t, DECIMALS)) + message.ranges)
        elif isinstance(message, Positions):
            columns = {name: np.round(message.rows[name], DECIMALS) for name in "txy"}
            self._rows = (self._rows + checksum(row_hashes(columns))) % MODULUS
