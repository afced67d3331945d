import asyncio
import os
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from trodden.motion.records import ESTIMATE
from trodden.runtime.config import SecurityConfig
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Lost, Pose, Scan, Tracks
from trodden.runtime.transport import bus as bus_module
from trodden.runtime.transport.bus import QUEUE_LENGTH, Bus, Inbox, Outbox, private_folder
from trodden.runtime.transport.sockets import Sockets


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(bus_module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def on_a_bus(scenario):
    async def main():
        with Sockets(SecurityConfig()) as sockets:
            bus = Bus(sockets, None)
            with closing(Inbox(bus, "learner", (Scan, Pose, Tracks))) as inbox:
                senders = [Outbox(bus, name) for name in ("lms", "localisation", "tracker")]
                scenario(inbox, *senders)

    asyncio.run(main())


def scan(t):
    return Scan(t, 0.0, 0.1, b"")


def test_rows_arrive_whole_and_writable():
    def scenario(inbox, _lms, _localisation, tracker):
        rows = np.zeros(2, ESTIMATE)
        rows["id"] = 2**52, 3
        tracker.send(Tracks(np.float64(1.5), rows))
        (heard,) = inbox.drain()
        np.testing.assert_array_equal(heard.rows, rows, strict=True)
        assert heard.rows.flags.writeable

    on_a_bus(scenario)


def test_two_senders_are_heard_in_the_order_sent(clock):
    def scenario(inbox, lms, localisation, _):
        sent = [Pose(0, 0, 0, 0), Pose(1, 0, 0, 0), Pose(2, 0, 0, 0), scan(2), Pose(3, 0, 0, 0)]
        for message in sent:
            clock.now += 0.001
            (lms if isinstance(message, Scan) else localisation).send(message)
        assert list(inbox.drain()) == sent

    on_a_bus(scenario)


def test_the_localisation_does_not_pass_on_the_poses_that_tf_gives():
    with Sockets(SecurityConfig()) as sockets:
        bus = Bus(sockets, None)
        with (
            closing(Inbox(bus, "tracker", [Pose])) as tracker,
            closing(Inbox(bus, "localisation", [Pose])) as localisation,
        ):
            Outbox(bus, "lms").send(pose := Pose(1, 0, 0, 0))
            assert (list(tracker.drain()), list(localisation.drain())) == ([pose], [])


def test_a_full_link_loses_messages_and_says_how_many():
    def scenario(inbox, _, localisation, _tracker):
        for t in range(5 * QUEUE_LENGTH):
            localisation.send(Pose(t, 0, 0, 0))
        kept = len(list(inbox.drain()))
        assert kept <= 2 * QUEUE_LENGTH
        later = 0
        while not (heard := list(inbox.drain())):  # until the sender has noticed the room
            localisation.send(Pose(-1, 0, 0, 0))
            later += 1
        assert heard == [Lost("pose"), Pose(-1, 0, 0, 0)]
        assert inbox.dropped == {"pose": 5 * QUEUE_LENGTH - kept + later - 1}

    on_a_bus(scenario)


def test_a_listener_that_is_behind_skips_to_the_newest_scans(clock):
    def scenario(inbox, lms, *_):
        lms.send(scan(0))
        assert list(inbox.drain()) == [scan(0)]
        for t in (1, 2, 3):
            clock.now = t
            lms.send(scan(t))
        assert list(inbox.drain()) == [Lost("scan"), scan(3)]
        assert inbox.dropped == {"scan": 2}

    on_a_bus(scenario)


def test_a_senders_restart_is_a_break(clock):
    def scenario(inbox, lms, *_):
        lms.send(scan(0))
        lms.begin_run()
        lms.send(scan(1))
        assert list(inbox.drain()) == [scan(0), Lost("scan"), scan(1)]
        assert not inbox.dropped

    on_a_bus(scenario)


def test_the_meeting_folder_must_be_private(tmp_path, monkeypatch):
    monkeypatch.setitem(os.environ, "RUNTIME_DIRECTORY", str(tmp_path))
    folder = private_folder(tmp_path / "a.db")
    assert folder == private_folder(tmp_path / "a.db") != private_folder(tmp_path / "b.db")
    folder.chmod(0o777)
    with pytest.raises(TroddenError, match="other users"):
        private_folder(tmp_path / "a.db")
