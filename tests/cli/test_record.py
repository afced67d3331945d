import itertools
import signal

import msgspec
import numpy as np

from tests.drivers.recordings.builders import T0
from tests.live.rig import PATIENCE, Rig, eventually
from trodden.cli.main import main
from trodden.drivers.simulation.scene import Scene, Walker, box
from trodden.runtime.protocol.messages import Pose

MOUNT = 0.3  # m ahead of the robot's centre


def test_a_recording_gives_the_tracks_that_the_service_published():
    scene = Scene(
        walls=box(-1, -4, 7, 4),
        walkers=[Walker.along([(4, -3), (4, 3)], start=T0 + 1.5)],
        robot=lambda t: (MOUNT + 0.1 * max(t - T0, 0), 0, 0),
    )
    live = []
    with Rig() as rig:
        rig.configure(
            scanner={"source": "zmq", "mount": [MOUNT, 0, 0]},
            localisation={"source": "zmq"},
            model={"frame": "hall"},
        )
        rig.start()
        out, csv = rig.folder / "run.mcap", rig.folder / "tracks.csv"
        recorder = rig.spawn("record", "--config", rig.config, "--out", out)
        send_pose, send_scan = rig.sender(rig.poses), rig.sender(rig.scans)
        echoes, tracks = rig.listen("pose", "scan"), rig.listen("tracks")

        def send(t, **changes):
            send_pose("pose", msgspec.structs.asdict(Pose(t, scene.pose(t).x - MOUNT, 0, 0)))
            next(echoes)
            send_scan("scan", msgspec.structs.asdict(scene.scan(t)) | changes)
            next(echoes)

        def until_flushed(times):
            """With blind scans, since the tracker hears some that the recorder does not."""
            size, blind = out.stat().st_size, np.full(361, np.nan, "<f4").tobytes()
            eventually(lambda: send(next(times), ranges=blind) or out.stat().st_size > size)

        eventually(out.exists)
        until_flushed(itertools.count(T0 - 10**6, 0.5))
        for t in (times := (T0 + np.arange(70) / 10).tolist()):
            send(t)
            if t == times[0]:
                continue  # after a step of the clock, the tracker waits for a second scan
            while (heard := next(tracks)[1])["t"] < t:
                pass
            live += [(t, person["x"], person["y"]) for person in heard["tracks"]]
        until_flushed(itertools.count(T0 + 100, 0.5))
        recorder.send_signal(signal.SIGTERM)
        assert recorder.wait(PATIENCE) == 0

        assert main(["track", str(out), "--out", str(csv)]) == 0
        replayed = np.loadtxt(csv, delimiter=",", skiprows=1, usecols=(0, 2, 3))
    assert len(live) > 25
    np.testing.assert_allclose(replayed, live, rtol=0, atol=1e-3)
