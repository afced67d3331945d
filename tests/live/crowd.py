"""A room with people crossing it, played to a service over ZeroMQ."""

import itertools
import threading
import time
from contextlib import contextmanager

import msgspec

from trodden.drivers.simulation.scene import Scene, Walker, box

RATE = 10.0  # scans in a second of the scene
INTERVAL = 5.0  # s between walkers


def room(walks):
    lanes = itertools.cycle([2.5, 4.0, 5.5, 7.0])
    walkers = [
        Walker.along([(x, -4.5), (x, 4.5)], 1.5 + INTERVAL * number)
        for number, x in zip(range(walks), lanes, strict=False)
    ]
    return Scene(box(-1, -6, 9, 6), walkers=walkers)


class Crowd:
    """Configures the rig to take scans over ZeroMQ, and sends them at `speed` times real time."""

    def __init__(self, rig, speed=5.0, **changes):
        rig.configure(**changes | {"scanner": {"source": "zmq"}})
        self._rig, self._speed = rig, speed
        self._scene = room(walks=200)
        self.clock_offset = time.time()
        self.sent = 0

    @contextmanager
    def walking(self, poses=None):
        """If `poses` is given, each scan's true pose is passed through it and sent first."""
        stop, rig = threading.Event(), self._rig
        send_scan, send_pose = rig.sender(rig.scans), poses and rig.sender(rig.poses)

        def play():
            self.clock_offset = max(self.clock_offset, time.time() - self.sent / RATE)
            while not stop.wait(1 / RATE / self._speed):
                scan = self._scene.scan(self.sent / RATE)
                t = scan.t + self.clock_offset
                if poses:
                    send_pose("pose", poses({"t": t, "x": 0, "y": 0, "heading": 0}))
                send_scan("scan", msgspec.structs.asdict(scan) | {"t": t})
                self.sent += 1

        thread = threading.Thread(target=play)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
