"""Sightings by time, in a temporary database, so that memory does not grow with a recording.

Its time, `at`, counts seconds from the first scan and always advances, whatever the stamps do.
"""

import math
import sqlite3
import threading
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol import codec
from trodden.runtime.protocol.messages import Clusters, Message, View
from trodden.view.sightings import PERSON, Sighted, Sighting

SILENCE = 2.0  # s without a scan, after which who is there is unknown
LONGEST_GAP = 10.0  # s; a longer one is cut to this
LATEST_SCAN = 1.0  # s behind the newest; any more and the clock has stepped back
LEAST_ADVANCE = 1e-4  # s
KEYFRAME_PERIOD = 0.19  # s
OBSERVATIONS: dict[str, type[Message]] = {kind.topic: kind for kind in (Clusters, View)}
NO_SCANS = "there are no scans here"

SCHEMA = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE sightings (at REAL PRIMARY KEY, scanner TEXT, body BLOB);
    CREATE TABLE keyframes (at REAL PRIMARY KEY, x REAL, y REAL, people BLOB);
    CREATE TABLE seconds (second INTEGER PRIMARY KEY, people INTEGER, problem TEXT);
    CREATE TABLE observations (at REAL, topic TEXT, body BLOB);
"""


class JournalFrame(NamedTuple):
    at: float
    people: NDArray[Sighted]


class Journal:
    """One thread may write while others read."""

    def __init__(self) -> None:
        # With no name, SQLite makes a file that only this process can reach.
        self._database = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self._database.executescript(SCHEMA)
        self._lock = threading.Lock()
        self.end = 0.0
        self.stamp: float | None = None  # the one that `end` stands for
        self._keyframe_at = -math.inf

    def add(self, sighting: Sighting) -> None:
        at = self._time_of(sighting.t)
        if at - self.end > SILENCE:
            for second in range(math.ceil(self.end), math.ceil(at)):
                self._mark(second, 0, NO_SCANS)
        self._run("INSERT INTO sightings VALUES (?, ?, ?)", at, sighting.scanner, _pack(sighting))
        if sighting.people is not None and at - self._keyframe_at >= KEYFRAME_PERIOD:
            self._keyframe_at = at
            x, y, _ = sighting.robot
            self._run("INSERT INTO keyframes VALUES (?, ?, ?, ?)", at, x, y, sighting.people)
        problem = sighting.problems[0].message if sighting.problems else None
        self._mark(int(at), len(sighting.people or b"") // PERSON.itemsize, problem)
        self.end = at

    def add_observation(self, message: Message) -> None:
        """Keep a message that the learner would have heard after the latest sighting."""
        row = self.end, message.topic, codec.encode(message)
        self._run("INSERT INTO observations VALUES (?, ?, ?)", *row)

    def forget(self, sightings_before: float, all_before: float) -> None:
        self._run("DELETE FROM sightings WHERE at < ?", sightings_before)
        self._run("DELETE FROM keyframes WHERE at < ?", all_before)
        self._run("DELETE FROM seconds WHERE second < ?", all_before)

    def scan_time(self, at: float, step: int = 0) -> float | None:
        """The time of the last scan up to `at`, or of the one before or after that."""
        times = self._run("SELECT at FROM sightings WHERE at <= ? ORDER BY at DESC LIMIT 2", at)
        if step > 0:
            times[:0] = self._run("SELECT at FROM sightings WHERE at > ? ORDER BY at LIMIT 1", at)
        return float(times[-1 if step < 0 else 0][0]) if times else None

    def sightings(self, at: float) -> list[Sighting]:
        """The latest from each scanner that was working at `at`, oldest first."""
        rows = self._run(
            "SELECT body FROM sightings WHERE at IN "
            "(SELECT max(at) FROM sightings WHERE at BETWEEN ? AND ? GROUP BY scanner) ORDER BY at",
            at - SILENCE,
            at,
        )
        return [_unpack(body) for (body,) in rows]

    def keyframes(self, start: float, end: float) -> list[JournalFrame]:
        query = "SELECT at, people FROM keyframes WHERE at > ? AND at <= ? ORDER BY at"
        rows = self._run(query, start, end)
        return [JournalFrame(at, np.frombuffer(people, PERSON)) for at, people in rows]

    def robot_path(self, start: float, end: float) -> list[tuple[float, float]]:
        query = (
            "SELECT round(x, 2), round(y, 2) FROM keyframes WHERE at BETWEEN ? AND ? ORDER BY at"
        )
        return self._run(query, start, end)

    def marks(self, width: int) -> list[tuple[int, int, str | None]]:
        """For every `width` seconds: the first of them, the most people, and any problem."""
        return self._run(
            "SELECT second / ?1 * ?1, max(people), max(problem) FROM seconds GROUP BY 1", width
        )

    def observation(self, number: int) -> tuple[float, Message] | None:
        """Observations count from 1. Each comes with its time."""
        for at, topic, body in self._run("SELECT * FROM observations WHERE rowid = ?", number):
            return at, codec.decode(OBSERVATIONS[topic], body)
        return None

    def _time_of(self, stamp: float) -> float:
        if self.stamp is None:
            self.stamp = stamp
            return 0.0
        advance = stamp - self.stamp
        if not -LATEST_SCAN < advance < 0:
            self.stamp = stamp
        return self.end + min(max(advance, LEAST_ADVANCE), LONGEST_GAP)

    def _mark(self, second: int, people: int, problem: str | None) -> None:
        self._run(
            "INSERT INTO seconds VALUES (?1, ?2, ?3) ON CONFLICT (second) "
            "DO UPDATE SET people = max(people, ?2), problem = coalesce(problem, ?3)",
            second,
            people,
            problem,
        )

    def _run(self, statement: str, *values: object) -> list[Any]:
        try:
            with self._lock:
                return self._database.execute(statement, values).fetchall()
        except sqlite3.OperationalError as error:
            raise TroddenError(
                f"cannot keep the scans in a temporary file ({error}); "
                "free some disk space, or set TMPDIR to a folder that has more"
            ) from None


_pack = msgspec.msgpack.Encoder(enc_hook=float).encode
_unpack = msgspec.msgpack.Decoder(Sighting).decode
