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
        poses, tracks = rig.listen("pose"), rig.listen("tracks")

        def tracked(t):
            send_pose("pose", msgspec.structs.asdict(Pose(t, scene.pose(t).x - MOUNT, 0, 0)))
            next(poses)
            send_scan("scan", msgspec.structs.asdict(scene.scan(t)))
            return [(t, person["x"], person["y"]) for person in next(tracks)[1]["tracks"]]

        def until_flushed(times):
            size = out.stat().st_size
            eventually(lambda: tracked(next(times)) or out.stat().st_size > size)

        eventually(out.exists)
        until_flushed(itertools.count(T0 - 10**6, 5))
        live = [row for t in (T0 + np.arange(70) / 10).tolist() for row in tracked(t)]
        until_flushed(itertools.count(T0 + 100, 5))
        recorder.send_signal(signal.SIGTERM)
        assert recorder.wait(PATIENCE) == 0

        assert main(["track", str(out), "--out", str(csv)]) == 0
        replayed = np.loadtxt(csv, delimiter=",", skiprows=1, usecols=(0, 2, 3))
    assert len(live) > 25
    np.testing.assert_allclose(replayed, live, rtol=0, atol=1e-3)
